import { randomBytes } from 'node:crypto';
import { eventually } from '@varve/testing';
import { describe, expect, test } from 'vitest';
import { keyed, newName, newTopic, numbered, sorted, take, texts } from '../support/messages.ts';
import { expectNothingMore, useStage } from './stage.ts';

const stage = useStage();
const UNBATCHED = { batching: false };

/** Gathers and acknowledges all that a consumer gets, until it is closed. */
function collect(consumer) {
  const messages = [];
  void consumer.consume((message) => messages.push(message));
  return messages;
}

describe.concurrent('receiving', () => {
  test('iteration goes on past the prefetch, and ends on an abort or a close', async () => {
    const topic = newTopic();
    const consumer = await stage.subscribe(topic, { prefetch: 1 });
    await stage.publish(topic, numbered(50), { batching: { maxMessages: 7 } });
    const controller = new AbortController();
    const seen = [];
    for await (const message of consumer.messages(controller))
      if (seen.push(message) === 20) controller.abort();
    for await (const message of consumer) if (seen.push(message) === 50) await consumer.close();
    expect(texts(seen)).toEqual(numbered(50));
    await expect(consumer.receive()).rejects.toMatchObject({ code: 'CLOSED' });
  });

  test('a batch waits to fill, and an aborted one loses nothing', async () => {
    const topic = newTopic();
    await using consumer = await stage.subscribe(topic, { prefetch: 4 });
    expect(await consumer.receiveBatch({ maxWaitMs: 10 })).toEqual([]);
    await stage.publish(topic, numbered(20), UNBATCHED);
    const aborted = consumer.receiveBatch({ maxWaitMs: 60_000, signal: AbortSignal.timeout(200) });
    await expect(aborted).rejects.toMatchObject({ name: 'TimeoutError' });
    expect(texts(await consumer.receiveBatch({ maxMessages: 20, maxWaitMs: 60_000 }))).toEqual(numbered(20));
  });

  test('one consumer takes several topics, with and without partitions', async () => {
    const topics = [newTopic(), await stage.partitionedTopic(3)];
    await using consumer = await stage.subscribe(topics);
    await stage.publish(topics[0], numbered(5));
    await stage.publish(topics[1], numbered(9, 5), UNBATCHED);
    expect(sorted(texts(await take(consumer, 14)))).toEqual(numbered(14));
    expect((await consumer.lastMessageIds()).size).toBe(4);
  });

  test('a pattern finds the topics that are there, and reads later ones from their start', async () => {
    const stem = newName();
    await stage.publish(await stage.keptTopic(`${stem}-old`), ['too early']);
    await using consumer = await stage.subscribe(
      { pattern: new RegExp(`^${stem}-(old|new)$`, 'g') },
      { start: 'latest' },
    );
    await stage.publish(`${stem}-other`, ['unmatched']);
    await stage.publish(`${stem}-old`, ['0']);
    await stage.publish(
      await stage.partitionedTopic(2, `persistent://public/default/${stem}-new`),
      ['1', '2'],
      UNBATCHED,
    );
    expect(sorted(texts(await take(consumer, 3)))).toEqual(numbered(3));
    await expectNothingMore(stage, `${stem}-old`, consumer);
  });

  test('a terminated topic ends iteration, and refuses producers', async () => {
    const topic = newTopic();
    await using consumer = await stage.subscribe(topic);
    await using producer = await stage.client.producer(topic);
    await producer.sendAll(numbered(5).map((value) => ({ value })));
    await stage.onTopic('POST', topic, 'terminate');
    await expect(producer.send('late')).rejects.toMatchObject({ code: 'TOPIC_TERMINATED' });

    await using reader = await stage.client.reader(topic);
    const seen = [];
    for await (const message of reader) seen.push(message);
    await consumer.consume((message) => seen.push(message));
    expect(texts(seen)).toEqual([...numbered(5), ...numbered(5)]);
    await expect(consumer.receive()).rejects.toMatchObject({ code: 'END_OF_TOPIC' });
  });

  test('a seek back from the end of a terminated topic has it read again', async () => {
    const topic = await stage.keptTopic();
    await using consumer = await stage.subscribe(topic);
    await stage.publish(topic, numbered(2));
    await stage.onTopic('POST', topic, 'terminate');
    const seen = [];
    await consumer.consume((message) => seen.push(message));
    await consumer.seek('earliest');
    await consumer.consume((message) => seen.push(message));
    expect(texts(seen)).toEqual(['0', '1', '0', '1']);
  });

  test('a batch that is filling drops what a seek takes back', async () => {
    const topic = newTopic();
    await using consumer = await stage.subscribe(topic);
    await stage.publish(topic, numbered(3));
    await consumer.receive();
    const filling = consumer.receiveBatch({ maxMessages: 3, maxWaitMs: 60_000 });
    await consumer.seek('earliest');
    expect(texts(await filling)).toEqual(numbered(3));
  });

  test('a partition that is newer than the last discovery is not overlooked', async () => {
    const topic = await stage.partitionedTopic(1);
    await using client = await stage.connect({ discoveryMs: 3_600_000 });
    const table = await client.table(topic);
    const [reader, seeker] = [await client.reader(topic), await client.reader(topic)];
    const consumer = await client.consumer(topic, { subscription: 'work' });
    await stage.onTopic('POST', topic, 'partitions', 2);
    await stage.publish(`${topic}-partition-1`, [{ key: 'k', value: 'new' }]);

    await table.refresh();
    expect(table.size).toBe(1);
    expect(await reader.hasMessageAvailable()).toBe(true);
    await seeker.seek('latest');
    expect(await seeker.hasMessageAvailable()).toBe(false);
    await stage.onTopic('POST', topic, 'terminate/partitions');
    const seen = [];
    await consumer.consume((message) => seen.push(message));
    expect(texts(seen)).toEqual(['new']);
  });

  test('chunks of two producers are put together, redelivered together and acknowledged together', async () => {
    const topic = newTopic();
    const values = [randomBytes(6_000_000), randomBytes(6_000_000)];
    const consumer = await stage.subscribe(topic, { type: 'shared', prefetch: 1 });
    await Promise.all(values.map((value) => stage.publish(topic, [value], { chunking: true })));
    const [first, second] = await take(consumer, 2);
    consumer.ack(first);
    consumer.nack(second, { delayMs: 0 });
    const again = await consumer.receive();
    expect(values.map((value) => [first, again].some(({ data }) => data.equals(value)))).toEqual([
      true,
      true,
    ]);
    consumer.ack(again);
    await consumer.close();
    await using next = await stage.subscribe(topic);
    await expectNothingMore(stage, topic, next);
  });

  test('a message over maxMessageBytes is reported, and blocks nothing', async () => {
    const topic = await stage.keptTopic();
    await stage.publish(topic, [Buffer.alloc(100_000), 'small'], { compression: 'zstd', ...UNBATCHED });
    const [large, small] = await stage.stored(topic, { maxMessageBytes: 1000 });
    expect(() => large.value).toThrow(expect.objectContaining({ code: 'MESSAGE_TOO_LARGE' }));
    expect(String(small.value)).toBe('small');
  });
});

