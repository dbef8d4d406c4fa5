import { createAdmin, type StorageStats } from '@varve/client';
import { KiB, MiB } from '@varve/runtime';
import { eventually } from '@varve/testing';
import type { LocalCluster } from '../../src/cluster/local-cluster.ts';
import { consume, publish, type Workload } from '../load.ts';
import { makeCold } from '../peers/machine.ts';
import { type BenchOptions, percentile, type Report, type Scenario } from '../scenario.ts';
import { withCluster } from './stage.ts';
import { metricOf, withStore } from './store-stage.ts';

const ROUNDS = 3;
const ADDED_DELAY_MS = 30;
const OFFLOAD_TIMEOUT_MS = 600_000;
const REQUESTS = 'varve_object_requests_total';
const CLASSES = ['ledger', 'tiered'] as const;
/** 8 MiB a second, and a segment every few seconds, so that each round meets several uploads. */
const STEADY = { messageBytes: KiB, batchMessages: 16, framesInFlight: 10_000, framesPerSecond: 500 };
const STEADY_SEGMENT = '64MiB';
const STEADY_SECONDS = 30;
const BACKLOG = { messageBytes: KiB, batchMessages: 128, framesInFlight: 32 };
const BACKLOG_FRAMES = 8192;
const CACHED_FRAMES = (32 * MiB) / (128 * KiB);

interface Stage {
  readonly options: BenchOptions;
  readonly cluster: LocalCluster;
}

/** One broker, three bookies and MinIO. */
export const tiering: Scenario = (given, report) =>
  withStore(given, async ({ options, brokerWith }) => {
    const shape = { brokers: 1, bookies: 3 };
    await withCluster(options, { ...shape, broker: brokerWith(0) }, (cluster) =>
      publishing({ options, cluster }, report),
    );
    await withCluster(options, { ...shape, broker: brokerWith(ADDED_DELAY_MS) }, (cluster) =>
      catchingUp({ options, cluster }, report),
    );
  });

async function publishing({ options, cluster }: Stage, report: Report): Promise<void> {
  const { topics } = createAdmin(cluster.httpUrl);
  const frames = Math.ceil(STEADY.framesPerSecond * STEADY_SECONDS * options.scale);
  const p99Ms = { ledger: [] as number[], tiered: [] as number[] };
  // The first round warms the servers up.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const storageClass of CLASSES) {
      const topic = `steady-${storageClass}-${round}`;
      await topics.create(topic, {
        settings: { 'storage.class': storageClass, 'segment.bytes': STEADY_SEGMENT },
      });
      const result = await publish(cluster.serviceUrl, { ...STEADY, topic, frames });
      if (round > 0) p99Ms[storageClass].push(result.p99Ms);
      await untilStorage(cluster, topic, ({ isCopying }) => !isCopying);
    }
  }
  const ratio = percentile(p99Ms.tiered, 0.5) / percentile(p99Ms.ledger, 0.5);
  const figures = { ledgerP99Ms: p99Ms.ledger, tieredP99Ms: p99Ms.tiered, ratio };
  report('tiering: publish p99', figures, { 'within 10%': ratio <= 1.1 });
}

async function catchingUp({ options, cluster }: Stage, report: Report): Promise<void> {
  const { topics } = createAdmin(cluster.httpUrl);
  const backlogOf = (topic: string): Workload => ({
    ...BACKLOG,
    topic,
    frames: Math.ceil(BACKLOG_FRAMES * options.scale),
  });
  const cached = { ...BACKLOG, topic: 'cached', frames: CACHED_FRAMES };
  for (const workload of [backlogOf('ledger'), backlogOf('tiered'), cached]) {
    const isTiered = workload.topic !== 'ledger';
    const settings = { 'storage.class': isTiered ? 'tiered' : 'ledger', 'local.retention.ms': 0 };
    await topics.create(workload.topic, { settings });
    await publish(cluster.serviceUrl, workload);
    if (isTiered) await untilStorage(cluster, workload.topic, ({ localBytes }) => localBytes === 0);
  }

  const rates = { ledger: [] as number[], tiered: [] as number[] };
  for (let round = 0; round <= ROUNDS; round++) {
    for (const storageClass of CLASSES) {
      await makeCold(options);
      const mibPerSecond = await readAll(cluster, backlogOf(storageClass));
      if (round > 0) rates[storageClass].push(mibPerSecond);
    }
  }
  const ratio = percentile(rates.tiered, 0.5) / percentile(rates.ledger, 0.5);
  const figures = { bookiesMiBPerSecond: rates.ledger, objectsMiBPerSecond: rates.tiered, ratio };
  report('tiering: cold catch-up', figures, { 'at least 0.8': ratio >= 0.8 });

  const requestsOfRead = async (): Promise<number> => {
    const before = await metricOf(cluster, REQUESTS);
    await readAll(cluster, cached);
    return (await metricOf(cluster, REQUESTS)) - before;
  };
  const [first, second] = [await requestsOfRead(), await requestsOfRead()];
  report(
    'tiering: requests of two reads',
    { first, second },
    { 'only the first makes any': first > 0 && second === 0 },
  );
}

/** Resolves to the rate. The subscription is deleted, so that the next read starts over. */
async function readAll(cluster: LocalCluster, workload: Workload): Promise<number> {
  const { mibPerSecond } = await consume(cluster.serviceUrl, workload);
  await createAdmin(cluster.httpUrl).subscriptions.delete(workload.topic, 'bench', { force: true });
  return mibPerSecond;
}

async function untilStorage(
  cluster: LocalCluster,
  topic: string,
  holds: (stats: StorageStats) => boolean,
): Promise<void> {
  const { topics } = createAdmin(cluster.httpUrl);
  const isSo = async (): Promise<boolean> =>
    (await topics.stats(topic)).every(({ storage }) => holds(storage));
  await eventually(isSo, `the offload of ${topic}`, OFFLOAD_TIMEOUT_MS);
}
