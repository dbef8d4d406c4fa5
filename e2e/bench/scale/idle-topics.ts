import { setTimeout as sleep } from 'node:timers/promises';
import { createAdmin } from '@varve/client';
import { Pool } from 'undici';
import type { ClusterNode } from '../../src/cluster/cluster-node.ts';
import { percentile, type Scenario } from '../scenario.ts';
import { forEachIndex, secondsOf, usageOfNodes, withDurableCluster } from './stage.ts';

const TOPICS = 1_000_000;
const AT_ONCE = 256;
const PAGE_TOPICS = 5000;
const RESTARTS = 5;
const SETTLE_MS = 2000;
const UNCHANGED_RATIO = 1.2;

interface Start {
  readonly startSeconds: number;
  readonly residentMiB: number;
}

/** Topics that nobody uses must cost a broker nothing. They are made and listed through its API. */
export const idleTopics: Scenario = (options, report) =>
  withDurableCluster(options, 1, async ({ brokers: [broker], httpUrl }) => {
    if (!broker) throw new Error('the cluster has no broker');
    const topics = Math.ceil(TOPICS * options.scale);
    const before = await restart(broker);
    const createSeconds = await secondsOf(() => createIdleTopics(httpUrl, topics));
    const listSeconds = await secondsOf(() => list(httpUrl, topics));
    const busyMiB = usageOfNodes([broker]).residentMiB;
    const after = await restart(broker);
    report(
      'idle-topics',
      {
        topics,
        createSeconds,
        listSeconds,
        busyMiB,
        startSeconds: [before.startSeconds, after.startSeconds],
        residentMiB: [before.residentMiB, after.residentMiB],
      },
      {
        'start-up unchanged': after.startSeconds <= UNCHANGED_RATIO * before.startSeconds,
        'memory unchanged': after.residentMiB <= UNCHANGED_RATIO * before.residentMiB,
      },
    );
  });

async function restart(broker: ClusterNode): Promise<Start> {
  const seconds: number[] = [];
  for (let round = 0; round < RESTARTS; round++) {
    await broker.stop();
    await sleep(SETTLE_MS);
    seconds.push(await secondsOf(() => broker.start()));
  }
  await sleep(SETTLE_MS);
  return { startSeconds: percentile(seconds, 0.5), residentMiB: usageOfNodes([broker]).residentMiB };
}

/** `fetch` would cost more than the broker does. */
export async function createIdleTopics(httpUrl: string, topics: number): Promise<void> {
  const pool = new Pool(httpUrl, { connections: AT_ONCE });
  await forEachIndex({ end: topics, atOnce: AT_ONCE }, async (index) => {
    const path = `/admin/v2/persistent/public/default/idle-${index}`;
    const { statusCode, body } = await pool.request({ method: 'PUT', path });
    const text = await body.text();
    if (statusCode >= 300) throw new Error(`${path} gave ${statusCode}: ${text}`);
  });
  await pool.close();
}

async function list(httpUrl: string, topics: number): Promise<void> {
  const admin = createAdmin(httpUrl);
  const timesListed = new Uint8Array(topics);
  let after: string | undefined;
  do {
    const page = await admin.topics.page('public/default', { after, limit: PAGE_TOPICS });
    for (const index of page.topics.map(({ name }) => Number(name.split('-').at(-1))))
      timesListed[index] = (timesListed[index] ?? 0) + 1;
    after = page.next;
  } while (after !== undefined);
  const odd = timesListed.findIndex((times) => times !== 1);
  if (odd >= 0) throw new Error(`idle-${odd} was listed ${timesListed[odd]} times`);
}
