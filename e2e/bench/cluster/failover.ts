import { setTimeout as sleep } from 'node:timers/promises';
import { GiB, KiB } from '@varve/runtime';
import { eventually, TetheredProcess } from '@varve/testing';
import { javaArguments } from '../../src/clients/java.ts';
import type { ClusterNode } from '../../src/cluster/cluster-node.ts';
import type { LocalCluster } from '../../src/cluster/local-cluster.ts';
import { bytesMovedBy } from '../../src/process-usage.ts';
import { publish } from '../load.ts';
import { percentile, type Scenario } from '../scenario.ts';
import { withCluster } from './stage.ts';

const TOPIC = 'failover';
const BACKLOG = { topic: TOPIC, messageBytes: KiB, batchMessages: 128, framesInFlight: 32 };
const ROUNDS = 5;
/** What a move costs the bookies is fences, a few blocks and a snapshot, and must be far from the backlog. */
const MOST_MOVED_BYTES = 4096 * KiB;

interface Strike {
  readonly name: string;
  readonly limitMs: number;
  hit(cluster: LocalCluster, owner: ClusterNode): Promise<unknown>;
}

const STRIKES: readonly Strike[] = [
  { name: 'owner killed', limitMs: 1500, hit: (_, owner) => owner.kill() },
  { name: 'owner frozen', limitMs: 5000, hit: async (_, owner) => owner.pause() },
  { name: 'move on command', limitMs: 300, hit: (cluster) => cluster.unload(TOPIC) },
  { name: 'move on SIGTERM', limitMs: 300, hit: (_, owner) => owner.stop() },
];

/** How long the official Java client goes without a receipt when a topic with a backlog changes owner. */
export const failover: Scenario = (options, report) =>
  withCluster(options, { brokers: 3, bookies: 3 }, async (cluster) => {
    const frames = Math.ceil((options.scale * GiB) / (BACKLOG.messageBytes * BACKLOG.batchMessages));
    let backlogMiB = 0;
    for (const strike of STRIKES.filter(({ name }) => name !== 'owner frozen')) {
      await publish((await cluster.ownerOf(TOPIC)).pulsarUrl, { ...BACKLOG, frames });
      const bytes = await bytesMovedDuring(cluster, strike);
      backlogMiB += (frames * BACKLOG.batchMessages) / KiB;
      const figures = { backlogMiB, bookieKiB: bytes / KiB };
      report(`${strike.name}: bytes moved`, figures, { 'no backlog copied': bytes < MOST_MOVED_BYTES });
    }

    const flags = await javaArguments('bench.SteadyPublisher');
    const publisher = new TetheredProcess('java', [...flags, cluster.serviceUrl, TOPIC]);
    await eventually(() => publisher.output.includes('steady'), 'the publisher to warm up', 120_000);
    for (const strike of STRIKES) {
      const waitsMs: number[] = [];
      for (let round = 0; round < ROUNDS; round++) waitsMs.push(await waitAfter(cluster, strike, publisher));
      const figures = { medianMs: percentile(waitsMs, 0.5), waitsMs };
      report(strike.name, figures, {
        [`within ${strike.limitMs} ms`]: Math.max(...waitsMs) <= strike.limitMs,
      });
    }
    await publisher.kill();
  });

/** The longest time between two receipts, from the strike until well after the limit. */
async function waitAfter(cluster: LocalCluster, strike: Strike, publisher: TetheredProcess): Promise<number> {
  const owner = await cluster.ownerOf(TOPIC);
  const struckAt = Date.now();
  await strike.hit(cluster, owner);
  await sleep(strike.limitMs + 1000);
  // A wait that is still going on is printed only when it ends.
  await replace(owner);
  const waits = [...publisher.output.matchAll(/^waited (\d+) (\d+)$/gm)].map(([, from, to]) => ({
    from: Number(from),
    to: Number(to),
  }));
  const caused = waits.filter(({ from, to }) => to > struckAt && from < struckAt + strike.limitMs);
  if (caused.length === 0)
    throw new Error(`the publisher has not noticed, or not recovered:\n${publisher.output}`);
  return Math.max(...caused.map(({ from, to }) => to - from));
}

/** All that the bookies read and write, on disks and sockets, up to the new owner's first receipt. */
async function bytesMovedDuring(cluster: LocalCluster, strike: Strike): Promise<number> {
  const total = (): number =>
    cluster.bookies.reduce((sum, { process }) => sum + bytesMovedBy(process.child.pid), 0);
  // The backlog's last entries have then left the write cache.
  await sleep(12_000);
  const owner = await cluster.ownerOf(TOPIC);
  const before = total();
  await strike.hit(cluster, owner);
  await publish((await cluster.ownerOf(TOPIC)).pulsarUrl, { ...BACKLOG, batchMessages: 1, frames: 1 });
  await sleep(3000);
  const moved = total() - before;
  await replace(owner);
  return moved;
}

async function replace(broker: ClusterNode): Promise<void> {
  await broker.kill();
  await broker.start();
  await sleep(2000);
}
