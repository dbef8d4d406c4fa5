import { KiB } from '@varve/runtime';
import { describe, expect, test } from 'vitest';
import { parseTopicName } from '../../src/catalog/names.ts';
import { IDLE_UNLOAD_MS } from '../../src/topics/idle-pool.ts';
import {
  configure,
  consume,
  produce,
  publish,
  publishMany,
  refusedAs,
  statsOf,
  textsOf,
  withCluster,
} from './cluster-rig.ts';

const TOPIC = parseTopicName('t');
const NAMESPACE = { tenant: 'public', namespace: 'default' };
const SCOPES = {
  tenant: { level: 'tenant', name: 'public' },
  namespace: { level: 'namespace', name: NAMESPACE },
  topic: { level: 'topic', name: TOPIC },
};
const backlogOf = async (broker) => (await statsOf(broker, 't')).subscriptions[0];

async function withBacklog(rig, settings) {
  const broker = await rig.startBroker('a', settings);
  (await consume(broker, 't', 'shared')).close();
  return { broker, producer: await produce(broker, 't') };
}

/** Publishes as fast as it is let, as a connection does. */
async function publishFor(rig, producer, durationMs, text = 'x') {
  const untilMs = rig.sim.clock.monotonic() + durationMs;
  let count = 0;
  for (; rig.sim.clock.monotonic() < untilMs; count++) {
    await publish(producer, text);
    await producer.client.held;
  }
  return count;
}

test('a time to live expires what is old, by the time it was stored, even from a consumer that holds it', () =>
  withCluster(async (rig) => {
    const { broker, producer } = await withBacklog(rig, {
      'message.ttl.ms': 10_000,
      'consumer.max.unacked': 2,
    });
    const consumer = await consume(broker, 't', 'shared');
    await publishMany(producer, 5);
    await rig.pass(6000);
    await publish(producer, 'young');
    await rig.pass(6000);
    expect(textsOf(consumer)).toEqual(['m0', 'm1', 'young']);
    expect(await backlogOf(broker)).toMatchObject({ mark: 5, backlog: 1 });
  }));

test('a time to live frees the disk of a topic that nobody has loaded', () =>
  withCluster(async (rig) => {
    const { producer } = await withBacklog(rig, { 'message.ttl.ms': 600_000, 'retention.ms': 0 });
    await publishMany(producer, 5);
    producer.close();
    await rig.pass(590_000);
    expect(await rig.segmentStates()).toEqual(['closed']);
    await rig.pass(15_000);
    expect(await rig.segmentStates()).toEqual([]);
  }));

test.each(Object.keys(SCOPES))('a shorter retention on the %s reaches an unloaded topic at once', (level) =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a', { 'retention.ms': -1 });
    const producer = await produce(broker, 't');
    await publish(producer, 'x');
    producer.close();
    await rig.pass(2 * IDLE_UNLOAD_MS);
    expect(await rig.segmentStates()).toEqual(['closed']);
    await broker.admin.settings.change(SCOPES[level], { 'retention.ms': 1000 });
    await rig.pass(3000);
    expect(await rig.segmentStates()).toEqual([]);
  }),
);

test.each([
  ['hold', 'BACKLOG_HOLD', { 'backlog.bytes': 4 * KiB, 'backlog.bytes.policy': 'hold' }],
  ['reject', 'BACKLOG_REJECT', { 'backlog.ms': 1000, 'backlog.ms.policy': 'reject' }],
])('a backlog quota set to %s keeps producers out until the backlog has gone', (_, code, settings) =>
  withCluster(async (rig) => {
    const { broker, producer } = await withBacklog(rig, settings);
    await publishMany(producer, 5, () => 'x'.repeat(KiB));
    await rig.pass(3000);
    expect(producer.client.connected).toBe(false);
    await expect(produce(broker, 't')).rejects.toEqual(refusedAs(code, /over backlog\./));
    await broker.admin.subscriptions.skip(TOPIC, 's', 5);
    expect(await publish(await produce(broker, 't'), 'x')).toBe(5);
  }),
);

test('a quota that evicts drops no more than it must, however uneven the sizes', () =>
  withCluster(async (rig) => {
    const settings = { 'backlog.bytes': 8 * KiB, 'backlog.bytes.policy': 'evict', 'segment.bytes': 64 * KiB };
    const { broker, producer } = await withBacklog(rig, settings);
    for (const bytes of [100 * KiB, 30 * KiB, ...Array(20).fill(100)])
      await publish(producer, 'x'.repeat(bytes));
    await rig.pass(3000);
    const { mark, backlogBytes } = await backlogOf(broker);
    expect(mark).toBe(2);
    expect(backlogBytes).toBeGreaterThan(2000);
    expect(backlogBytes).toBeLessThan(4 * KiB);
  }));

