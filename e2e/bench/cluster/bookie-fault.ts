import { setTimeout as sleep } from 'node:timers/promises';
import { KiB } from '@varve/runtime';
import type { ClusterNode } from '../../src/cluster/cluster-node.ts';
import type { LocalCluster } from '../../src/cluster/local-cluster.ts';
import { bytesMovedBy } from '../../src/process-usage.ts';
import { publishLatenciesMs } from '../load.ts';
import { percentile, type Scenario } from '../scenario.ts';
import { withCluster } from './stage.ts';

const LOAD = { topic: 'steady', messageBytes: KiB, batchMessages: 16, framesInFlight: 10_000 };
const FRAMES_PER_SECOND = 1000;
const FAULTS: Record<string, (bookie: ClusterNode) => unknown> = {
  killed: (bookie) => bookie.kill(),
  frozen: (bookie) => bookie.pause(),
};

/** Publish latency at a fixed rate, in equal spans just before and just after a bookie of the ledger fails. */
export const bookieFault: Scenario = async (options, report) => {
  const spanSeconds = Math.ceil(15 * options.scale);
  const spanFrames = spanSeconds * FRAMES_PER_SECOND;
  for (const bookies of [3, 4]) {
    for (const [fault, strike] of Object.entries(FAULTS)) {
      const latenciesMs = await withCluster(options, { brokers: 1, bookies }, async (cluster) => {
        const workload = { ...LOAD, framesPerSecond: FRAMES_PER_SECOND, frames: 3 * spanFrames };
        const striking = sleep(2000 * spanSeconds).then(async () => strike(await busiestBookie(cluster)));
        const [measured] = await Promise.all([publishLatenciesMs(cluster.serviceUrl, workload), striking]);
        return measured;
      });
      // The first span warms the servers up.
      const [before, after] = [
        latenciesMs.subarray(spanFrames, 2 * spanFrames),
        latenciesMs.subarray(2 * spanFrames),
      ];
      const [beforeP99Ms, afterP99Ms] = [percentile(before, 0.99), percentile(after, 0.99)];
      const figures = {
        beforeP99Ms,
        afterP99Ms,
        beforeMaxMs: Math.max(...before),
        afterMaxMs: Math.max(...after),
      };
      report(`one bookie of ${bookies} ${fault}`, figures, {
        'p99 within 2×': afterP99Ms <= 2 * beforeP99Ms,
      });
    }
  }
};

/** It is sure to be in the ensemble. */
async function busiestBookie({ bookies }: LocalCluster): Promise<ClusterNode> {
  const moved = (): number[] => bookies.map(({ process }) => bytesMovedBy(process.child.pid));
  const before = moved();
  await sleep(100);
  const gains = moved().map((bytes, index) => bytes - (before[index] ?? 0));
  const busiest = bookies[gains.indexOf(Math.max(...gains))];
  if (!busiest) throw new Error('the cluster has no bookie');
  return busiest;
}
