import { bookiesLacking } from '@varve/bookie';
import type { Backlog, Broker, BrokerObserver, Survey, TopicRow } from '@varve/broker';
import { addConnectorMetrics } from './connector-metrics.ts';
import { addDisklessMetrics } from './diskless-metrics.ts';
import { addGroupMetrics } from './group-metrics.ts';
import type { Metrics, Samples } from './metrics.ts';
import { addTableMetrics } from './table-metrics.ts';

type Gauges<Figure extends string> = Record<Figure, [name: string, help: string]>;

const TOPIC_GAUGES: Gauges<Exclude<keyof TopicRow, 'topic'>> = {
  storedBytes: ['varve_topic_stored_bytes', 'One copy of what it holds.'],
  publishedMessages: ['varve_topic_published_messages_per_second', 'Lately.'],
  publishedBytes: ['varve_topic_published_bytes_per_second', 'Lately.'],
  deliveredMessages: ['varve_topic_delivered_messages_per_second', 'Lately.'],
  deliveredBytes: ['varve_topic_delivered_bytes_per_second', 'Lately.'],
};

const SUBSCRIPTION_GAUGES: Gauges<'lag' | 'backlogBytes' | 'consumers'> = {
  lag: ['varve_subscription_lag_messages', 'Unacknowledged messages.'],
  backlogBytes: ['varve_subscription_backlog_bytes', 'About how much storage it holds back.'],
  consumers: ['varve_subscription_consumers', 'Each counts once for each partition.'],
};

/** A survey, with its rows sorted once. */
interface Scraped extends Survey {
  readonly topics: readonly TopicRow[];
  readonly backlogs: readonly Backlog[];
}

type AddGauge = (name: string, help: string, read: (scraped: Scraped) => Samples, labels?: string[]) => void;

export function observeBroker(metrics: Metrics): BrokerObserver {
  return {
    published: metrics.duration('varve_publish_seconds', 'From the arrival of a batch to its receipt.'),
  };
}

/** @param named how many topics, how many subscriptions and how many groups get series of their own */
export function addBrokerMetrics(metrics: Metrics, broker: Broker, named: number): void {
  for (const flow of ['published', 'delivered'] as const) {
    for (const unit of ['messages', 'bytes'] as const) {
      metrics.counter(`varve_${flow}_${unit}_total`, 'By this broker.', () => broker.totals[flow].flow[unit]);
    }
  }
  metrics.counter(
    'varve_unmapped_total',
    'Stand-ins made for readers of the other protocol.',
    () => broker.unmapped.count,
  );
  metrics.counter(
    'varve_cross_zone_bytes_total',
    "Of records from and to Kafka's clients that name another zone.",
    () => (['in', 'out'] as const).map((direction) => [{ direction }, broker.crossZone[direction]]),
    ['direction'],
  );

  let latest: Scraped | undefined;
  metrics.beforeScrape(async () => {
    const survey = await broker.examiner.survey();
    latest = { ...survey, topics: survey.census.topics(), backlogs: survey.census.backlogs() };
  });
  const gauge: AddGauge = (name, help, read, labels) =>
    metrics.gauge(name, help, () => (latest ? read(latest) : []), labels);

  gauge('varve_bundles', 'Owned by this broker.', () => broker.bundleCount);
  addTotals(gauge);
  addTroubles(gauge);
  addDisklessMetrics(metrics, broker);
  addTableMetrics(metrics, broker);
  addConnectorMetrics(metrics, broker);
  addNamed(gauge, named);
  addGroupMetrics(metrics, broker, named);
}

function addTotals(gauge: AddGauge): void {
  gauge('varve_partitions', 'Loaded on this broker.', ({ loadedPartitions }) => loadedPartitions);
  gauge('varve_producers', 'Each counts once for each partition.', ({ census }) => census.producers);
  gauge(
    'varve_consumers',
    'Readers too. Each counts once for each partition.',
    ({ census }) => census.consumers,
  );
  gauge(
    'varve_uncopied_bytes',
    'Of closed segments that are waiting for the object store.',
    ({ census }) => census.uncopiedBytes,
  );
  gauge('varve_lag_messages', 'Of all its subscriptions.', ({ backlogs }) => sumOf(backlogs, 'lag'));
  gauge('varve_backlog_bytes', 'Of all its subscriptions.', ({ backlogs }) =>
    sumOf(backlogs, 'backlogBytes'),
  );
}

/** What the alert rules watch. None depends on which topics are named. */
function addTroubles(gauge: AddGauge): void {
  gauge('varve_metadata_connected', '1 while it reaches the metadata store.', ({ metadataConnected }) =>
    Number(metadataConnected),
  );
  gauge(
    'varve_bookies_lacking',
    'How many more writable bookies its quorums need.',
    ({ bookies, quorums }) =>
      ['cluster', 'topic'].map((scope) => {
        const uses = quorums.filter(({ topic }) => (topic === undefined) === (scope === 'cluster'));
        return [{ scope }, Math.max(0, ...uses.map((use) => bookiesLacking(bookies, use.quorums)))];
      }),
    ['scope'],
  );
  gauge(
    'varve_stuck_subscriptions',
    'Those that have consumers, and do not move.',
    ({ backlogs }) => backlogs.filter(({ stuck }) => stuck).length,
  );
  gauge('varve_unattended_backlog_bytes', 'Of its subscriptions that have no consumer.', ({ backlogs }) =>
    sumOf(
      backlogs.filter(({ consumers }) => consumers === 0),
      'backlogBytes',
    ),
  );
  gauge(
    'varve_failing_tiered_partitions',
    'Loaded ones whose segments cannot be moved.',
    ({ census }) => census.tieringFailures.length,
  );
  gauge(
    'varve_failing_compacted_partitions',
    'Loaded ones that cannot be compacted.',
    ({ census }) => census.compactionFailures.length,
  );
  gauge(
    'varve_blocked_partitions',
    'Those over a backlog quota that stops producers.',
    ({ blocked }) => blocked.length,
  );
  gauge(
    'varve_tenant_storage_used_ratio',
    'What a tenant stores in the whole cluster, over its cap. At 1 its producers are refused.',
    ({ tenants }) =>
      tenants.map(({ tenant, storedBytes, capBytes }) => [
        { tenant },
        capBytes > 0 ? storedBytes / capBytes : 1,
      ]),
    ['tenant'],
  );
}

function addNamed(gauge: AddGauge, named: number): void {
  for (const [figure, [name, help]] of entriesOf(TOPIC_GAUGES)) {
    const read = ({ topics }: Scraped): Samples =>
      topics.slice(0, named).map((row) => [{ topic: row.topic }, row[figure]]);
    gauge(name, help, read, ['topic']);
  }
  for (const [figure, [name, help]] of entriesOf(SUBSCRIPTION_GAUGES)) {
    const read = ({ backlogs }: Scraped): Samples =>
      backlogs
        .slice(0, named)
        .map((row) => [{ topic: row.topic, subscription: row.subscription }, row[figure]]);
    gauge(name, help, read, ['topic', 'subscription']);
  }
  gauge(
    'varve_unnamed_lag_messages',
    'Of its subscriptions that have no series of their own.',
    ({ backlogs }) => sumOf(backlogs.slice(named), 'lag'),
  );
}

function sumOf(backlogs: readonly Backlog[], figure: 'lag' | 'backlogBytes'): number {
  return backlogs.reduce((sum, row) => sum + row[figure], 0);
}

function entriesOf<Key extends string, Value>(table: Record<Key, Value>): [Key, Value][] {
  return Object.entries(table) as [Key, Value][];
}
