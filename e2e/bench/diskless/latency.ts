import { setTimeout as sleep } from 'node:timers/promises';
import type { LocalCluster } from '../../src/cluster/local-cluster.ts';
import { metricOf } from '../cluster/store-stage.ts';
import { percentile, type Report } from '../scenario.ts';
import { producersOf, tailsOf } from './stage.ts';

/** 2 MiB a second from each zone. */
const STEADY = { requestsPerSecond: 100, partitionsPerRequest: 1, batchRecords: 20 };
const WARMING_SECONDS = 10;
/** Longer than a minute, so that it meets a round of filing. */
const SECONDS = 70;
/** It is well over the time to take a dead broker's bundles over. */
const SECONDS_AFTER_KILL = 10;

export async function measureLatency(cluster: LocalCluster, scale: number, report: Report): Promise<void> {
  const topic = { name: 'steady', partitions: 12 };
  const producers = await producersOf(cluster, topic);
  const produce = (seconds: number): Promise<number[]>[] =>
    producers.map((producer) => producer.produceSteadily({ ...STEADY, seconds }));
  await Promise.all(produce(WARMING_SECONDS));
  const tails = await tailsOf(cluster, topic);
  const publishMs = (await Promise.all(produce(SECONDS * scale))).flat();
  await Promise.all(tails.map((tail) => tail.finish()));
  const endToEndMs = tails.flatMap(({ agesMs }) => agesMs);
  if (endToEndMs.length !== publishMs.length)
    throw new Error(`${endToEndMs.length} of ${publishMs.length} batches were read`);
  const figures = {
    publishP50Ms: percentile(publishMs, 0.5),
    publishP99Ms: percentile(publishMs, 0.99),
    endToEndP50Ms: percentile(endToEndMs, 0.5),
    endToEndP99Ms: percentile(endToEndMs, 0.99),
    crossZoneBytes: await metricOf(cluster, 'varve_cross_zone_bytes_total'),
  };
  report('diskless: latency', figures, {
    'publish p99 within 400 ms': figures.publishP99Ms <= 400,
    'end to end within 600 ms': figures.endToEndP99Ms <= 600,
    'nothing between zones': figures.crossZoneBytes === 0,
  });

  const [doomed, ...others] = produce(SECONDS_AFTER_KILL);
  // Its client fails with its broker.
  doomed?.catch(() => {});
  await sleep(1000);
  await cluster.brokers[0]?.kill();
  const othersMs = (await Promise.all(others)).flat();
  const after = { p99Ms: percentile(othersMs, 0.99), longestMs: Math.max(...othersMs) };
  report("diskless: other zones' clients when a broker is killed", after, {
    'p99 within 400 ms': after.p99Ms <= 400,
  });
  await Promise.all(producers.map((producer) => producer.close()));
}
