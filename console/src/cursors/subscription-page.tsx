import type { ConsumerStats, PartitionLag, SubscriptionInfo } from '@varve/client/views';
import type { VNode } from 'preact';
import { partsOf, subscriptionPath } from '../api/names.ts';
import { request } from '../api/request.ts';
import { paceFor, standing, useApi } from '../api/use-api.ts';
import { type Figure, Figures } from '../parts/figures.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Badge } from '../parts/notice.tsx';
import { Page } from '../parts/page.tsx';
import { Panel } from '../parts/panel.tsx';
import { type Column, Table } from '../parts/table.tsx';
import { Text } from '../parts/text.tsx';
import { linkTo } from '../route.ts';
import { sumOf } from '../sum.ts';
import { ago, counted, messageRate, NONE, size, whole } from '../words.ts';
import { consumerCountOf } from './consumer-count.ts';
import { ExplanationPanel } from './explanation.tsx';
import { LagChart, subscriptionLag } from './lag-chart.tsx';
import type { Movable } from './move.ts';
import { MoveButtons } from './move-buttons.tsx';
import { kindOf } from './subscription-kind.ts';

const CONSUMER_COLUMNS: Column<ConsumerStats & Pick<PartitionLag, 'partition'>>[] = [
  { title: 'Name', cell: ({ name }) => <Text of={name || NONE} /> },
  { title: 'Partition', cell: ({ partition }) => partition ?? NONE },
  {
    title: 'State',
    cell: ({ active }) => (active ? <Badge tone="good">active</Badge> : <Badge>standing by</Badge>),
  },
  { title: 'Address', cell: ({ address }) => <Text of={address} /> },
  { title: 'Client', cell: ({ software }) => <Text of={software} /> },
  { title: 'Connected', isNumber: true, cell: ({ connectedAt }) => ago(connectedAt) },
  { title: 'Unacknowledged', isNumber: true, cell: ({ unacked }) => whole(unacked) },
  { title: 'Rate', isNumber: true, cell: ({ delivered }) => messageRate(delivered.messagesPerSecond) },
];

const PARTITION_COLUMNS: Column<PartitionLag>[] = [
  { title: 'Partition', cell: ({ partition }) => partition ?? NONE },
  { title: 'Offset', isNumber: true, cell: ({ offset }) => whole(offset) },
  { title: 'End', isNumber: true, cell: ({ endOffset }) => whole(endOffset) },
  { title: 'Delayed', isNumber: true, cell: ({ delayed }) => whole(delayed) },
  { title: 'Backlog', isNumber: true, cell: ({ lagBytes }) => size(lagBytes) },
  { title: 'Lag', isNumber: true, cell: ({ lag }) => whole(lag) },
];

export function SubscriptionPage({ topic, name }: { readonly topic: string; readonly name: string }): VNode {
  const answer = useApi<SubscriptionInfo>(subscriptionPath(topic, name), {
    everyMs: (last) => paceFor(last?.partitions.length ?? 0),
  });
  const known = standing(answer);
  const { namespace, local } = partsOf(topic);
  const trail = [
    { title: namespace, href: linkTo('topics', { namespace }) },
    { title: local, href: linkTo('topic', { topic, tab: 'subscriptions' }) },
  ];
  return (
    <Page title={name} trail={trail} actions={known && <MoveButtons cursor={movable(topic, known)} />}>
      <Loaded answer={answer}>
        {(subscription) => (
          <>
            <Figures of={figuresOf(subscription)} />
            <LagChart time={answer.dataUpdatedAt} lags={[subscriptionLag(topic, subscription)]} />
            <ExplanationPanel topic={topic} subscription={name} />
            <Panel title="Consumers">
              <Table
                label="Consumers"
                columns={CONSUMER_COLUMNS}
                rows={subscription.partitions.flatMap(({ partition, consumers }) =>
                  consumers.map((each) => ({ ...each, partition })),
                )}
                ifEmpty="No consumer is connected."
              />
            </Panel>
            <Panel title="Partitions">
              <Table
                label="Partitions"
                columns={PARTITION_COLUMNS}
                rows={subscription.partitions}
                ifEmpty="It has none."
              />
            </Panel>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function figuresOf(subscription: SubscriptionInfo): Figure[] {
  const { lag, lagBytes, oldestUnackedAt, partitions } = subscription;
  return [
    { label: 'Lag', value: whole(lag), note: size(lagBytes) },
    { label: 'Oldest unacknowledged', value: ago(oldestUnackedAt) },
    {
      label: 'Delivered',
      value: messageRate(sumOf(partitions, ({ delivered }) => delivered.messagesPerSecond)),
    },
    { label: 'Type', value: kindOf(subscription), note: counted(consumerCountOf(subscription), 'consumer') },
  ];
}

function movable(topic: string, { name, partitions }: SubscriptionInfo): Movable {
  return {
    name,
    kind: 'subscription',
    cautions: {
      reset: 'Its consumers will reconnect.',
      skip: 'They count as acknowledged, so retention may delete them.',
    },
    parts: partitions.map(({ partition, endOffset, lag }) => ({ topic, partition, endOffset, lag })),
    move({ action, part, ...body }) {
      return request(`${subscriptionPath(topic, name, part?.partition)}/${action}`, { body });
    },
  };
}
