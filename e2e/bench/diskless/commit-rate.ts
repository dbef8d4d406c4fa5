import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '@varve/client';
import { CommitLog } from '@varve/log';
import { type MetadataStore, Records } from '@varve/metadata';
import { openZooKeeperStore } from '@varve/metadata/zookeeper';
import { createLogger, createRuntime } from '@varve/runtime/real';
import type { LocalCluster } from '../../src/cluster/local-cluster.ts';
import { percentile, type Report } from '../scenario.ts';
import { sumOf, ZONES } from './stage.ts';

const SECONDS = 8;
const ROUNDS = 7;
const NEAR = 0.8;
/** Within the spread of one kind's rounds. */
const NOISE = 1.25;
const TOPIC = 'on-ledgers';
/** As large as the commit of an object with 30 partitions. It names no opening, and so changes nothing. */
const COMMIT = {
  kind: 'filed' as const,
  ends: Array.from({ length: 50 }, (_, index): [number, number] => [2 ** 40 + index, 2 ** 40]),
};

/** Three more writers of a cluster's commit log, which its brokers follow, checkpoint and trim as ever. */
class Writers implements AsyncDisposable {
  private readonly stores: MetadataStore[];
  private readonly logs: CommitLog[];

  constructor({ metadataUrl }: LocalCluster) {
    const runtime = createRuntime({ logger: createLogger({ level: 'error' }) });
    this.stores = ZONES.map(() => openZooKeeperStore(runtime, metadataUrl));
    this.logs = this.stores.map((store) => new CommitLog(runtime, new Records(runtime, store)));
  }

  /** Resolves to the rate that they have reached together. */
  async append(perSecond: number, until: Promise<unknown>): Promise<number> {
    const startMs = performance.now();
    let isOver = false;
    const appendInTurn = async (log: CommitLog): Promise<number> => {
      await log.catchUp();
      let count = 0;
      for (; !isOver; count++) {
        const waitMs = startMs + (1000 * count * this.logs.length) / perSecond - performance.now();
        if (waitMs > 0) await sleep(waitMs);
        await log.append(() => ({ commit: COMMIT }));
      }
      return count;
    };
    const counts = Promise.all(this.logs.map(appendInTurn));
    await until.finally(() => {
      isOver = true;
    });
    return sumOf(await counts) / ((performance.now() - startMs) / 1000);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const log of this.logs) log.stop();
    await Promise.all(this.stores.map((store) => store.close()));
  }
}

/** @param neighbour shares only the machine. Commits there show what the load costs a failover in cores and disk alone. */
export async function measureCommitRate(
  cluster: LocalCluster,
  neighbour: LocalCluster,
  report: Report,
): Promise<void> {
  await using here = new Writers(cluster);
  await using nextDoor = new Writers(neighbour);
  for (const writers of [nextDoor, here])
    await writers.append(Number.POSITIVE_INFINITY, sleep(1000 * SECONDS));
  const mostPerSecond = await here.append(Number.POSITIVE_INFINITY, sleep(1000 * SECONDS));
  const failOverBeside = async (writers?: Writers): Promise<number> => {
    const failingOver = sleep(1000).then(() => failOver(cluster));
    await writers?.append(NEAR * mostPerSecond, failingOver);
    const elapsedMs = await failingOver;
    await replaceDead(cluster);
    return elapsedMs;
  };
  const [atRestMs, nearLimitMs, busyNeighbourMs]: [number[], number[], number[]] = [[], [], []];
  for (let round = 0; round < ROUNDS; round++) {
    atRestMs.push(await failOverBeside());
    nearLimitMs.push(await failOverBeside(here));
    busyNeighbourMs.push(await failOverBeside(nextDoor));
  }
  const ratioTo = (others: number[]): number => percentile(nearLimitMs, 0.5) / percentile(others, 0.5);
  const ratios = { toRest: ratioTo(atRestMs), toBusyNeighbour: ratioTo(busyNeighbourMs) };
  report(
    'diskless: commits, and the failover of a ledger topic',
    { mostPerSecond, atRestMs, nearLimitMs, busyNeighbourMs, ...ratios },
    { 'no slower near the limit': ratios.toRest <= NOISE },
  );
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
  await sleep(2000);
}
