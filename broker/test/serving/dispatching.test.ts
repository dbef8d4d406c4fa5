import { keyHash } from '@varve/protocol/pulsar';
import { expect, test } from 'vitest';
import { parseTopicName } from '../../src/catalog/names.ts';
import { lastRecordFor } from '../../src/subscriptions/last-entry.ts';
import {
  acknowledge,
  configure,
  consume,
  produce,
  publish,
  publishBatch,
  publishChunk,
  publishEntry,
  publishMany,
  refusedAs,
  statsOf,
  textsOf,
  withCluster,
} from './cluster-rig.ts';

const KEYS = [...'abcdefgh'];
const hashOf = (key) => keyHash({ partitionKey: Buffer.from(key) });
const only = (key) => ({ keyRanges: [{ start: hashOf(key), end: hashOf(key) }] });
const keysOf = ({ client }) => new Set(client.inbox.map(({ key }) => key));
const mixedBatch = (round) => KEYS.map((key) => [key, `${key}${round}`]);

test('Key_Shared keeps the keys of a mixed batch apart, and remembers each ack across a crash', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const [one, two] = [await consume(broker, 't', 'keyShared'), await consume(broker, 't', 'keyShared')];
    const producer = await produce(broker, 't');
    for (const round of [0, 1]) await publishBatch(producer, mixedBatch(round));
    await rig.pass(100);
    expect([...keysOf(one), ...keysOf(two)].sort()).toEqual(KEYS);
    expect(textsOf(one)).toEqual([0, 1].flatMap((round) => [...keysOf(one)].map((key) => key + round)));

    for (const { offset, apart } of one.client.inbox) acknowledge(one, offset, apart);
    await one.subscription.flush();
    const heir = await consume(await rig.replace(broker), 't', 'keyShared');
    await rig.pass(500);
    expect(textsOf(heir)).toEqual(textsOf(two));
  }));

test('a batch of one key, or one that cannot be opened, goes whole', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const consumer = await consume(broker, 't', 'keyShared');
    const producer = await produce(broker, 't');
    await publishBatch(producer, Array(2).fill(['k', 'same']));
    await publishBatch(producer, mixedBatch(0), { encryptionKeys: [{ key: 'k', value: Buffer.from('v') }] });
    await rig.pass(100);
    expect(consumer.client.inbox.map(({ apart }) => apart)).toEqual(Array(10).fill(false));
  }));

test('sticky ranges get their own keys, and the others wait for a taker', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const first = await consume(broker, 't', 'keyShared', only('a'));
    await publishBatch(await produce(broker, 't'), mixedBatch(0));
    await rig.pass(100);
    const second = await consume(broker, 't', 'keyShared', only('b'));
    await rig.pass(100);
    expect([first, second].map(textsOf)).toEqual([['a0'], ['b0']]);
    for (const keyRanges of [[], only('a').keyRanges, [{ start: 9, end: 3 }], [{ start: 0, end: 65_536 }]]) {
      await expect(consume(broker, 't', 'keyShared', { keyRanges })).rejects.toEqual(
        refusedAs('RANGES_REFUSED'),
      );
    }
    await expect(consume(broker, 't', 'keyShared')).rejects.toEqual(refusedAs('CONSUMER_BUSY', /sticky/));
  }));

test('a reader with ranges is told of the last record that it will really get', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const producer = await produce(broker, 't');
    await publishBatch(producer, mixedBatch(0));
    await publish(producer, 'later', 'z');
    const reader = await consume(broker, 't', 'exclusive', { durable: false, ...only('c') });
    await rig.pass(100);
    expect(textsOf(reader)).toEqual(['c0']);
    expect(await lastRecordFor(reader)).toMatchObject({ entry: { firstOffset: 0 }, index: 2 });
  }));

test.each([
  ['consumer.max.unacked', 6],
  ['subscription.max.unacked', 3],
])('%s holds deliveries back until there are acks, and can be lifted', (limit, expected) =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a', { [limit]: 3 });
    const consumers = [await consume(broker, 't', 'shared'), await consume(broker, 't', 'shared')];
    const received = () => rig.pass(100).then(() => consumers.flatMap(textsOf).length);
    await publishMany(await produce(broker, 't'), 20);
    expect(await received()).toBe(expected);
    acknowledge(consumers[0], 0);
    expect(await received()).toBe(expected + 1);
    await configure(broker, 't', { [limit]: -1 });
    expect(await received()).toBe(20);
  }),
);

test('a chunked message fits within an unacked limit of 1', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a', { 'consumer.max.unacked': 1 });
    const consumer = await consume(broker, 't', 'shared');
    const producer = await produce(broker, 't');
    for (const chunkId of [0, 1, 2]) await publishChunk(producer, 'u', chunkId, 3);
    await publish(producer, 'next');
    await rig.pass(100);
    expect(textsOf(consumer)).toEqual(['u0', 'u1', 'u2']);
  }));

