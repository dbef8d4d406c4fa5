import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '@varve/client';
import { CommitLog } from '@varve/log';
import { Records } from '@varve/metadata';
import { openZooKeeperStore } from '@varve/metadata/zookeeper';
import { createLogger, createRuntime } from '@varve/runtime/real';
import type { LocalCluster } from '../../src/cluster/local-cluster.ts';
import { percentile, type Report } from '../scenario.ts';
import { sumOf, ZONES } from './stage.ts';

const SECONDS = 8;
const ROUNDS = 3;
const NEAR = 0.8;
/** Within the spread of one kind's rounds. */
const NOISE = 1.25;
const TOPIC = 'on-ledgers';
/** As large as the commit of an object with 30 partitions. It names no opening, and so changes nothing. */
const COMMIT = {
  kind: 'filed' as const,
  ends: Array.from({ length: 50 }, (_, index): [number, number] => [2 ** 40 + index, 2 ** 40]),
};

/** Three more writers append to the cluster's commit log, which its brokers follow, checkpoint and trim as ever. */
export async function measureCommitRate(cluster: LocalCluster, report: Report): Promise<void> {
  const runtime = createRuntime({ logger: createLogger({ level: 'error' }) });
  const stores = ZONES.map(() => openZooKeeperStore(runtime, cluster.metadataUrl));
  const logs = stores.map((store) => new CommitLog(runtime, new Records(runtime, store)));
  /** Resolves to the rate that they have reached together. */
  const append = async (perSecond: number, until: Promise<unknown>): Promise<number> => {
    const startMs = performance.now();
    let isOver = false;
    const appendInTurn = async (log: CommitLog): Promise<number> => {
      let count = 0;
      for (; !isOver; count++) {
        const waitMs = startMs + (1000 * count * logs.length) / perSecond - performance.now();
        if (waitMs > 0) await sleep(waitMs);
        await log.append(() => ({ commit: COMMIT }));
      }
      return count;
    };
    const counts = Promise.all(logs.map(appendInTurn));
    await until.finally(() => {
      isOver = true;
    });
    return sumOf(await counts) / ((performance.now() - startMs) / 1000);
  };

  try {
    await Promise.all(logs.map((log) => log.catchUp()));
    await append(Number.POSITIVE_INFINITY, sleep(1000 * SECONDS));
    const mostPerSecond = await append(Number.POSITIVE_INFINITY, sleep(1000 * SECONDS));
    const [atRestMs, nearLimitMs, reachedPerSecond]: [number[], number[], number[]] = [[], [], []];
    for (let round = 0; round < ROUNDS; round++) {
      atRestMs.push(await failOver(cluster));
      await replaceDead(cluster);
      const failingOver = sleep(1000).then(() => failOver(cluster));
      reachedPerSecond.push(await append(NEAR * mostPerSecond, failingOver));
      nearLimitMs.push(await failingOver);
      await replaceDead(cluster);
    }
    const ratio = percentile(nearLimitMs, 0.5) / percentile(atRestMs, 0.5);
    const figures = { mostPerSecond, reachedPerSecond, atRestMs, nearLimitMs, ratio };
    report('diskless: commits, and the failover of a ledger topic', figures, {
      'no slower near the limit': ratio <= NOISE,
    });
  } finally {
    for (const log of logs) log.stop();
    await Promise.all(stores.map((store) => store.close()));
  }
}

/** From the death of its owner to a producer's next receipt. */
async function failOver(cluster: LocalCluster): Promise<number> {
  await using client = await connect(cluster.serviceUrl, { onWarning: () => {} });
  const producer = await client.producer(TOPIC);
  await producer.send('before');
  const owner = await cluster.ownerOf(TOPIC);
  const startMs = performance.now();
  await owner.kill();
  await producer.send('after');
  return performance.now() - startMs;
}

async function replaceDead({ brokers }: LocalCluster): Promise<void> {
  for (const broker of brokers.filter(({ running }) => !running)) await broker.start();
  await sleep(3000);
}