describe.concurrent('acknowledging', () => {
  test('what was not acknowledged comes again, down to one message of a batch', async () => {
    const topic = newTopic();
    const first = await stage.subscribe(topic, { ackDelayMs: 3_600_000 });
    await stage.publish(topic, numbered(200), { batching: { maxMessages: 100 } });
    first.ack((await take(first, 200)).filter((_, index) => ![3, 70, 99].includes(index)));
    await first.flush();
    await first.close();
    await using second = await stage.subscribe(topic);
    expect(texts(await take(second, 3))).toEqual(['3', '70', '99']);
    await expectNothingMore(stage, topic, second);
  });

  test('a cumulative ack covers all before it, and closing sends it', async () => {
    const topic = newTopic();
    const first = await stage.subscribe(topic, { ackDelayMs: 3_600_000 });
    await stage.publish(topic, numbered(30), { batching: { maxMessages: 10 } });
    first.ackThrough((await take(first, 30))[24]);
    await first.close();
    await using second = await stage.subscribe(topic);
    expect(texts(await take(second, 5))).toEqual(numbered(5, 25));
  });

  test('unsubscribing forgets the place', async () => {
    const topic = newTopic();
    const first = await stage.subscribe(topic);
    await stage.publish(topic, ['unread']);
    await first.unsubscribe();
    await using second = await stage.subscribe(topic, { start: 'latest' });
    await expectNothingMore(stage, topic, second);
  });

  test('a seek goes to an id within a batch, to just after it, to a time, and to either end', async () => {
    const topic = await stage.keptTopic();
    await using consumer = await stage.subscribe(topic);
    const ids = await stage.publish(topic, numbered(10), { batching: { maxMessages: 5 } });
    const earlier = await take(consumer, 10);
    const time = await eventually(
      () => Date.now() > earlier[9].publishTime && new Date(),
      'the clock to move',
    );
    await stage.publish(topic, ['10']);
    const from = async (position, count) => {
      await consumer.seek(position);
      return texts(await take(consumer, count));
    };
    expect(await from(ids[7], 4)).toEqual(numbered(4, 7));
    expect(await from({ after: ids[4] }, 6)).toEqual(numbered(6, 5));
    expect(await from(time, 1)).toEqual(['10']);
    expect(await from('earliest', 11)).toEqual(numbered(11));
    consumer.ack(earlier);
    await expect(consumer.flush()).rejects.toMatchObject({ code: 'ACK_LOST' });
    await consumer.seek('latest');
    await expectNothingMore(stage, topic, consumer);
  });
});

