import type { GroupInfo, SubscriptionInfo } from '@varve/client/views';
import type { VNode } from 'preact';
import { partsOf, topicPath } from '../api/names.ts';
import { paceFor, useApi } from '../api/use-api.ts';
import { Loaded } from '../parts/loaded.tsx';
import { Panel } from '../parts/panel.tsx';
import { type Column, Table } from '../parts/table.tsx';
import { Text } from '../parts/text.tsx';
import { linkTo } from '../route.ts';
import type { TabProps } from '../topic/partition-picker.tsx';
import { ago, size, whole } from '../words.ts';
import { consumerCountOf } from './consumer-count.ts';
import { ExplanationPanel } from './explanation.tsx';
import { GroupTable } from './group-table.tsx';
import { groupLag, LagChart, subscriptionLag } from './lag-chart.tsx';
import { kindOf } from './subscription-kind.ts';

/** A topic's subscriptions and Kafka groups. */
export function CursorsTab({ topic }: TabProps): VNode {
  const path = topicPath(topic.name);
  const everyMs = paceFor(topic.partitions);
  const subscriptions = useApi<SubscriptionInfo[]>(`${path}/subscriptions`, { everyMs });
  const groups = useApi<GroupInfo[]>(`${path}/groups`, { everyMs });
  const lags = [
    ...(subscriptions.data ?? []).map((each) => subscriptionLag(topic.name, each)),
    ...(groups.data ?? []).map((each) => groupLag(topic.name, each)),
  ];
  return (
    <>
      <LagChart time={subscriptions.dataUpdatedAt || groups.dataUpdatedAt} lags={lags} />
      <Panel title="Subscriptions">
        <Loaded answer={subscriptions}>
          {(rows) => (
            <Table
              label="Subscriptions"
              columns={columnsFor(topic.name)}
              rows={rows}
              keyOf={({ name }) => name}
              ifEmpty="This topic has no subscriptions. A Pulsar consumer makes one when it first connects."
            />
          )}
        </Loaded>
      </Panel>
      <Panel title="Kafka groups">
        <Loaded answer={groups}>
          {(rows) => (
            <GroupTable
              namespace={partsOf(topic.name).namespace}
              groups={rows}
              ifEmpty="No Kafka group reads this topic."
            />
          )}
        </Loaded>
      </Panel>
      <ExplanationPanel topic={topic.name} />
    </>
  );
}

function columnsFor(topic: string): Column<SubscriptionInfo>[] {
  return [
    {
      title: 'Name',
      cell: ({ name }) => (
        <a href={linkTo('subscription', { topic, name })}>
          <Text of={name} />
        </a>
      ),
    },
    { title: 'Type', cell: kindOf },
    { title: 'Consumers', isNumber: true, cell: (each) => whole(consumerCountOf(each)) },
    { title: 'Oldest unacknowledged', isNumber: true, cell: ({ oldestUnackedAt }) => ago(oldestUnackedAt) },
    { title: 'Backlog', isNumber: true, cell: ({ lagBytes }) => size(lagBytes) },
    { title: 'Lag', isNumber: true, cell: ({ lag }) => whole(lag) },
  ];
}
