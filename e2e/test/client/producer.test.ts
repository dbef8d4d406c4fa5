import { randomBytes } from 'node:crypto';
import { SendError } from '@varve/client';
import { eventually } from '@varve/testing';
import { describe, expect, test } from 'vitest';
import { newName, newTopic, numbered, sorted, take, texts } from '../support/messages.ts';
import { isForeignBroker, useStage } from './stage.ts';

const stage = useStage();
const entriesOf = (ids) => new Set(ids.map(({ ledgerId, entryId }) => `${ledgerId}:${entryId}`)).size;

describe.concurrent('sending', () => {
  test.each([{}, false])('every field arrives, with batching %o', async (batching) => {
    const topic = await stage.keptTopic();
    const eventTime = new Date(1_700_000_000_000);
    const properties = JSON.parse('{ "città": "Zürich", "__proto__": "kept" }');
    const key = Buffer.from([0, 255, 7]);
    const ids = await stage.publish(
      topic,
      [
        { value: 'plain' },
        { value: 'full', key: 'clé', orderingKey: 'lane', properties, eventTime },
        { value: new Uint8Array([1, 2]), key },
        { value: null, key: 'gone' },
        { value: '' },
      ],
      { batching, name: 'sender' },
    );
    const messages = await stage.stored(topic);
    expect(messages.map(({ id }) => String(id))).toEqual(ids.map(String));
    expect(messages.map(({ sequenceId }) => sequenceId)).toEqual([0, 1, 2, 3, 4]);
    const [plain, full, binary, tombstone, empty] = messages;
    expect([plain.key, plain.eventTime, plain.properties, plain.topic]).toEqual([
      undefined,
      undefined,
      {},
      topic,
    ]);
    expect([full.key, String(full.orderingKey), full.eventTime]).toEqual(['clé', 'lane', eventTime]);
    expect(Object.entries(full.properties)).toEqual(Object.entries(properties));
    expect([binary.keyBytes, binary.value, binary.producerName]).toEqual([
      key,
      Buffer.from([1, 2]),
      'sender',
    ]);
    expect([tombstone.isTombstone, empty.isTombstone, empty.value.length]).toEqual([true, false, 0]);
  });

  test('batches close by count, by size and on a flush', async () => {
    const topic = newTopic();
    expect(entriesOf(await stage.publish(topic, numbered(100), { batching: { maxMessages: 10 } }))).toBe(10);
    const large = Array(10).fill('x'.repeat(1000));
    expect(entriesOf(await stage.publish(topic, large, { batching: { maxBytes: 2500 } }))).toBe(5);

    await using producer = await stage.client.producer(topic, { batching: { maxDelayMs: 3_600_000 } });
    const first = producer.send('a');
    await stage.publish(topic, ['meanwhile']);
    const second = producer.send('b');
    await producer.flush();
    expect(entriesOf(await Promise.all([first, second]))).toBe(1);
  });

  test('batching by key gives each key its own batches, and rising sequence ids', async () => {
    const topic = await stage.keptTopic();
    const messages = numbered(9).map((value) => ({ value, key: `k${value % 3}` }));
    expect(entriesOf(await stage.publish(topic, messages, { batching: { byKey: true } }))).toBe(3);
    const stored = await stage.stored(topic);
    expect(texts(stored).join('')).toBe('036147258');
    expect(stored.map(({ sequenceId }) => String(sequenceId))).toEqual(numbered(9));
  });

  test('sendAll draws from its source only while there is room', async () => {
    const topic = await stage.keptTopic();
    await using producer = await stage.client.producer(topic, { maxPendingBytes: 20_000 });
    let furthestAhead = 0;
    function* source() {
      for (const value of numbered(3000)) {
        furthestAhead = Math.max(furthestAhead, value - producer.lastSequenceId);
        yield { value };
      }
    }
    expect(await producer.sendAll(source())).toBe(3000);
    expect(furthestAhead).toBeLessThan(100);
    expect(await producer.sendAll(ReadableStream.from([{ value: '3000' }]))).toBe(1);
    expect(texts(await stage.stored(topic))).toEqual(numbered(3001));
  });

  test('a full queue refuses a send, and ready() waits for room', async () => {
    await using producer = await stage.client.producer(newTopic(), { maxPendingBytes: 1000 });
    const first = producer.send(Buffer.alloc(2000));
    await expect(producer.send('more')).rejects.toMatchObject({ code: 'QUEUE_FULL', outcome: 'not-written' });
    await producer.ready();
    await Promise.all([first, producer.send('more')]);
  });

  test('an aborted send that was not written yet never is', async () => {
    const topic = await stage.keptTopic();
    await using producer = await stage.client.producer(topic);
    const controller = new AbortController();
    const sends = [producer.send('a'), producer.send('b', { signal: controller.signal }), producer.send('c')];
    controller.abort();
    await expect(sends[1]).rejects.toMatchObject({ code: 'ABORTED', outcome: 'not-written' });
    await producer.flush();
    expect(texts(await stage.stored(topic))).toEqual(['a', 'c']);
  });

  test('a message over the limit fails alone, and is chunked on request', async () => {
    const topic = await stage.keptTopic();
    const large = randomBytes(11_000_000);
    await using producer = await stage.client.producer(topic);
    const [before, refused, after] = await Promise.allSettled(
      ['before', large, 'after'].map((v) => producer.send(v)),
    );
    expect([before.status, after.status]).toEqual(['fulfilled', 'fulfilled']);
    expect(refused.reason).toBeInstanceOf(SendError);
    expect(refused.reason).toMatchObject({ code: 'MESSAGE_TOO_LARGE', outcome: 'not-written' });

    const [id] = await stage.publish(topic, [{ value: large, key: 'big' }], {
      chunking: true,
      compression: 'lz4',
    });
    const [chunked, ...others] = await stage.stored(topic, { start: id });
    expect([String(chunked.id), chunked.key, others]).toEqual([String(id), 'big', []]);
    expect(chunked.value.equals(large)).toBe(true);
  });

  test('a delayed message lets later ones pass, and comes no sooner than asked', async () => {
    const topic = newTopic();
    await using consumer = await stage.subscribe(topic, { type: 'shared' });
    const dueAt = Date.now() + 2500;
    await stage.publish(topic, [{ value: 'later', deliverAfterMs: 2500 }, { value: 'now' }]);
    expect(texts(await take(consumer, 2))).toEqual(['now', 'later']);
    // Apache Pulsar may be early by a tick of its timer.
    expect(Date.now()).toBeGreaterThanOrEqual(isForeignBroker ? dueAt - 1000 : dueAt);
  });

  test('closing flushes, and refuses later sends', async () => {
    const producer = await stage.client.producer(newTopic(), { batching: { maxDelayMs: 3_600_000 } });
    const sent = producer.send('last');
    await producer.close();
    expect((await sent).entryId).toBeGreaterThanOrEqual(0);
    await expect(producer.send('late')).rejects.toMatchObject({ code: 'CLOSED', outcome: 'not-written' });
  });

  test('a non-persistent topic reaches the consumers that are there', async () => {
    const topic = `non-persistent://public/default/${newName()}`;
    await using consumer = await stage.subscribe(topic);
    await stage.publish(topic, numbered(3));
    const messages = await take(consumer, 3);
    consumer.ack(messages);
    await consumer.flush();
    expect(texts(messages)).toEqual(numbered(3));
  });
});

