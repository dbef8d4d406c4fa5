import { schema } from '@varve/client';
import { eventually } from '@varve/testing';
import { describe, expect, test } from 'vitest';
import { keyed, newTopic, numbered, take, texts } from '../support/messages.ts';
import { expectNothingMore, useStage } from './stage.ts';

const stage = useStage();
const backoff = { firstMs: 5, longestMs: 20 };

describe.concurrent.each(['exclusive', 'shared', 'keyShared'])('a nack on %s', (type) => {
  test('brings back that message alone, though others of its batch are still held', async () => {
    const topic = newTopic();
    await using consumer = await stage.subscribe(topic, { type, backoff });
    await stage.publish(topic, numbered(4));
    const [done, failed, ...held] = await take(consumer, 4);
    consumer.ack(done);
    consumer.nack(failed);
    const second = await consumer.receive();
    consumer.nack(second);
    const third = await consumer.receive();
    expect([second, third].map(({ data, redeliveryCount }) => `${data} ${redeliveryCount}`)).toEqual([
      '1 1',
      '1 2',
    ]);
    consumer.ack([third, ...held]);
    await consumer.close();
    await using next = await stage.subscribe(topic);
    await expectNothingMore(stage, topic, next);
  });

  test('ends in the dead-letter topic, with the properties that Java sets', async () => {
    const topic = newTopic();
    const deadLetter = { maxRedeliveries: 2, subscription: 'audit' };
    await using consumer = await stage.subscribe(topic, { type, backoff, deadLetter });
    const [id] = await stage.publish(topic, [{ value: 'poison', key: 'k', properties: { trace: '1' } }]);
    for (let attempt = 0; attempt < 3; attempt++) consumer.nack(await consumer.receive());
    await consumer.close();

    await using audit = await stage.subscribe(`${topic}-work-DLQ`, {
      subscription: 'audit',
      start: 'latest',
    });
    const [{ data, key, properties }] = await take(audit, 1);
    expect([String(data), key]).toEqual(['poison', 'k']);
    expect(properties).toEqual({
      trace: '1',
      REAL_TOPIC: topic,
      REAL_SUBSCRIPTION: 'work',
      ORIGIN_MESSAGE_ID: `${id}`,
    });
    await using next = await stage.subscribe(topic);
    await expectNothingMore(stage, topic, next);
  });
});

describe.concurrent('a retry topic', () => {
  test('counts the retries, and passes a spent message on under its own schema', async () => {
    const topic = newTopic();
    const job = schema.avro({ type: 'record', name: 'Job', fields: [{ name: 'id', type: 'int' }] });
    const policy = { type: 'shared', retryTopic: true, deadLetter: { maxRedeliveries: 2 } };
    await using consumer = await stage.subscribe(topic, { ...policy, schema: job });
    await using graveyard = await stage.subscribe(`${topic}-work-DLQ`, { schema: job });
    const [id] = await stage.publish(topic, [{ value: { id: 7 } }], { schema: job });
    const visits = [];
    while (visits.length < 3) {
      const [received] = await take(consumer, 1);
      visits.push([received.topic, received.properties.RECONSUMETIMES, received.value.id]);
      await consumer.retryLater(received, { delayMs: 10 });
    }
    const retryTopic = `${topic}-work-RETRY`;
    expect(visits).toEqual([
      [topic, undefined, 7],
      [retryTopic, '1', 7],
      [retryTopic, '2', 7],
    ]);
    const [dead] = await take(graveyard, 1);
    expect(dead.value.id).toBe(7);
    expect(dead.properties).toMatchObject({
      REAL_TOPIC: topic,
      ORIGIN_MESSAGE_ID: `${id}`,
      DELAY_TIME: '10',
    });
  });
});

