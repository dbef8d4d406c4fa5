import type { GroupInfo } from '@varve/client/views';
import type { VNode } from 'preact';
import { namespacePath } from '../api/names.ts';
import { PACE_MS, useApi } from '../api/use-api.ts';
import { Loaded } from '../parts/loaded.tsx';
import { Page } from '../parts/page.tsx';
import type { Params } from '../route.ts';
import { InNamespace } from '../topics/in-namespace.tsx';
import { GroupTable } from './group-table.tsx';
import { groupLag, LagChart } from './lag-chart.tsx';

const IF_EMPTY =
  "This namespace has no Kafka consumer groups. Pulsar's subscriptions are on each topic's page.";

export function GroupsPage({ params }: { readonly params: Params }): VNode {
  return (
    <Page title="Kafka groups">
      <InNamespace page="groups" namespace={params.namespace}>
        {(namespace, picker) => <Groups namespace={namespace} picker={picker} />}
      </InNamespace>
    </Page>
  );
}

function Groups({ namespace, picker }: { readonly namespace: string; readonly picker: VNode }): VNode {
  const answer = useApi<GroupInfo[]>(`${namespacePath(namespace)}/groups`, { everyMs: PACE_MS.medium });
  return (
    <>
      <section class="panel stack" aria-label="Groups">
        <div class="row">{picker}</div>
        <Loaded answer={answer}>
          {(groups) => <GroupTable namespace={namespace} groups={groups} ifEmpty={IF_EMPTY} />}
        </Loaded>
      </section>
      <LagChart
        time={answer.dataUpdatedAt}
        lags={(answer.data ?? []).map((group) => groupLag(namespace, group))}
      />
    </>
  );
}
