import type { GroupInfo, SubscriptionInfo } from '@varve/client/views';
import type { VNode } from 'preact';
import { topicPath } from '../../api/names.ts';
import { PACE_MS, useApi } from '../../api/use-api.ts';
import type { Layout, Segment } from '../../api/views.ts';
import { Failure, Loaded } from '../../parts/loaded.tsx';
import { Empty } from '../../parts/notice.tsx';
import { Panel } from '../../parts/panel.tsx';
import { type Column, Table } from '../../parts/table.tsx';
import { Text } from '../../parts/text.tsx';
import { ago, NONE, size, whole } from '../../words.ts';
import { chosenPartition, PartitionPicker, type TabProps } from '../partition-picker.tsx';
import { type Cursor, cursorsOf } from './cursors.ts';
import { PLACES } from './lanes.ts';
import { SegmentMap } from './segment-map.tsx';

const NOTE =
  'Where each run of offsets is kept, and how far each subscription (●) and Kafka group (◆) has got.';

const SEGMENT_COLUMNS: Column<Segment>[] = [
  { title: 'Offsets', cell: ({ firstOffset, endOffset }) => `${whole(firstOffset)}–${whole(endOffset - 1)}` },
  {
    title: 'State',
    cell: ({ state, segmentCount }) => (segmentCount > 1 ? `${whole(segmentCount)} ${state}` : state),
  },
  { title: 'Kept in', cell: ({ places }) => places.map((place) => PLACES[place].title).join(', ') },
  { title: 'Ledger', cell: ({ ledgerId }) => ledgerId ?? NONE },
  { title: 'Bookies', cell: ({ bookies }) => <Text of={bookies.join(', ') || NONE} /> },
  { title: 'Size', isNumber: true, cell: ({ bytes }) => size(bytes) },
  { title: 'Last written', isNumber: true, cell: ({ lastAppendTime }) => ago(lastAppendTime) },
];

const CURSOR_COLUMNS: Column<Cursor>[] = [
  { title: 'Cursor', cell: ({ name }) => <Text of={name} /> },
  { title: 'Kind', cell: ({ kind }) => kind },
  { title: 'Offset', isNumber: true, cell: ({ offset }) => whole(offset) },
  { title: 'Lag', isNumber: true, cell: ({ lag }) => whole(lag) },
];

export function SegmentsPanel({ topic, params }: TabProps): VNode {
  const path = topicPath(topic.name, chosenPartition({ topic, params }));
  const layout = useApi<Layout>(`${path}/segments`, { everyMs: PACE_MS.medium });
  const subscriptions = useApi<SubscriptionInfo[]>(`${path}/subscriptions`, { everyMs: PACE_MS.medium });
  const groups = useApi<GroupInfo[]>(`${path}/groups`, { everyMs: PACE_MS.medium });
  const cursors = cursorsOf(topic.name, subscriptions.data ?? [], groups.data ?? []);
  const cursorError = layout.error ? null : (subscriptions.error ?? groups.error);
  return (
    <Panel title="Segments" note={NOTE} actions={<PartitionPicker topic={topic} params={params} />}>
      {cursorError && <Failure error={cursorError}>Some cursors may be missing.</Failure>}
      <Loaded answer={layout}>
        {(result) => (
          <>
            {result.segments.length === 0 && <Empty>Nothing is stored here.</Empty>}
            {result.segments.length + cursors.length > 0 && (
              <>
                <SegmentMap layout={result} cursors={cursors} />
                <details>
                  <summary>Show as tables</summary>
                  <div class="stack">
                    <Table
                      label="Segments"
                      columns={SEGMENT_COLUMNS}
                      rows={result.segments.toReversed()}
                      ifEmpty="No segments."
                    />
                    <Table label="Cursors" columns={CURSOR_COLUMNS} rows={cursors} ifEmpty="No cursors." />
                  </div>
                </details>
              </>
            )}
          </>
        )}
      </Loaded>
    </Panel>
  );
}
