import { expect, test } from 'vitest';
import { countDuplicates } from '../../../src/traffic/checker.ts';
import { eventsOf } from '../../../src/traffic/history.ts';
import { SMALL_SEGMENTS, Stage } from './stage.ts';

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

test('in a rolling SIGTERM of every broker, clients see no error and nothing is stored twice', async () => {
  const stage = await Stage.start({ brokers: 3 });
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