test.each(['exclusive', 'shared', 'keyShared'])('on %s, chunks whose start was skipped are dropped', (type) =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a', { 'consumer.max.unacked': 1 });
    (await consume(broker, 't', type)).close();
    const producer = await produce(broker, 't');
    for (const chunkId of [0, 1, 2]) await publishChunk(producer, 'u', chunkId, 3);
    await publish(producer, 'next');
    await broker.admin.subscriptions.skip(parseTopicName('t'), 's', 1);
    const consumer = await consume(broker, 't', type);
    await rig.pass(100);
    expect(textsOf(consumer)).toEqual(['next']);
    expect(consumer.subscription.acknowledged.mark).toBe(3);
  }),
);

test.each(['shared', 'keyShared'])(
  'on %s, 20 messages delayed by 1 to 5 s come on time, unprompted',
  (type) =>
    withCluster(async (rig) => {
      const broker = await rig.startBroker('a');
      const { clock } = broker.process;
      const arrivals = [];
      const onMessage = ({ text }) =>
        arrivals.push({ dueAt: Number(text), lateMs: clock.now() - Number(text) });
      await consume(broker, 't', type, { onMessage });
      const producer = await produce(broker, 't');
      const startMs = Math.ceil(clock.now());
      const times = Array.from(
        { length: 20 },
        (_, index) => startMs + 1000 + Math.round((4000 * index) / 19),
      );
      // 7 and 20 share no factor, so this is every one, out of order.
      for (const index of times.keys()) {
        const deliverAtTime = times[(7 * index + 3) % 20];
        await publishEntry(producer, { deliverAtTime }, Buffer.from(`${deliverAtTime}`));
      }
      await rig.pass(10_000);
      expect(arrivals.map(({ dueAt }) => dueAt)).toEqual(times);
      expect(arrivals.filter(({ lateMs }) => lateMs < 0 || lateMs > 10)).toEqual([]);
    }),
);

test('delayed messages come at their times, in any order of writing, and again after a crash', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const consumer = await consume(broker, 't', 'shared');
    const producer = await produce(broker, 't');
    const now = broker.process.clock.now();
    for (const seconds of [30, 1, 3, 2]) {
      await publishEntry(
        producer,
        { deliverAtTime: Math.round(now + 1000 * seconds) },
        Buffer.from(`${seconds}`),
      );
    }
    await rig.pass(2500);
    expect(textsOf(consumer)).toEqual(['1', '2']);
    expect((await statsOf(broker, 't')).subscriptions).toMatchObject([{ delayed: 2, backlog: 4 }]);
    const heir = await consume(await rig.replace(broker), 't', 'shared');
    await rig.pass(5000);
    expect(textsOf(heir).sort()).toEqual(['1', '2', '3']);
    await rig.pass(30_000);
    expect(textsOf(heir)).toHaveLength(4);
  }));

test('a non-persistent topic reaches those who are connected, once, and stores nothing', () =>
  withCluster(async (rig) => {
    const topic = 'non-persistent://public/default/t';
    const broker = await rig.startBroker('a');
    const producer = await produce(broker, topic);
    await publish(producer, 'unheard');
    const first = await consume(broker, topic, 'shared');
    await publish(producer, 'heard');
    await rig.pass(100);
    const second = await consume(broker, topic, 'shared');
    first.close();
    await rig.pass(100);
    expect([first, second].map(textsOf)).toEqual([['heard'], []]);
    expect(await rig.records.children('/ledgers')).toEqual([]);
  }));

test('a cumulative ack of a message between two chunks does not cost the consumer the second', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const [large, small] = [await produce(broker, 't'), await produce(broker, 't')];
    const consumer = await consume(broker, 't', 'exclusive');
    await publishChunk(large, 'x', 0, 2);
    const offset = await publish(small, 'm');
    await rig.pass(100);
    await consumer.subscription.acknowledge([{ offset, isWanted: undefined }], true);
    await publishChunk(large, 'x', 1, 2);
    await rig.pass(500);
    expect(textsOf(consumer)).toEqual(['x0', 'm', 'x1']);
  }));

test('a delay means nothing on a non-persistent topic', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const topic = 'non-persistent://public/default/t';
    const consumer = await consume(broker, topic, 'shared');
    const deliverAtTime = Math.floor(rig.sim.clock.now()) + 8000;
    await publishEntry(await produce(broker, topic), { deliverAtTime }, Buffer.from('x'));
    await rig.pass(100);
    expect(textsOf(consumer)).toEqual(['x']);
  }));
