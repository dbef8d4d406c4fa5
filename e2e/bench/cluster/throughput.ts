import { GiB, KiB } from '@varve/runtime';
import type { LocalCluster } from '../../src/cluster/local-cluster.ts';
import { consume, publish, type Workload } from '../load.ts';
import { usageOfNodes } from '../scale/stage.ts';
import type { Figures, Scenario } from '../scenario.ts';
import { withCluster } from './stage.ts';

const WORKLOADS: readonly Workload[] = [
  { topic: 'batched', messageBytes: KiB, batchMessages: 128, framesInFlight: 32, frames: 64_000 },
  { topic: 'unbatched', messageBytes: KiB, batchMessages: 1, framesInFlight: 1000, frames: 2_000_000 },
  { topic: 'one-at-a-time', messageBytes: KiB, batchMessages: 1, framesInFlight: 1, frames: 20_000 },
];

/** Ready-made frames through one broker to three bookies, so that the load takes little from the servers' cores. */
export const throughput: Scenario = (options, report) =>
  withCluster(options, { brokers: 1, bookies: 3 }, async (cluster) => {
    for (const whole of WORKLOADS) {
      const workload = { ...whole, frames: Math.ceil(whole.frames * options.scale) };
      const cost = (work: typeof consume): Promise<Figures> => costed(cluster, workload, work);
      report(`throughput: ${workload.topic}`, await cost(publish));
      report(`throughput: ${workload.topic}, read back`, await cost(consume));
    }
  });

async function costed(cluster: LocalCluster, workload: Workload, work: typeof consume): Promise<Figures> {
  const { brokers, bookies, serviceUrl } = cluster;
  const [brokerBefore, bookiesBefore] = [usageOfNodes(brokers).cpuSeconds, usageOfNodes(bookies).cpuSeconds];
  const figures = await work(serviceUrl, workload);
  const gib = (workload.frames * workload.batchMessages * workload.messageBytes) / GiB;
  return {
    ...figures,
    brokerCpuSecondsPerGiB: (usageOfNodes(brokers).cpuSeconds - brokerBefore) / gib,
    bookiesCpuSecondsPerGiB: (usageOfNodes(bookies).cpuSeconds - bookiesBefore) / gib,
    residentMiB: cluster.nodes.map((node) => usageOfNodes([node]).residentMiB),
  };
}
