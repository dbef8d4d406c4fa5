import { type Admin, type Client, connect, createAdmin, schema } from '@varve/client';
import { eventually } from '@varve/testing';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Standalone } from '../src/standalone.ts';
import { keyed, newName, numbered, readAll, sorted, take, texts } from './support/messages.ts';

// Our client against what only Varve's broker does or is set to do, so these never run against another broker.
let server: Standalone;
let admin: Admin;
let client: Client;
const open = () => connect(server.pulsarUrl, { onWarning: () => {} });
beforeAll(async () => {
  server = await Standalone.start();
  admin = createAdmin(server.httpUrl);
  client = await open();
});
afterAll(async () => {
  await client.close();
  await server.kill();
});

async function topicWith(settings = {}, name = newName()) {
  await admin.topics.create(name, { settings });
  await admin.subscriptions.create(name, 'work');
  return name;
}

async function publish(topic, messages, options = {}) {
  await using producer = await client.producer(topic, options);
  await producer.sendAll(messages.map((each) => (typeof each === 'string' ? { value: each } : each)));
}

const QUICK = { firstMs: 1, longestMs: 1 };
const subscribe = (topic, options = {}) =>
  client.consumer(topic, { subscription: 'work', type: 'shared', backoff: QUICK, ...options });
const lagOf = async (topic) => (await admin.subscriptions.get(topic, 'work')).lag;

/** The list fills as messages arrive. */
function collect(consumer) {
  const messages = [];
  const fill = async () => {
    for await (const message of consumer) messages.push(message);
  };
  void fill();
  return messages;
}

describe.concurrent('policies', () => {
  test('with an unacked limit of 1, three consumers that sometimes nack finish 5,000 messages', async () => {
    const topic = await topicWith({ 'consumer.max.unacked': 1 });
    await publish(topic, numbered(5000), { batching: false });
    const done = [];
    const finished = new AbortController();
    const work = async () => {
      await using consumer = await subscribe(topic);
      for await (const message of consumer.messages({ signal: finished.signal })) {
        if (Number(message.data) % 50 === 0 && message.redeliveryCount === 0) {
          consumer.nack(message);
          continue;
        }
        consumer.ack(message);
        if (done.push(String(message.data)) === 5000) finished.abort();
      }
    };
    await Promise.all([work(), work(), work()]);
    expect(sorted(done)).toEqual(numbered(5000));
  });

  test('a full backlog refuses producers until it is skipped', async () => {
    const topic = await topicWith({ 'backlog.bytes': '1KiB', 'backlog.bytes.policy': 'reject' });
    await publish(topic, ['x'.repeat(4096)]);
    const refusal = () =>
      publish(topic, ['more']).then(
        () => undefined,
        ({ code }) => code,
      );
    await expect.poll(refusal, { timeout: 20_000 }).toBe('QUOTA_EXCEEDED');
    await admin.subscriptions.skip(topic, 'work', { to: 'latest' });
    await expect.poll(refusal, { timeout: 20_000 }).toBeUndefined();
  });

  // A lower bound holds on any machine. If each namespace had the rate to itself, nothing would wait.
  test.each(['publish', 'dispatch'])('a tenant’s total %s rate is shared by its namespaces', async (side) => {
    const tenant = newName();
    await admin.tenants.create(tenant, { settings: { [`total.${side}.rate.messages`]: 100 } });
    // A throttled producer holds up its whole connection.
    await using own = await open();
    const started = performance.now();
    for (const namespace of ['a', 'b', 'c', 'd', 'e']) {
      await admin.namespaces.create(`${tenant}/${namespace}`);
      const topic = await topicWith({}, `${tenant}/${namespace}/t`);
      await using producer = await own.producer(topic);
      await using consumer = await own.consumer(topic, { subscription: 'work' });
      await producer.sendAll(numbered(100).map((value) => ({ value })));
      await take(consumer, 100);
    }
    expect(performance.now() - started).toBeGreaterThan(2500);
  });
});

