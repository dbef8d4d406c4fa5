import { connect, createAdmin } from '@varve/client';
import { DebianServer, startZooKeeperEnsemble } from '@varve/testing';
import { Redis } from 'ioredis';
import { expect, test } from 'vitest';
import { LocalCluster } from '../../../src/cluster/local-cluster.ts';
import { range } from '../../support/range.ts';
import { messagesIn, natsClientOf, soon } from './stage.ts';

const COUNT = 60_000;
const KEYS = 101;
const PARTITIONS = 3;
const ONE_COPY = ['ledger.ensemble', 'ledger.write.quorum', 'ledger.ack.quorum'].flatMap((name) => [
  '--set',
  `${name}=1`,
]);
const SLOWLY = { 'publish.rate.messages': 300, 'subscription.rate.messages': 250 };

const keyOf = (number) => `in.k${number % KEYS}`;

/** Each key's numbers, in the order in which they came. */
function byKey(pairs) {
  const numbers = {};
  for (const [key, number] of pairs) {
    numbers[key] ??= [];
    numbers[key].push(number);
  }
  return Object.entries(numbers)
    .sort(([one], [other]) => (one < other ? -1 : 1))
    .map(([key, each]) => `${key}: ${each}`);
}

test.concurrent('with brokers, NATS and Redis killed mid-flow, every message crosses once and in order of its key', async ({
  onTestFinished,
}) => {
  const [zooKeeper, natsServer, streams, cache] = await Promise.all([
    startZooKeeperEnsemble(1),
    DebianServer.nats(),
    DebianServer.redis(() => ['--appendonly', 'yes', '--appendfsync', 'always']),
    DebianServer.redis(),
  ]);
  const cluster = await LocalCluster.start({ zooKeeper, brokers: 2, bookies: 1, broker: { args: ONE_COPY } });
  onTestFinished(async () => {
    await cluster.close();
    await Promise.all([zooKeeper[0].stop(), natsServer.kill(), streams.kill(), cache.kill()]);
  });
  const admin = () => createAdmin(cluster.httpUrl);

  const loader = await natsClientOf(natsServer);
  await loader.addStream('in');
  await loader.addStream('out', { duplicate_window: 900e9 });
  const redis = new Redis(`redis://${streams.address}`);
  for (let first = 0; first < COUNT; first += 5000) {
    const numbers = range(first, first + 5000);
    await Promise.all(numbers.map((number) => loader.jetStream.publish(keyOf(number), String(number))));
    await redis
      .pipeline(numbers.map((number) => ['xadd', 'in', '*', 'key', keyOf(number), 'value', number]))
      .exec();
  }
  redis.disconnect();
  await loader.connection.close();

  const [url, fields] = [`nats://${natsServer.address}`, { keyField: 'key', valueField: 'value' }];
  const connectors = {
    'nats-in': { kind: 'jetstream-source', topic: 'a', url, stream: 'in' },
    'nats-out': { kind: 'jetstream-sink', topic: 'a', url, stream: 'out', subject: 'out.{key}' },
    'redis-in': {
      kind: 'redis-stream-source',
      topic: 'b',
      url: `redis://${streams.address}`,
      stream: 'in',
      ...fields,
    },
    'redis-out': { kind: 'redis-key-sink', topic: 'b', url: `redis://${cache.address}` },
  };
  for (const topic of ['a', 'b'])
    await admin().topics.create(topic, {
      partitions: PARTITIONS,
      settings: { deduplication: true, ...SLOWLY },
    });
  for (const [name, definition] of Object.entries(connectors))
    await admin().connectors.create(name, definition);

  const storedIn = async (topic) =>
    (await admin().topics.stats(topic)).reduce((sum, { endOffset }) => sum + endOffset, 0);
  const stored = () => Promise.all(['a', 'b'].map(storedIn));
  const restartServers = () =>
    Promise.all([natsServer, streams, cache].map((each) => each.kill().then(() => each.start())));
  const restartOwnerOf = (topic) => async () => {
    const owner = await cluster.ownerOf(`${topic}-partition-0`);
    await owner.kill();
    await soon(async () => expect(await cluster.ownerOf(`${topic}-partition-0`)).not.toBe(owner));
    await owner.start();
  };
  let before = [0, 0];
  for (const fault of [restartOwnerOf('a'), restartServers, restartOwnerOf('b'), restartServers]) {
    await soon(async () =>
      expect((await stored()).map((count, at) => count > before[at])).toEqual([true, true]),
    );
    expect(Math.max(...(await stored())), 'it is still mid-flow').toBeLessThan(COUNT);
    await fault();
    before = await soon(stored);
  }
  for (const topic of ['a', 'b'])
    await admin().topics.set(topic, { 'publish.rate.messages': null, 'subscription.rate.messages': null });

  const expected = byKey(range(0, COUNT).map((number) => [keyOf(number), number]));
  const [client, nats] = await Promise.all([connect(cluster.serviceUrl), natsClientOf(natsServer)]);
  const keys = new Redis(`redis://${cache.address}`);
  onTestFinished(() => Promise.all([client.close(), nats.connection.close(), keys.disconnect()]));
  await soon(async () =>
    expect(Math.min(...(await stored()), await nats.countOf('out'))).toBeGreaterThanOrEqual(COUNT),
  );
  for (const topic of ['a', 'b'])
    expect(byKey((await messagesIn(topic, client)).map(({ key, data }) => [key, String(data)]))).toEqual(
      expected,
    );
  expect(
    byKey(
      (await nats.messagesOf('out')).map((message) => [
        message.subject.slice('out.'.length),
        message.string(),
      ]),
    ),
  ).toEqual(expected);
  const latest = range(COUNT - KEYS, COUNT);
  await soon(async () => expect(await keys.mget(latest.map(keyOf))).toEqual(latest.map(String)));
  expect((await admin().connectors.list()).map(({ state, deadLettered }) => [state, deadLettered])).toEqual(
    Array(4).fill(['running', 0]),
  );
  expect(cluster.crashes).toEqual([]);
});
