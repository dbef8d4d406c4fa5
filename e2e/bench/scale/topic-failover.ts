import { createAdmin, type Producer } from '@varve/client';
import type { ClusterNode } from '../../src/cluster/cluster-node.ts';
import { type BenchOptions, percentile, type Report, type Scenario } from '../scenario.ts';
import { CpuMeter, connectTo, forEachIndex, usageOfNodes, withDurableCluster } from './stage.ts';

const TOPICS = 10_000;
const AT_ONCE = 256;
const CHECKED_TOPICS = 200;
const LIMIT_SECONDS = 10;

const STRIKES: Record<string, (owner: ClusterNode) => Promise<unknown>> = {
  killed: (owner) => owner.kill(),
  stopped: (owner) => owner.stop(),
};

/** One broker has every topic, each with a producer and an open ledger. It ends, and another takes them all. */
export const topicFailover: Scenario = async (options, report) => {
  for (const [name, strike] of Object.entries(STRIKES)) await failOver(options, report, name, strike);
};

function failOver(
  options: BenchOptions,
  report: Report,
  name: string,
  strike: (owner: ClusterNode) => Promise<unknown>,
): Promise<void> {
  return withDurableCluster(options, 0, async (cluster, system) => {
    const topics = Math.ceil(TOPICS * options.scale);
    const [owner, heir] = [await cluster.add('broker', options), await cluster.create('broker', options)];
    await using client = await connectTo(cluster.serviceUrl);
    const producers: Producer<string>[] = [];
    await forEachIndex({ end: topics, atOnce: AT_ONCE }, async (index) => {
      const producer = await client.producer(`active-${index}`, { sendTimeoutMs: 120_000 });
      await producer.send('before');
      producers.push(producer);
    });
    const ownerMiB = usageOfNodes([owner]).residentMiB;
    // Any earlier, and it would have been given its share.
    await heir.start();

    const cpu = new CpuMeter([heir], cluster.bookies, system);
    const struckAtMs = performance.now();
    await strike(owner);
    const waits = await Promise.all(
      producers.map(async (producer) => {
        await producer.send('after');
        return (performance.now() - struckAtMs) / 1000;
      }),
    );
    const [medianSeconds, seconds] = [percentile(waits, 0.5), Math.max(...waits)];
    const figures = { topics, ownerMiB, medianSeconds, seconds, ...cpu.read() };
    report(`topic-failover, owner ${name}`, figures, { 'within 10 s': seconds <= LIMIT_SECONDS });
    await checkContents(heir.httpUrl, topics);
  });
}

async function checkContents(httpUrl: string, topics: number): Promise<void> {
  const admin = createAdmin(httpUrl);
  await forEachIndex({ end: CHECKED_TOPICS, atOnce: 16 }, async (turn) => {
    const topic = `active-${Math.floor((turn * topics) / CHECKED_TOPICS)}`;
    const { messages } = await admin.topics.read(topic);
    const texts = messages.map(({ value }) => value).join();
    if (texts !== 'before,after') throw new Error(`${topic} holds ${texts}`);
  });
}
