import { KiB } from '@varve/runtime';
import { expect, test } from 'vitest';
import { IDLE_UNLOAD_MS } from '../../src/topics/idle-pool.ts';
import {
  configure,
  consume,
  produce,
  publishChunk,
  publishEntry,
  textsOf,
  withCluster,
} from './cluster-rig.ts';

const DEDUPLICATING = { deduplication: true };
const named = (broker, name = 'p') => produce(broker, 't', { name });
const send = (producer, sequenceId, bytes = 0) =>
  publishEntry(producer, { sequenceId }, Buffer.from(`${sequenceId}`.padEnd(bytes)));
const sendAll = (producer, from, to, bytes) =>
  Promise.all(Array.from({ length: to - from }, (_, index) => send(producer, from + index, bytes)));

async function storedTexts(rig, broker) {
  const reader = await consume(broker, 't', 'exclusive', { subscription: 'reader', durable: false });
  await rig.pass(500);
  reader.close();
  return textsOf(reader);
}

test('a duplicate is answered in its turn, and not before what it repeats is durable (C3)', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a', DEDUPLICATING);
    const producer = await named(broker);
    await send(producer, 0);
    rig.bookie.pause();
    const answers = [];
    for (const id of [1, 1, 0, 2]) void send(producer, id).then((answer) => answers.push(answer));
    await rig.pass(1000);
    expect(answers).toEqual([]);
    rig.bookie.resume();
    await rig.pass(1000);
    expect(answers).toEqual([1, 'duplicate', 'duplicate', 2]);
  }));

test('a producer that comes back waits for what its namesake still has in flight (C3)', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a', DEDUPLICATING);
    const first = await named(broker);
    await send(first, 0);
    rig.bookie.pause();
    void send(first, 1);
    first.close();
    const joined = [];
    void named(broker).then((producer) => joined.push(producer));
    await rig.pass(1000);
    expect(joined).toHaveLength(0);
    rig.bookie.resume();
    await rig.pass(1000);
    expect(joined.map(({ lastSequence }) => lastSequence)).toEqual([1]);
  }));

test.each([
  ['its owner is killed', (rig, broker) => rig.replace(broker)],
  ['it has been unloaded', (rig, broker) => rig.pass(2 * IDLE_UNLOAD_MS).then(() => broker)],
])('resending the last 100 ids adds nothing after %s', (_, upset) =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a', DEDUPLICATING);
    const producer = await named(broker);
    await sendAll(producer, 0, 150);
    producer.close();
    const next = await upset(rig, broker);
    const again = await named(next);
    expect(again.lastSequence).toBe(149);
    expect(await sendAll(again, 50, 151)).toEqual([...Array(100).fill('duplicate'), 150]);
    expect(await storedTexts(rig, next)).toHaveLength(151);
  }),
);

test.each([
  ['the same owner', (_, broker) => broker],
  ['the next owner', (rig, broker) => rig.replace(broker, DEDUPLICATING)],
])('a send that reached no bookie is stored once when it is retried with %s', (_, ownerAfter) =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a', DEDUPLICATING);
    const first = await named(broker);
    await send(first, 0);
    rig.bookie.kill();
    const firstTry = publishEntry(first, { sequenceId: 1 }, Buffer.from('lost'));
    await expect(firstTry).rejects.toMatchObject({ cause: { code: 'BOOKIES_UNAVAILABLE' } });
    first.close();
    await rig.startBookie();
    const owner = await ownerAfter(rig, broker);
    await rig.pass(10_000);
    const again = await named(owner);
    expect(again.lastSequence).toBe(0);
    expect([await send(again, 1), await send(again, 1), await send(again, 2)]).toEqual([1, 'duplicate', 2]);
    expect(await storedTexts(rig, owner)).toEqual(['0', '1', '2']);
  }),
);

test('retention does not take the sequence numbers with the entries (C4)', () =>
  withCluster(async (rig) => {
    const settings = { ...DEDUPLICATING, 'retention.ms': 0, 'segment.bytes': KiB };
    const broker = await rig.startBroker('a', settings);
    const producer = await named(broker);
    for (let id = 0; id < 5; id++) await send(producer, id, KiB);
    await rig.pass(5000);
    expect(await storedTexts(rig, broker)).toEqual([]);
    expect((await named(await rig.replace(broker, settings))).lastSequence).toBe(4);
  }));

test("a message's chunks share one number, which only the last uses up", () =>
  withCluster(async (rig) => {
    const producer = await named(await rig.startBroker('a', DEDUPLICATING));
    const chunk = (chunkId) => publishChunk(producer, 'u', chunkId, 2, { sequenceId: 7 });
    expect([await chunk(0), producer.lastSequence]).toEqual([0, undefined]);
    expect([await chunk(1), await chunk(0), await chunk(1)]).toEqual([1, 'duplicate', 'duplicate']);
  }));

test('a batch counts up to its highest id, and is kept if any of it is new', () =>
  withCluster(async (rig) => {
    const producer = await named(await rig.startBroker('a', DEDUPLICATING));
    const span = (sequenceId, highestSequenceId) =>
      publishEntry(producer, { sequenceId, highestSequenceId }, Buffer.from('x'));
    expect([await span(0, 9), await span(5, 9), await span(5, 12)]).toEqual([0, 'duplicate', 1]);
    expect(await send(producer, 2n ** 62n)).toBe(2);
    expect(producer.lastSequence).toBe(2n ** 62n);
  }));

test('it can be turned on and off under a connected producer', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const producer = await named(broker);
    const twice = async (id) => [await send(producer, id), await send(producer, id)];
    expect(await twice(0)).toEqual([0, 1]);
    await configure(broker, 't', DEDUPLICATING);
    await rig.pass(100);
    expect(await twice(1)).toEqual([2, 'duplicate']);
    await configure(broker, 't', { deduplication: null });
    await rig.pass(100);
    expect(await twice(1)).toEqual([3, 4]);
  }));

test.each(['a crash', 'an unload'])('chunks that are sent again after %s are stored once', (event) =>
  withCluster(async (rig) => {
    let broker = await rig.startBroker('a', DEDUPLICATING);
    const first = await named(broker);
    for (const chunkId of [0, 1]) await publishChunk(first, 'x', chunkId, 3);
    first.close();
    if (event === 'a crash') broker = await rig.replace(broker, DEDUPLICATING);
    else await rig.pass(3 * IDLE_UNLOAD_MS);
    const again = await named(broker);
    const outcomes = await Promise.all([0, 1, 2].map((chunkId) => publishChunk(again, 'x', chunkId, 3)));
    expect(outcomes).toEqual(['duplicate', 'duplicate', 2]);
  }),
);

test('a chunked message that starts again with other bytes is stored whole', () =>
  withCluster(async (rig) => {
    const producer = await named(await rig.startBroker('a', DEDUPLICATING));
    for (const chunkId of [0, 1]) await publishChunk(producer, 'x', chunkId, 3);
    const outcomes = await Promise.all([0, 1, 2].map((chunkId) => publishChunk(producer, 'y', chunkId, 3)));
    expect(outcomes).toEqual([2, 3, 4]);
  }));