test('a publish rate is per partition, and a total is shared fairly by all under the level that sets it', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const producers = [await produce(broker, 't'), await produce(broker, 'u')];
    const counts = () => Promise.all(producers.map((producer) => publishFor(rig, producer, 10_000)));
    const near = (count) => expect.toSatisfy((value) => Math.abs(value - count) <= 5);
    await broker.admin.settings.change(SCOPES.namespace, { 'publish.rate.messages': 10 });
    await rig.pass(100);
    expect(await counts()).toEqual([near(110), near(110)]);
    await broker.admin.settings.change(SCOPES.tenant, { 'total.publish.rate.messages': 6 });
    await rig.pass(100);
    expect(await counts()).toEqual([near(33), near(33)]);
  }));

test.each([
  ['dispatch.rate.messages', 30],
  ['subscription.rate.messages', 60],
])('%s paces deliveries, and lifting it lets the rest go', (limit, expected) =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a', { [limit]: 10 });
    const consumers = [
      await consume(broker, 't', 'shared'),
      await consume(broker, 't', 'exclusive', { subscription: 'e' }),
    ];
    await publishMany(await produce(broker, 't'), 200);
    await rig.pass(2000);
    expect(Math.abs(consumers.flatMap(textsOf).length - expected)).toBeLessThanOrEqual(4);
    await configure(broker, 't', { [limit]: -1 });
    await rig.pass(100);
    expect(consumers.flatMap(textsOf)).toHaveLength(400);
  }),
);

// Each flow starts with a second's worth saved up. A message's few bytes of metadata count too.
describe('a rate of 100 KiB a second', () => {
  const RATE = 100 * KiB;
  const TOPICS = ['t', 'u'];
  const nearKiB = (expected) => expect.toSatisfy((kib) => Math.abs(kib - expected) <= 40, `near ${expected}`);

  test.each([
    ['publish.rate.bytes', 'each partition', 1100],
    ['total.publish.rate.bytes', 'two partitions together', 550],
  ])('as %s holds back %s', (limit, _, eachKiB) =>
    withCluster(async (rig) => {
      const broker = await rig.startBroker('a');
      await broker.admin.settings.change(SCOPES.namespace, { [limit]: RATE });
      const producers = [await produce(broker, 't'), await produce(broker, 'u')];
      const text = 'x'.repeat(10 * KiB);
      const counts = await Promise.all(producers.map((each) => publishFor(rig, each, 10_000, text)));
      expect(counts.map((count) => 10 * count)).toEqual([nearKiB(eachKiB), nearKiB(eachKiB)]);
    }),
  );

  test.each([
    ['subscription.rate.bytes', 'each of four subscriptions', 4 * 400],
    ['dispatch.rate.bytes', 'each of two partitions', 2 * 400],
    ['total.dispatch.rate.bytes', 'two partitions together', 400],
  ])('as %s paces %s, until it is lifted', (limit, _, allKiB) =>
    withCluster(async (rig) => {
      const broker = await rig.startBroker('a');
      await broker.admin.settings.change(SCOPES.namespace, { [limit]: RATE });
      for (const topic of TOPICS)
        await publishMany(await produce(broker, topic), 200, () => 'x'.repeat(5 * KiB));
      const consumers = await Promise.all(
        TOPICS.flatMap((topic) =>
          ['shared', 'exclusive'].map((type) => consume(broker, topic, type, { subscription: type })),
        ),
      );
      const deliveredKiB = () => 5 * consumers.flatMap(textsOf).length;
      await rig.pass(3000);
      expect(deliveredKiB()).toEqual(nearKiB(allKiB));
      await broker.admin.settings.change(SCOPES.namespace, { [limit]: -1 });
      await rig.pass(500);
      expect(deliveredKiB()).toBe(4 * 1000);
    }),
  );
});

test('reconnecting for each message earns no more than the rate, either way', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a', {
      'publish.rate.messages': 5,
      'subscription.rate.messages': 2,
    });
    const startMs = rig.sim.clock.monotonic();
    for (let count = 0; count < 30; count++) {
      const producer = await produce(broker, 't');
      await producer.client.held;
      await publish(producer, 'x');
      producer.close();
    }
    expect(rig.sim.clock.monotonic() - startMs).toBeGreaterThan(4000);

    let delivered = 0;
    for (let visit = 0; visit < 20; visit++) {
      const consumer = await consume(broker, 't', 'shared');
      await rig.pass(100);
      consumer.close();
      delivered += textsOf(consumer).length;
    }
    expect(delivered).toBeLessThan(10);
  }));