describe('after kill -9', () => {
  const topics = {};
  let keysOfShares: Set<string>[];
  let dueAt: number;
  const large = numbered(1_000_000).join();
  const user = (...fields) => ({ schema: schema.avro({ type: 'record', name: 'User', fields }) });
  const name = { name: 'name', type: 'string' };
  const age = { name: 'age', type: 'int', default: -1 };

  beforeAll(async () => {
    topics.counted = await topicWith();
    await admin.subscriptions.setDeadLetterPolicy(topics.counted, 'work', { maxDeliveries: 3 });
    await publish(topics.counted, ['poison']);
    const failing = await subscribe(topics.counted);
    failing.nack(await failing.receive());
    await failing.receive();

    topics.mixed = await topicWith();
    const sharers = [
      await subscribe(topics.mixed, { type: 'keyShared', keyRanges: [[0, 32767]] }),
      await subscribe(topics.mixed, { type: 'keyShared', keyRanges: [[32768, 65535]] }),
    ];
    await publish(topics.mixed, keyed(100, 20), { compression: 'zstd' });
    const shares = sharers.map(collect);
    await eventually(() => shares.flat().length === 100, 'the mixed batch');
    keysOfShares = shares.map((share) => new Set(share.map(({ key }) => key)));
    for (const [index, sharer] of sharers.entries()) {
      sharer.ack(shares[index].filter(({ data }) => Number(data) >= 10));
      await sharer.flush();
    }

    topics.truncated = await topicWith();
    await publish(topics.truncated, numbered(10));
    await admin.topics.truncate(topics.truncated, 4);
    await admin.topics.terminate(topics.truncated);

    topics.chunked = await topicWith();
    await publish(topics.chunked, [large, 'behind'], { chunking: true });
    await (await subscribe(topics.chunked)).receive();

    topics.typed = await topicWith();
    await publish(topics.typed, [{ value: { name: 'Ada' } }], user(name));
    await publish(topics.typed, [{ value: { name: 'Bo', age: 9 } }], user(age, name));

    for (const by of ['id', 'time']) {
      topics[by] = await topicWith();
      await publish(topics[by], numbered(6), { batching: false });
      const earlier = Date.now();
      await eventually(() => Date.now() > earlier, 'the clock to tick');
      await publish(topics[by], numbered(4, 6), { batching: false });
      const seeker = await subscribe(topics[by], { type: 'exclusive' });
      const messages = await take(seeker, 10);
      seeker.ack(messages);
      await seeker.flush();
      await seeker.seek(by === 'id' ? messages[6].id : new Date(earlier + 1));
    }

    topics.timed = await topicWith();
    dueAt = Date.now() + 2000;
    await publish(topics.timed, [{ value: 'late', deliverAfterMs: 2000 }, 'early']);
    topics.expiring = await topicWith({ 'message.ttl.ms': '2s' });
    await publish(topics.expiring, numbered(10));

    await server.kill();
    await client.close();
    await server.restart();
    client = await open();
  });

  test('a delayed message still waits for its time', async () => {
    await using consumer = await subscribe(topics.timed);
    expect(texts(await take(consumer, 2)).sort()).toEqual(['early', 'late']);
    expect(Date.now()).toBeGreaterThanOrEqual(dueAt);
  });

  test('a delivery count goes on, to the dead-letter topic and back', async () => {
    await using consumer = await subscribe(topics.counted);
    for (const redeliveryCount of [1, 2]) {
      const message = await consumer.receive();
      expect(message.redeliveryCount).toBe(redeliveryCount);
      consumer.nack(message);
    }
    await expect.poll(() => lagOf(topics.counted), { timeout: 20_000 }).toBe(0);
    expect(await admin.subscriptions.redrive(topics.counted, 'work')).toBe(1);
    const [again] = await take(consumer, 1);
    expect([String(again.data), again.redeliveryCount]).toEqual(['poison', 0]);
  });

  test('the acks of a mixed batch stand, whose keys were kept apart', async () => {
    const [first, second] = keysOfShares;
    expect([first.size > 0, second.size > 0, first.size + second.size]).toEqual([true, true, 20]);
    await using consumer = await subscribe(topics.mixed, { type: 'keyShared' });
    expect(sorted(texts(await take(consumer, 10)))).toEqual(numbered(10));
    expect(await lagOf(topics.mixed)).toBe(10);
  });

  test('a chunked message that was not acknowledged comes again, whole', async () => {
    await using consumer = await subscribe(topics.chunked);
    const messages = await take(consumer, 2);
    expect(texts(messages).map((text) => text === large || text.slice(0, 10))).toEqual([true, 'behind']);
    expect(await lagOf(topics.chunked)).toBeGreaterThan(2);
    consumer.ack(messages);
    await consumer.flush();
    expect(await lagOf(topics.chunked)).toBe(0);
  });

  test('schemas still refuse what does not fit, and decode what they wrote', async () => {
    const incompatible = client.producer(topics.typed, user({ name: 'name', type: 'long' }));
    await expect(incompatible).rejects.toMatchObject({ code: 'INCOMPATIBLE_SCHEMA' });
    await using reader = await client.reader(topics.typed, user(age, name));
    expect((await readAll(reader)).map(({ value }) => ({ ...value }))).toEqual([
      { name: 'Ada', age: -1 },
      { name: 'Bo', age: 9 },
    ]);
  });

  test.each(['id', 'time'])('a seek by %s stands', async (by) => {
    await using consumer = await subscribe(topics[by], { type: 'exclusive' });
    expect(texts(await take(consumer, 4))).toEqual(numbered(4, 6));
  });

  test('a topic stays truncated and terminated', async () => {
    await using reader = await client.reader(topics.truncated);
    expect(texts(await readAll(reader))).toEqual(numbered(6, 4));
    await expect(client.producer(topics.truncated)).rejects.toMatchObject({ code: 'TOPIC_TERMINATED' });
  });

  test('a time to live empties a backlog', () =>
    expect.poll(() => lagOf(topics.expiring), { timeout: 20_000 }).toBe(0));
});