describe.concurrent('partitions', () => {
  test('keys keep to one partition, and messages with none spread by the batch', async () => {
    const topic = await stage.partitionedTopic(4);
    const keyed = await stage.publish(
      topic,
      [...'abcdabcd'].map((key) => ({ key, value: key })),
    );
    expect(keyed.map(({ partition }) => partition)).toEqual([1, 2, 3, 0, 1, 2, 3, 0]);
    const loose = await stage.publish(topic, numbered(40), { batching: { maxMessages: 10 } });
    expect([entriesOf(loose.slice(0, 10)), new Set(loose.map(({ partition }) => partition)).size]).toEqual([
      1, 4,
    ]);
    const routed = await stage.publish(topic, numbered(4), {
      routing: ({ value }, count) => count - 1 - value,
    });
    expect(routed.map(({ partition }) => partition)).toEqual([3, 2, 1, 0]);
  });

  test('producers, consumers and readers follow a topic as it grows', async () => {
    const topic = await stage.partitionedTopic(1);
    await using consumer = await stage.subscribe(topic, { start: 'latest' });
    await using reader = await stage.client.reader(topic, { start: 'latest' });
    await using producer = await stage.client.producer(topic, { routing: (_, count) => count - 1 });
    await stage.onTopic('POST', topic, 'partitions', 3);
    let sent = 0;
    await eventually(async () => (await producer.send(String(sent++))).partition === 2, 'the new partition');
    expect(sorted(texts(await take(consumer, sent)))).toEqual(numbered(sent));
    expect(sorted(texts(await take(reader, sent)))).toEqual(numbered(sent));
    expect(await stage.client.partitions(topic)).toHaveLength(3);
  });
});