describe.concurrent('subscription types', () => {
  test('exclusive refuses a second consumer', async () => {
    const topic = newTopic();
    await using _first = await stage.subscribe(topic);
    await expect(stage.subscribe(topic)).rejects.toMatchObject({ code: 'CONSUMER_BUSY' });
  });

  test('failover hands what is unacknowledged to the standby', async () => {
    const topic = await stage.partitionedTopic(1);
    const changes = [];
    const active = await stage.subscribe(topic, { type: 'failover', name: 'a' });
    const onActiveChange = (isActive) => changes.push(isActive);
    await using standby = await stage.subscribe(topic, { type: 'failover', name: 'b', onActiveChange });
    await stage.publish(topic, numbered(6), UNBATCHED);
    active.ack((await take(active, 6)).slice(0, 4));
    await active.close();
    expect(texts(await take(standby, 2))).toEqual(['4', '5']);
    expect([changes[0], changes.at(-1)]).toEqual([false, true]);
  });

  test('shared spreads messages over the consumers of the best priority', async () => {
    const topic = newTopic();
    await using client = await stage.connect();
    const open = (priority) =>
      client.consumer(topic, { subscription: 'work', type: 'shared', priority, prefetch: 40 });
    const consumers = await Promise.all([0, 0, 1].map(open));
    await consumers[0].lastMessageIds();
    const [a, b, spare] = consumers.map(collect);
    await using producer = await client.producer(topic);
    for (const value of numbered(30)) await producer.send(value);
    await eventually(() => a.length + b.length + spare.length === 30, 'all messages');
    expect([a.length > 0, b.length > 0, spare]).toEqual([true, true, []]);
  });

  test('keyShared gives each key to one consumer, in order', async () => {
    const topic = newTopic();
    await using one = await stage.subscribe(topic, { type: 'keyShared' });
    await using two = await stage.subscribe(topic, { type: 'keyShared' });
    const [a, b] = [one, two].map(collect);
    await stage.publish(topic, keyed(400, 40), { batching: { byKey: true, maxMessages: 3 } });
    await eventually(() => a.length + b.length === 400, 'all messages');
    const keysOf = (messages) => new Set(messages.map(({ key }) => key));
    expect([keysOf(a).size + keysOf(b).size, a.length > 0, b.length > 0]).toEqual([40, true, true]);
    const ofOneKey = texts([...a, ...b].filter(({ key }) => key === 'k7'));
    expect(ofOneKey).toEqual(sorted(ofOneKey));
  });

  test('sticky ranges choose the keys, and may not overlap', async () => {
    const topic = newTopic();
    const claim = (range) => stage.subscribe(topic, { type: 'keyShared', keyRanges: [range] });
    // Murmur3 puts "hello" at 0xfa47.
    await using exact = await claim([0xfa47, 0xfa47]);
    await using below = await claim([0, 0xfa46]);
    await expect(claim([100, 200])).rejects.toMatchObject({ code: 'CONSUMER_BUSY' });
    await stage.publish(
      topic,
      ['a', 'hello'].map((key) => ({ key, value: key })),
      UNBATCHED,
    );
    expect(texts([await exact.receive(), await below.receive()])).toEqual(['hello', 'a']);
  });
});
