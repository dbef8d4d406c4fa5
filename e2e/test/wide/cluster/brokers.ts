import { connect } from '@varve/client';
import { KiB } from '@varve/runtime';
import { describe, expect, onTestFinished, test } from 'vitest';
import { countDuplicates } from '../../../src/traffic/checker.ts';
import { eventsOf } from '../../../src/traffic/history.ts';
import { take } from '../../support/messages.ts';
import { clients, patiently, SMALL_SEGMENTS, Stage } from './stage.ts';

/** Murmur3 takes four bytes at a time. Characters of each width in UTF-8 end keys that leave each length of tail. */
const KEYS = ['', 'z', 'é', '日', '😀', 'Zürich 日本 😀'.repeat(20)].flatMap((ending) =>
  Array.from({ length: 9 }, (_, length) => 'customer'.slice(0, length) + ending),
);

test.each(['stop', 'kill'])(
  'after 100 ack receipts and a %s of the owner, only new messages arrive',
  async (end) => {
    const stage = await Stage.start({ brokers: 2 });
    const { cluster, traffic } = stage;
    await traffic.publish('orders', 100);
    const owner = await cluster.ownerOf('orders');
    await traffic.consume('orders').reach('acked', 100);
    await owner[end]();

    await traffic.publish('orders', 100);
    await stage.expectSound();
    const offsets = eventsOf(traffic.history, 'received').map(({ offset }) => offset);
    expect(offsets).toEqual([...Array(200).keys()]);
  },
);

describe('with three brokers', () => {
  const shared = Stage.share({ brokers: 3 });

  // It comes first, since it counts bundles.
  test('a new topic goes to a less loaded broker, even one with more bundles, whichever is asked', async () => {
    const stage = shared();
    const { cluster, traffic } = stage;
    const [busy, ...quiet] = cluster.brokers;
    const statusOf = async (nodes) => {
      const { brokers } = await cluster.status();
      return nodes.map((node) => brokers.find(({ pulsarUrl }) => pulsarUrl === node.pulsarUrl));
    };
    await cluster.createPartitionedTopic('placed', 5);
    for (const [index, broker] of [busy, ...quiet, ...quiet].entries()) {
      await cluster.ownerOf(`placed-partition-${index}`);
      await cluster.unload(`placed-partition-${index}`, broker);
    }
    expect(await statusOf(cluster.brokers)).toMatchObject([{ bundles: 1 }, { bundles: 2 }, { bundles: 2 }]);

    const producer = traffic.produce('placed-partition-0', { perSecond: 50, bytes: 64 * KiB });
    traffic.read('placed-partition-0');
    await patiently(async () => {
      const [{ load }, ...others] = await statusOf(cluster.brokers);
      return others.every((other) => load > 2 * other.load);
    }, 'the traffic to count as load');
    // These take at least two heartbeats, which tell the other brokers.
    await producer.publishes(50);

    for (const { name, pulsarUrl } of cluster.brokers) {
      // Each of these names falls in a bundle that has no owner yet.
      const topic = `new-at-${name}`;
      await traffic.publish(topic, 1, { url: pulsarUrl });
      expect((await cluster.ownerOf(topic)).name, `asking ${name}`).not.toBe(busy.name);
    }
    const [first, second] = await statusOf(quiet);
    expect(first.bundles + second.bundles).toBe(4 + 3);
    await producer.stop();
    await stage.expectSound();
    await traffic.stopAll();
  });

  test('in a rolling SIGTERM of every broker, clients see no error and nothing is stored twice', async () => {
    const stage = shared();
    const { cluster, traffic } = stage;
    const producers = ['Shared', 'Key_Shared', 'Exclusive'].flatMap((type) => {
      traffic.consume(type, { type, acks: 'plain' });
      traffic.read(type);
      return [traffic.produce(type, { perSecond: 300 }), traffic.produce(type, { batched: true })];
    });
    const flowing = () => Promise.all(producers.map((producer) => producer.publishes(50)));

    for (const broker of cluster.brokers) {
      await flowing();
      expect(await broker.stop()).toEqual({ code: 0, signal: null });
      await broker.start();
    }
    await flowing();
    await stage.expectSound();
    expect(traffic.history.filter(({ kind }) => kind === 'failed' || kind === 'error')).toEqual([]);
    expect(countDuplicates(traffic.history)).toBe(0);
    expect(cluster.brokers.map(({ logs }) => logs).join('')).not.toMatch(/"level":"error"/);
    await traffic.stopAll();
  });

  test.each([
    ['murmur3', 'Murmur3_32Hash'],
    ['javaString', 'JavaStringHash'],
  ])('our client’s %s gives a key the partition that the Java client’s %s does', async (routing, hashing) => {
    const { serviceUrl } = shared().cluster;
    await shared().cluster.createPartitionedTopic(routing, 7);
    // Apart from the stage's traffic, whose checker knows no partitions.
    const java = await clients.traffic({ serviceUrl: () => serviceUrl });
    onTestFinished(() => java.close());
    await java.publish(routing, KEYS.length, { keys: KEYS, hashing });

    await using client = await connect(serviceUrl);
    await using reader = await client.reader(routing);
    const theirs = new Map((await take(reader, KEYS.length)).map(({ key, id }) => [key, id.partition]));
    await using producer = await client.producer(routing, { routing });
    const ids = await Promise.all(KEYS.map((key) => producer.send('', { key })));
    expect(new Map(KEYS.map((key, index) => [key, ids[index].partition]))).toEqual(theirs);
    expect(new Set(theirs.values()).size).toBe(7);
  });
});

test('a reader tails a topic through a read-only broker while the owner changes', async () => {
  const stage = await Stage.start({ brokers: 2, broker: SMALL_SEGMENTS });
  const { cluster, traffic } = stage;
  const producer = traffic.produce('orders');
  const follower = await cluster.add('broker', { args: ['--read-only'] });
  await producer.publishes(1);
  const reader = traffic.read('orders', follower.pulsarUrl);
  const moves = [() => cluster.unload('orders'), (owner) => owner.kill(), (owner) => owner.stop()];

  for (const move of moves) {
    await reader.reach('received', producer.count('sent') + 50);
    const owner = await cluster.ownerOf('orders');
    await move(owner);
    await reader.reach('received', producer.count('sent') + 50);
    expect((await cluster.ownerOf('orders')).name).not.toBe(owner.name);
    if (!owner.running) await owner.start();
  }
  await producer.stop();
  await stage.expectSound();
  const { brokers } = await cluster.status();
  expect(brokers).toContainEqual(expect.objectContaining({ state: 'read-only', bundles: 0 }));

  // That the reader really depends on no owner shows when there is none.
  for (const broker of cluster.brokers.filter((other) => other !== follower)) await broker.kill();
  traffic.read('orders', follower.pulsarUrl);
  await stage.expectSound();
});