describe.concurrent('names and access', () => {
  test('a named producer goes on from its last sequence id, and its repeats are dropped', async () => {
    const topic = await stage.keptTopic(await stage.deduplicatedTopic());
    const withIds = (values) => values.map((value) => ({ value, sequenceId: Number(value) }));
    await stage.publish(topic, withIds(numbered(10)), { name: 'importer' });
    await stage.publish(topic, withIds(numbered(10, 5)), { name: 'importer' });
    await using producer = await stage.client.producer(topic, { name: 'importer' });
    expect(producer.lastSequenceId).toBe(14);
    await producer.send('15');
    expect(texts(await stage.stored(topic))).toEqual(numbered(16));
  });

  test("received messages are passed on whole, but for their producers' sequence ids", async () => {
    const [source, copy] = [await stage.keptTopic(), await stage.keptTopic(await stage.deduplicatedTopic())];
    await stage.publish(source, [{ key: Buffer.from([0xff]), value: 'a', properties: { a: 'b' } }]);
    await stage.publish(source, [{ key: 'gone', value: null }]);
    const originals = await stage.stored(source);
    await using producer = await stage.client.producer(copy);
    await producer.sendAll(originals);
    await producer.send(originals[0].value, originals[0]);
    const contents = ({ data, keyBytes, properties, isTombstone }) => [
      data,
      keyBytes,
      properties,
      isTombstone,
    ];
    expect((await stage.stored(copy)).map(contents)).toEqual([...originals, originals[0]].map(contents));
  });

  test('a name, and exclusive access, have one holder', async () => {
    const topic = newTopic();
    await using _holder = await stage.client.producer(topic, { name: 'one' });
    await expect(stage.client.producer(topic, { name: 'one' })).rejects.toMatchObject({
      code: 'PRODUCER_BUSY',
    });
    const exclusive = stage.client.producer(topic, { access: 'exclusive' });
    await expect(exclusive).rejects.toMatchObject({ code: 'PRODUCER_FENCED' });
  });

  test('a waiting producer takes over when the holder leaves, unless it has given up', async () => {
    const topic = await stage.keptTopic();
    const holder = await stage.client.producer(topic, { access: 'exclusive' });
    const impatient = stage.client.producer(topic, {
      access: 'waitForExclusive',
      signal: AbortSignal.timeout(300),
    });
    const heir = stage.client.producer(topic, { access: 'waitForExclusive' }).then(async (producer) => {
      await producer.send('heir');
      await producer.close();
    });
    await expect(impatient).rejects.toMatchObject({ name: 'TimeoutError' });
    await holder.send('holder');
    await holder.close();
    await heir;
    expect(texts(await stage.stored(topic))).toEqual(['holder', 'heir']);
  });

  test('a fenced producer fails for good', async () => {
    const topic = newTopic();
    await using other = await stage.connect();
    const old = await other.producer(topic, { access: 'exclusive' });
    await using usurper = await stage.client.producer(topic, { access: 'exclusiveWithFencing' });
    await usurper.send('mine');
    await expect(old.send('stale')).rejects.toMatchObject({ code: 'PRODUCER_FENCED' });
    await expect(old.send('again')).rejects.toMatchObject({
      code: 'PRODUCER_FENCED',
      outcome: 'not-written',
    });
  });
});
