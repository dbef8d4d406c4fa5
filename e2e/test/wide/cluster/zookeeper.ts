import { setTimeout as sleep } from 'node:timers/promises';
import { startZooKeeperEnsemble } from '@varve/testing';
import { expect, onTestFinished, test } from 'vitest';
import { patiently, Stage, zooKeeper } from './stage.ts';

const SESSION_MS = 2000;
const SESSION = ['--session-timeout', `${SESSION_MS}ms`];

const OUTAGES = {
  killed: { begin: () => zooKeeper.stop(), end: () => zooKeeper.restart() },
  frozen: { begin: () => zooKeeper.pause(), end: () => zooKeeper.resume() },
};

test.each([
  { limit: 'segment.bytes=4KiB', state: 'frozen' },
  { limit: 'segment.ms=1s', state: 'killed' },
])('with $limit, publishing goes on while ZooKeeper is $state past its session', async ({ limit, state }) => {
  const stage = await Stage.start({
    brokers: 2,
    broker: { args: [...SESSION, '--set', limit] },
    bookie: { args: SESSION },
  });
  const { cluster, traffic } = stage;
  const rolls = async () => {
    const { length } = await stage.ledgers();
    await patiently(async () => (await stage.ledgers()).length >= length + 2, 'ledgers to roll');
  };
  traffic.read('orders');
  const consumer = traffic.consume('orders');
  const producer = traffic.produce('orders');
  await consumer.reach('acked', 1);
  await rolls();

  await OUTAGES[state].begin();
  try {
    await sleep(2.5 * SESSION_MS);
    await producer.publishes(100);
    await consumer.reach('acked', producer.count('sent'));
  } finally {
    await OUTAGES[state].end();
  }

  await rolls();
  const bundlesByBroker = async () => (await cluster.status()).brokers.map(({ bundles }) => bundles).sort();
  await expect.poll(bundlesByBroker, { timeout: 30_000 }).toEqual([0, 1]);
  await producer.publishes(50);
  await stage.expectSound();
});

test('a zone of three dies under load and nothing is lost; when it returns, placement heals', async () => {
  const members = await startZooKeeperEnsemble(3);
  onTestFinished(() => Promise.all(members.map((member) => member.stop())));
  // Zones a and b can make whole ensembles by themselves, so ledgers do leave c.
  const zones = ['a', 'b', 'c'];
  const stage = await Stage.start({
    zooKeeper: members,
    zones,
    brokers: 3,
    bookies: 4,
    broker: { args: ['--session-timeout', '4s', '--set', 'segment.bytes=64KiB'] },
    bookie: { args: ['--session-timeout', '4s', '--repair-grace', '1s'] },
  });
  const { cluster, traffic } = stage;
  const [broker, bookie, member] = [cluster.brokers[2], cluster.bookies[2], members[2]];
  const zoneOf = ({ name }) => cluster.bookies.find((node) => node.name === name).options.zone;
  const spans = async () => {
    const fragments = (await stage.ledgers()).flatMap((ledger) => ledger.fragments);
    return [...new Set(fragments.map(({ ensemble }) => new Set(ensemble.map(zoneOf)).size))];
  };
  const producers = ['orders', 'payments', 'audit', 'clicks', 'views', 'refunds'].map((topic) => {
    traffic.consume(topic);
    return traffic.produce(topic, { perSecond: 60, bytes: 300 });
  });
  const flowing = () => Promise.all(producers.map((producer) => producer.publishes(50)));
  await flowing();
  await cluster.unload('orders', broker);
  await flowing();
  expect(await spans()).toEqual([3]);

  await Promise.all([broker.kill(), bookie.kill(), member.stop()]);
  await flowing();
  await stage.expectSound();
  await expect.poll(spans, { timeout: 60_000, interval: 500 }).toContain(2);

  await Promise.all([broker.start(), bookie.start(), member.restart()]);
  await expect.poll(spans, { timeout: 90_000, interval: 500 }).toEqual([3]);
  const status = async () =>
    (await cluster.status()).brokers.find(({ pulsarUrl }) => pulsarUrl === broker.pulsarUrl);
  await expect
    .poll(async () => (await status()).bundles, { timeout: 90_000, interval: 500 })
    .toBeGreaterThan(0);
  await Promise.all(producers.map((producer) => producer.stop()));
  await stage.expectSound();

  // Stopping the writers has them report the copies that zone c has missed.
  await cluster.call('PUT', '/admin/v2/namespaces/public/default/unload');
  await stage.repairIsDone();
  await stage.expectReadableWithout(
    cluster.bookies.filter((other) => other !== bookie),
    'orders',
  );
});
