import { KiB } from '@varve/runtime';
import { expect, test } from 'vitest';
import { parseTopicName } from '../../src/catalog/names.ts';
import { LATEST } from '../../src/subscriptions/position.ts';
import { ownerOf, produce, publish, subscribe, textsOf, withCluster } from './cluster-rig.ts';

const SMALL_SEGMENTS = { 'segment.bytes': KiB };
const startReadOnly = (rig) => rig.startBroker('reader', {}, { readOnly: true });
const numbers = (from, to) => Array.from({ length: to - from }, (_, index) => `${from + index}`.padEnd(200));

async function read(broker, options = {}) {
  const reader = await subscribe(broker, 't', 'exclusive', { durable: false, ...options });
  reader.grant(10_000);
  return reader;
}

async function publishAll(broker, texts) {
  const producer = await produce(broker, 't');
  for (const text of texts) await publish(producer, text);
}

test('it serves history and tail, across rollovers, a hand-over and a crash of the owner, and owns nothing', () =>
  withCluster(async (rig) => {
    const readOnly = await startReadOnly(rig);
    const a = await rig.startBroker('a', SMALL_SEGMENTS);
    await publishAll(a, numbers(0, 200));
    const reader = await read(readOnly);
    const b = await rig.startBroker('b', SMALL_SEGMENTS);
    await publishAll(a, numbers(200, 220));
    await rig.pass(1000);
    expect(textsOf(reader)).toEqual(numbers(0, 220));

    await a.stop();
    await publishAll(b, numbers(220, 240));
    b.process.kill();
    await publishAll(await rig.startBroker('c', SMALL_SEGMENTS), numbers(240, 260));
    await rig.pass(1000);
    expect(textsOf(reader)).toEqual(numbers(0, 260));
    expect([await ownerOf(readOnly, 't'), await rig.bundleCounts()]).toEqual(['reader', { c: 1 }]);
  }));

test('it tails an open ledger while the metadata store is away', () =>
  withCluster(async (rig) => {
    const producer = await produce(await rig.startBroker('a'), 't');
    await publish(producer, 'before');
    const reader = await read(await startReadOnly(rig));
    rig.metadata.setAvailable(false);
    await rig.pass(30_000);
    await publish(producer, 'during');
    await rig.pass(1000);
    expect(textsOf(reader)).toEqual(['before', 'during']);
  }));

test('a reader starts at the latest message, or at one that has only just been confirmed', () =>
  withCluster(async (rig) => {
    const [a, readOnly] = [await rig.startBroker('a'), await startReadOnly(rig)];
    await publishAll(a, numbers(0, 10));
    const exact = await read(readOnly, { start: () => ({ offset: 9 }) });
    await rig.pass(1000);
    const latest = await read(readOnly, { subscription: 'latest', start: () => LATEST });
    await publishAll(a, numbers(10, 12));
    await rig.pass(1000);
    expect([textsOf(exact), textsOf(latest)]).toEqual([numbers(9, 12), numbers(10, 12)]);
  }));

test('while it is behind, a start past its known end is to be tried again, and is not moved to that end (C5)', () =>
  withCluster(async (rig) => {
    const [a, readOnly] = [await rig.startBroker('a'), await startReadOnly(rig)];
    await publishAll(a, numbers(0, 5));
    await read(readOnly);
    rig.sim.network.partition('bookie', 'reader');
    await publishAll(a, numbers(5, 10));
    const late = { subscription: 'late', start: () => ({ offset: 8 }) };
    await expect(read(readOnly, late)).rejects.toMatchObject({ code: 'NOT_HERE' });

    rig.sim.network.heal();
    const reader = await read(readOnly, late);
    await rig.pass(1000);
    expect(textsOf(reader)).toEqual(numbers(8, 10));
  }));

test('a reader that retention has passed goes on from the oldest kept message', () =>
  withCluster(async (rig) => {
    const a = await rig.startBroker('a', { ...SMALL_SEGMENTS, 'retention.ms': 60_000 });
    await publishAll(a, numbers(0, 20));
    const reader = await subscribe(await startReadOnly(rig), 't', 'exclusive', { durable: false });
    await rig.pass(120_000);
    await publishAll(a, numbers(20, 22));
    reader.grant(100);
    await rig.pass(1000);
    expect(textsOf(reader)).toEqual(numbers(20, 22));
  }));

test('it refuses whatever would change something, and says why', () =>
  withCluster(async (rig) => {
    await produce(await rig.startBroker('a'), 't');
    const readOnly = await startReadOnly(rig);
    await expect(produce(readOnly, 't')).rejects.toThrow(/read-only broker .* cannot take producers/);
    await expect(subscribe(readOnly, 't', 'shared')).rejects.toThrow(/cannot keep durable subscriptions/);
    await expect(readOnly.createTopic(parseTopicName('u'), 0)).rejects.toThrow(/cannot create topics/);
    await expect(readOnly.unloader.unloadTopic(parseTopicName('t'))).rejects.toThrow(/cannot move topics/);
    await expect(subscribe(readOnly, 'u', 'exclusive', { durable: false })).rejects.toThrow(/does not exist/);
  }));

test('it shows a topic by asking its owner, has one found for a topic that has none, and changes nothing', () =>
  withCluster(async (rig) => {
    const readOnly = await startReadOnly(rig);
    const a = await rig.startBroker('a');
    await publishAll(a, ['one', 'two']);
    await a.admin.topics.create(parseTopicName('untouched'), 2);
    const endsOf = async (topic) =>
      (await readOnly.inspector.topics.offsets(parseTopicName(topic))).map(({ endOffset }) => endOffset);
    expect([await endsOf('t'), await endsOf('untouched')]).toEqual([[2], [0, 0]]);

    await rig.startBroker('b');
    a.process.kill();
    expect(await endsOf('t')).toEqual([2]);
    expect(Object.keys(await rig.bundleCounts())).toEqual(['b']);
    expect(() => readOnly.admin).toThrow('read-only broker');
  }));
