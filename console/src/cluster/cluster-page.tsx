import type { VNode } from 'preact';
import { isForbidden, PACE_MS, useApi } from '../api/use-api.ts';
import type { Overview } from '../api/views.ts';
import { Rates, rateFigures } from '../charts/rates.tsx';
import { type Figure, Figures } from '../parts/figures.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Page } from '../parts/page.tsx';
import { linkTo } from '../route.ts';
import { sumOf } from '../sum.ts';
import { counted, size } from '../words.ts';
import { Bookies } from './bookies.tsx';
import { Brokers } from './brokers.tsx';
import { Bundles } from './bundles.tsx';
import { Health } from './health.tsx';
import { Repair } from './repair.tsx';

export function ClusterPage(): VNode {
  const answer = useApi<Overview>('/overview', { everyMs: PACE_MS.live });
  return (
    <Page title="Cluster">
      {/* The doctor answers even while the metadata store is away, and the overview does not. */}
      {answer.isFetched && !isForbidden(answer.error) && <Health />}
      <Loaded answer={answer} ifForbidden={<a href={linkTo('topics')}>Go to the topics that you may see</a>}>
        {(overview) => {
          const activities = overview.brokers.flatMap(({ activity }) => activity ?? []);
          return (
            <>
              <Figures of={[...nodeFigures(overview), ...rateFigures(activities)]} />
              <Rates subject="cluster" time={answer.dataUpdatedAt} parts={activities} />
              <Brokers brokers={overview.brokers} />
              <Bookies bookies={overview.bookies} />
              <div class="pair">
                <Bundles brokers={overview.brokers} />
                <Repair repair={overview.repair} />
              </div>
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

function nodeFigures({ brokers, bookies }: Overview): Figure[] {
  const working = brokers.filter(({ state }) => state === 'serving' || state === 'read-only');
  const writable = bookies.filter(({ state }) => state === 'writable');
  const bundleCount = sumOf(brokers, ({ bundles }) => bundles);
  return [
    {
      label: 'Brokers serving',
      value: `${working.length} of ${brokers.length}`,
      note: counted(bundleCount, 'bundle'),
    },
    { label: 'Bookies writable', value: `${writable.length} of ${bookies.length}` },
    {
      label: 'Disk used',
      value: size(sumOf(bookies, ({ usedBytes }) => usedBytes)),
      note: `${size(sumOf(bookies, ({ freeBytes }) => freeBytes))} free`,
    },
  ];
}
