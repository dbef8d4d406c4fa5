import { setTimeout as sleep } from 'node:timers/promises';
import { KiB } from '@varve/runtime';
import { expect, test } from 'vitest';
import { eventsOf } from '../../../src/traffic/history.ts';
import { bookiesOf, clients, patiently, Stage } from './stage.ts';

test('two of three bookies stop for 10 s, and the same producer and consumer resume unaided', async () => {
  const stage = await Stage.start({});
  const { cluster, traffic } = stage;
  const consumer = traffic.consume('orders');
  const producer = traffic.produce('orders');
  await consumer.reach('acked', 100);

  const [stopped, frozen] = cluster.bookies;
  frozen.pause();
  await stopped.stop();
  const sentBefore = producer.count('sent');
  await sleep(10_000);
  expect(producer.count('confirmed')).toBeLessThanOrEqual(sentBefore);
  frozen.resume();
  await stopped.start();

  await producer.publishes(100);
  await consumer.reach('acked', producer.count('sent'));
  await stage.expectSound();
  expect(producer.count('failed')).toBe(0);
});

test('a new bookie takes writes with no roll due and no old ledger, and one that returns at a new address keeps its data', async () => {
  const stage = await Stage.start({});
  const { cluster, traffic } = stage;
  const [mover] = cluster.bookies;
  await traffic.publish('archive', 500);
  await cluster.unload('archive');

  const producer = traffic.produce('orders', { bytes: 4 * KiB });
  await producer.publishes(10);
  const closedLedgers = async () =>
    (await stage.ledgers()).flatMap(({ state, end, fragments }) =>
      state === 'closed' ? { end, fragments } : [],
    );
  const closedBefore = await closedLedgers();
  expect(closedBefore).not.toEqual([]);
  const newcomer = await cluster.add('bookie');
  const isWrittenTo = (ledger) => ledger.state === 'open' && bookiesOf(ledger).includes(newcomer.name);
  await patiently(async () => (await stage.ledgers()).some(isWrittenTo), 'the new bookie to take writes');
  await producer.publishes(10);
  await producer.stop();
  await stage.repairIsDone();
  expect(await closedLedgers()).toEqual(expect.arrayContaining(closedBefore));

  const { address } = (await cluster.status()).bookies.find(({ name }) => name === mover.name);
  await mover.stop();
  await mover.changeAddress();
  await mover.start();
  await Promise.all(cluster.bookies.slice(1).map((bookie) => bookie.kill()));
  const moved = (await cluster.status()).bookies.find(({ name }) => name === mover.name);
  expect(moved).toMatchObject({ incarnation: 1, state: 'writable' });
  expect(moved.address).not.toEqual(address);
  await stage.expectReadableWithout([], 'archive');
});

test('full bookies refuse writes clearly, restart, serve reads and acks, and take writes once drained', async () => {
  const stage = await Stage.start({
    broker: { args: ['--set', 'retention.ms=0,segment.bytes=2MiB'] },
    bookie: { args: ['--max-disk-bytes', '32MiB'] },
  });
  const { cluster, traffic } = stage;
  const states = async () => (await cluster.status()).bookies.map(({ state }) => state);
  const holder = traffic.consume('orders', { acks: 'none' });
  await traffic.publish('orders', 1);
  await holder.reach('received', 1);
  await holder.stop();

  const producer = traffic.produce('orders', { bytes: 64 * KiB });
  await producer.reach('failed', 1);
  expect(eventsOf(traffic.history, 'failed')[0].reason).toContain('ProducerBlockedQuotaExceeded');
  // The client fails a send in its own words, and logs the broker's.
  await expect.poll(() => clients.jvm.output).toMatch(/bookies are too full .* consume its backlog/);
  expect(producer.count('confirmed')).toBeGreaterThan(100);
  await expect.poll(states, { timeout: 30_000 }).toContain('full');

  // With a new broker as well, what follows comes from the bookies' disks.
  await Promise.all(cluster.nodes.map((node) => node.kill()));
  await Promise.all(cluster.nodes.map((node) => node.start()));
  expect(await states()).toContain('full');
  const backlog = producer.count('confirmed');
  await traffic.consume('orders').reach('acked', backlog);

  await producer.reach('confirmed', backlog + 100);
  await producer.stop();
  await expect.poll(states, { timeout: 60_000 }).toEqual(['writable', 'writable', 'writable']);
  await stage.expectSound();
});
