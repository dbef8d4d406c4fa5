import type { PartitionStats, ProducerStats } from '@varve/client/views';
import type { VNode } from 'preact';
import { isPersistent, topicPath } from '../api/names.ts';
import { paceFor, useApi } from '../api/use-api.ts';
import { Rates, rateFigures } from '../charts/rates.tsx';
import { type Figure, Figures } from '../parts/figures.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Badge } from '../parts/notice.tsx';
import { Panel } from '../parts/panel.tsx';
import { type Column, Table } from '../parts/table.tsx';
import { Text } from '../parts/text.tsx';
import { sumOf } from '../sum.ts';
import { ago, counted, messageRate, NONE, size, whole } from '../words.ts';
import type { TabProps } from './partition-picker.tsx';
import { SegmentsPanel } from './segments/segments-panel.tsx';

const PARTITION_COLUMNS: Column<PartitionStats>[] = [
  { title: 'Partition', cell: ({ partition }) => partition ?? NONE },
  { title: 'State', cell: stateOf },
  { title: 'Start', isNumber: true, cell: ({ topic, startOffset }) => offsetIn(topic, startOffset) },
  { title: 'End', isNumber: true, cell: ({ topic, endOffset }) => offsetIn(topic, endOffset) },
  { title: 'On bookies', isNumber: true, cell: ({ storage }) => size(storage.localBytes) },
  { title: 'In the bucket', isNumber: true, cell: ({ storage }) => size(storage.offloadedBytes) },
  { title: 'Published', isNumber: true, cell: ({ published }) => messageRate(published.messagesPerSecond) },
];

const PRODUCER_COLUMNS: Column<ProducerStats & Pick<PartitionStats, 'partition'>>[] = [
  { title: 'Name', cell: ({ name }) => <Text of={name} /> },
  { title: 'Partition', cell: ({ partition }) => partition ?? NONE },
  { title: 'Address', cell: ({ address }) => <Text of={address} /> },
  { title: 'Client', cell: ({ software }) => <Text of={software} /> },
  { title: 'Access', cell: ({ accessMode, waiting }) => (waiting ? 'waiting' : accessMode) },
  { title: 'Connected', isNumber: true, cell: ({ connectedAt }) => ago(connectedAt) },
  { title: 'Rate', isNumber: true, cell: ({ published }) => messageRate(published.messagesPerSecond) },
];

export function OverviewTab({ topic, params }: TabProps): VNode {
  const answer = useApi<PartitionStats[]>(`${topicPath(topic.name)}/stats`, {
    everyMs: paceFor(topic.partitions),
  });
  return (
    <Loaded answer={answer}>
      {(partitions) => (
        <>
          <Figures of={[...storageFigures(topic.name, partitions), ...rateFigures(partitions)]} />
          <SegmentsPanel topic={topic} params={params} />
          <Rates subject={topic.name} time={answer.dataUpdatedAt} parts={partitions} />
          <Panel title="Partitions">
            <Table label="Partitions" columns={PARTITION_COLUMNS} rows={partitions} ifEmpty="It has none." />
          </Panel>
          <Panel title="Producers">
            <Table
              label="Producers"
              columns={PRODUCER_COLUMNS}
              rows={partitions.flatMap(({ partition, producers }) =>
                producers.map((each) => ({ ...each, partition })),
              )}
              ifEmpty="No producer is connected."
            />
          </Panel>
        </>
      )}
    </Loaded>
  );
}

function storageFigures(topic: string, partitions: readonly PartitionStats[]): Figure[] {
  const storageClass = isPersistent(topic) ? partitions[0]?.storage.class : 'non-persistent';
  const offsetCount = sumOf(partitions, ({ startOffset, endOffset }) => endOffset - startOffset);
  return [
    { label: 'Storage class', value: storageClass ?? NONE, note: counted(partitions.length, 'partition') },
    {
      label: 'Stored',
      value: size(sumOf(partitions, ({ storedBytes }) => storedBytes)),
      note: counted(offsetCount, 'offset'),
    },
  ];
}

/** A non-persistent topic's offsets come from the clock, and count nothing. */
function offsetIn(topic: string, offset: number): string {
  return isPersistent(topic) ? whole(offset) : NONE;
}

function stateOf({ terminated, storage }: PartitionStats): VNode {
  const failure = storage.failure ?? storage.compaction.failure;
  if (failure !== undefined) {
    return (
      <>
        <Badge tone="bad">failing</Badge> <Text class="prose" of={failure} />
      </>
    );
  }
  if (terminated) return <Badge tone="warn">terminated</Badge>;
  if (storage.compaction.isCompacting) return <Badge>compacting</Badge>;
  return storage.isCopying ? <Badge>copying</Badge> : <Badge tone="good">open</Badge>;
}