describe.concurrent('consume', () => {
  test('runs keys side by side, and keeps each in order through retries', async () => {
    const topic = await stage.partitionedTopic(2);
    await using consumer = await stage.subscribe(topic, { type: 'keyShared', backoff });
    await stage.publish(topic, keyed(1000, 20));
    const controller = new AbortController();
    const done = [];
    const busy = new Set();
    let mostBusy = 0;
    let clashes = 0;
    const handler = async (message, { attempt }) => {
      if (busy.has(message.key)) clashes++;
      mostBusy = Math.max(mostBusy, busy.add(message.key).size);
      await new Promise(setImmediate);
      busy.delete(message.key);
      if (message.data.toString() % 37 === 0 && attempt < 3) throw new Error('not yet');
      if (done.push(message) === 1000) controller.abort();
    };
    await consumer.consume(handler, { concurrency: 8, signal: controller.signal });
    expect({ mostBusy, clashes }).toEqual({ mostBusy: 8, clashes: 0 });
    for (let key = 0; key < 20; key++) {
      const ofKey = texts(done.filter((message) => message.key === `k${key}`));
      expect(ofKey).toEqual(numbered(1000).filter((value) => value % 20 === key));
    }
    await expectNothingMore(stage, topic, consumer);
  });

  test('lets other keys pass a failing one, and leaves that key in order when it stops', async () => {
    const topic = newTopic();
    await using consumer = await stage.subscribe(topic, { backoff });
    await stage.publish(topic, keyed(30, 3));
    const controller = new AbortController();
    const done = [];
    const failed = new Set();
    const handler = (message) => {
      if (message.key === 'k0') throw new Error('stuck');
      done.push(message);
    };
    const onError = (error, message) => failed.add(`${error.message} ${message.data}`);
    const consuming = consumer.consume(handler, { signal: controller.signal, onError });
    await eventually(() => done.length === 20, 'the healthy keys');
    controller.abort();
    await consuming;
    expect([...failed]).toEqual(['stuck 0']);
    expect(texts(await take(consumer, 10))).toEqual(numbered(30).filter((value) => value % 3 === 0));
  });

  test('keeps a key in order when it moves to another partition', async () => {
    const topic = await stage.partitionedTopic(2);
    await using consumer = await stage.subscribe(topic, { backoff });
    const done = [];
    let hasFailed = false;
    void consumer.consume(({ data }) => {
      if (String(data) !== 'old' || done.includes('other')) return done.push(String(data));
      hasFailed = true;
      throw new Error('not yet');
    });
    await stage.publish(`${topic}-partition-0`, [{ key: 'k', value: 'old' }]);
    await eventually(() => hasFailed, 'the first attempt');
    await stage.publish(`${topic}-partition-1`, [{ key: 'k', value: 'new' }, 'other']);
    await eventually(() => done.length === 3, 'all messages');
    expect(done).toEqual(['other', 'old', 'new']);
  });

  test('does not wait out the backoff of a message that a seek has passed', async () => {
    const topic = newTopic();
    await using consumer = await stage.subscribe(topic, { backoff: { firstMs: 3_600_000 } });
    const [poison] = await stage.publish(topic, keyed(2, 1), { batching: false });
    const attempts = [];
    void consumer.consume((message) => {
      if (attempts.push(message) === 1) throw new Error('poison');
    });
    await eventually(() => attempts.length === 1, 'the first attempt');
    await consumer.seek({ after: poison });
    await eventually(() => attempts.length === 2, 'the message behind the poison');
    expect(texts(attempts)).toEqual(['0', '1']);
  });

  test('takes no more than its limit behind a failing key', async () => {
    const topic = newTopic();
    await using consumer = await stage.subscribe(topic, { backoff });
    await stage.publish(topic, [...keyed(20, 1), { value: '20', key: 'other' }]);
    const done = [];
    const handler = (message, { attempt }) => {
      if (done.length === 0 && message.key === 'k0' && attempt < 5) throw new Error('not yet');
      done.push(message);
    };
    void consumer.consume(handler, { maxWaitingMessages: 10, concurrency: 4 });
    await eventually(() => done.length === 21, 'all messages');
    expect(texts(done).slice(0, 10)).toEqual(numbered(10));
  });

  test('frees a key by moving its poison to the dead-letter topic', async () => {
    const [topic, graveyard] = [newTopic(), await stage.keptTopic()];
    const deadLetter = { maxRedeliveries: 1, topic: graveyard };
    await using consumer = await stage.subscribe(topic, { type: 'keyShared', backoff, deadLetter });
    await stage.publish(topic, keyed(3, 1));
    const attempts = [];
    void consumer.consume((message) => {
      attempts.push(message);
      if (String(message.data) === '1') throw new Error('poison');
    });
    await eventually(() => attempts.length === 4, 'the message behind the poison');
    expect(texts(attempts)).toEqual(['0', '1', '1', '2']);
    expect(texts(await stage.stored(graveyard))).toEqual(['1']);
  });
});
