import { deferred } from '@varve/runtime';
import { expect, test } from 'vitest';
import { parseTopicName } from '../../src/catalog/names.ts';
import { EARLIEST } from '../../src/subscriptions/position.ts';
import {
  acknowledge,
  consume,
  produce,
  publish,
  publishBatch,
  publishChunk,
  publishMany,
  statsOf,
  subscribe,
  textsOf,
  withCluster,
} from './cluster-rig.ts';

const TOPIC = parseTopicName('t');
const nack = (consumer, offset) => consumer.subscription.redeliver(consumer, [offset]);
const propertiesOf = ({ metadata }) =>
  Object.fromEntries(metadata.properties.map(({ key, value }) => [key, value]));

async function withPolicy(rig, maxDeliveries) {
  const broker = await rig.startBroker('a');
  const producer = await produce(broker, 't');
  await broker.admin.deadLetters.setPolicy(TOPIC, 's', maxDeliveries);
  return { broker, producer };
}

async function deadLettersAt(rig, broker) {
  const reader = await consume(broker, 't-s-DLQ', 'exclusive', { subscription: 'reader', durable: false });
  await rig.pass(500);
  reader.close();
  return reader.client.inbox;
}

/** It acknowledges everything but the poison, which it asks for again. */
function fussyConsumer(broker, type, poison = 'poison') {
  const onMessage = ({ text, offset, apart }, consumer) =>
    queueMicrotask(() => (text === poison ? nack(consumer, offset) : acknowledge(consumer, offset, apart)));
  return consume(broker, 't', type, { onMessage });
}

test('a redelivery count that a consumer has seen survives the owner', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    await publish(await produce(broker, 't'), 'x');
    await new Promise((seen) => {
      const onMessage = ({ redeliveries }, consumer) =>
        redeliveries < 3 ? queueMicrotask(() => nack(consumer, 0)) : seen(broker.process.kill());
      void consume(broker, 't', 'shared', { onMessage });
    });
    const consumer = await consume(await rig.startBroker('b'), 't', 'shared');
    await rig.pass(500);
    expect(consumer.client.inbox).toMatchObject([{ redeliveries: 3 }]);
  }));

test.each(['shared', 'keyShared'])(
  'on %s, only the message that keeps coming back leaves its batch',
  (type) =>
    withCluster(async (rig) => {
      const { broker, producer } = await withPolicy(rig, 3);
      await publishBatch(
        producer,
        ['before', 'poison', 'after'].map((text) => ['k', text]),
      );
      const consumer = await fussyConsumer(broker, type);
      await rig.pass(2000);
      expect(textsOf(consumer)).toEqual(['before', 'poison', 'after', 'poison', 'poison']);
      const letters = await deadLettersAt(rig, broker);
      expect(letters).toMatchObject([{ key: 'k', text: 'poison' }]);
      expect(propertiesOf(letters[0])).toMatchObject({
        REAL_TOPIC: 'persistent://public/default/t',
        REAL_SUBSCRIPTION: 's',
        VARVE_ORIGIN_OFFSET: '1',
        VARVE_DELIVERIES: '3',
      });
      expect((await statsOf(broker, 't')).subscriptions).toMatchObject([{ backlog: 0 }]);
    }),
);

test.each([1, 3])('a message that crashes its consumers goes alone, with a limit of %d', (maxDeliveries) =>
  withCluster(async (rig) => {
    const { broker, producer } = await withPolicy(rig, maxDeliveries);
    await publishMany(producer, 200, (number) => (number === 70 ? 'poison' : `m${number}`));
    const handled = new Set();
    let crashes = 0;
    // It prefetches, and its acks are grouped, so a crash loses those of the messages just before the poison too.
    for (let crashed = true; crashed && crashes < 10; crashes += Number(crashed)) {
      const consumer = await consume(broker, 't', 'keyShared');
      crashed = false;
      for (let rounds = 0; rounds < 300 && !crashed; rounds++) {
        await rig.pass(20);
        const received = consumer.client.inbox.splice(0);
        crashed = received.some(({ text }) => text === 'poison');
        for (const { offset, text } of crashed ? [] : received) {
          handled.add(text);
          acknowledge(consumer, offset);
        }
      }
      consumer.close();
    }
    expect(crashes).toBe(Math.max(2, maxDeliveries));
    expect(handled.size).toBe(199);
    expect(await deadLettersAt(rig, broker)).toMatchObject([{ text: 'poison' }]);
  }),
);

test('a chunked message goes whole', () =>
  withCluster(async (rig) => {
    const { broker, producer } = await withPolicy(rig, 1);
    await publishChunk(producer, 'u', 0, 2);
    await publish(producer, 'between');
    await publishChunk(producer, 'u', 1, 2);
    const consumer = await consume(broker, 't', 'shared');
    await rig.pass(100);
    nack(consumer, 2);
    await rig.pass(2000);
    expect((await deadLettersAt(rig, broker)).map(({ text }) => text)).toEqual(['u0', 'u1']);
    expect((await statsOf(broker, 't')).subscriptions).toMatchObject([{ backlog: 1, mark: 1 }]);
  }));

/** Copies to the dead-letter topic wait until the result is called. */
function holdDeadLetters(broker) {
  const [{ deadLetters }, gate] = [broker.admin, deferred()];
  const send = deadLetters.send.bind(deadLetters);
  deadLetters.send = (letter) => gate.promise.then(() => send(letter));
  return gate.resolve;
}

test('a message that is being copied as the policy is removed is not delivered again too', () =>
  withCluster(async (rig) => {
    const { broker, producer } = await withPolicy(rig, 1);
    await publish(producer, 'poison');
    const release = holdDeadLetters(broker);
    const consumer = await fussyConsumer(broker, 'keyShared');
    await rig.pass(500);
    await broker.admin.deadLetters.clearPolicy(TOPIC, 's');
    await rig.pass(20);
    expect(textsOf(consumer)).toEqual(['poison']);
    release();
    await rig.pass(2000);
    expect(textsOf(consumer)).toEqual(['poison']);
    expect(await deadLettersAt(rig, broker)).toMatchObject([{ text: 'poison' }]);
    expect((await statsOf(broker, 't')).subscriptions).toMatchObject([{ backlog: 0 }]);
  }));

test('a policy that comes back while a consumer has the first chunk does not take the last from it', () =>
  withCluster(async (rig) => {
    const { broker, producer } = await withPolicy(rig, 1);
    await publishChunk(producer, 'u', 0, 2);
    await publishChunk(producer, 'u', 1, 2);
    const consumer = await subscribe(broker, 't', 'shared');
    const grant = (permits) => Promise.all([consumer.grant(permits), rig.pass(500)]);
    await grant(2);
    // Both are condemned, and stay so while the consumer has no permits.
    nack(consumer, 1);
    await broker.admin.deadLetters.clearPolicy(TOPIC, 's');
    await rig.pass(500);
    await grant(1);
    await broker.admin.deadLetters.setPolicy(TOPIC, 's', 1);
    await rig.pass(500);
    await grant(1);
    expect(textsOf(consumer)).toEqual(['u0', 'u1', 'u0', 'u1']);
  }));

test('a redrive reaches its subscription alone, once, through any broker, whatever the retention', () =>
  withCluster(async (rig) => {
    const settings = { 'retention.ms': 0 };
    const broker = await rig.startBroker('a', settings);
    const other = await rig.startBroker('b', settings);
    const producer = await produce(broker, 't');
    await other.admin.deadLetters.setPolicy(TOPIC, 's', 1);
    const fussy = await fussyConsumer(broker, 'shared');
    const bystanders = [
      await consume(broker, 't', 'shared', { subscription: 'shared' }),
      await consume(broker, 't', 'exclusive', { subscription: 'exclusive' }),
    ];
    await publish(producer, 'poison');
    await rig.pass(20_000);
    fussy.close();

    const mended = await fussyConsumer(broker, 'shared', 'nothing');
    const first = await other.admin.redrives.step(TOPIC, 's');
    const second = await other.admin.redrives.step(TOPIC, 's', first.until);
    await rig.pass(500);
    expect([first, second]).toMatchObject([{ sent: 1 }, { sent: 0, done: true }]);
    expect([mended, ...bystanders].map(textsOf)).toEqual([['poison'], ['poison'], ['poison']]);
  }));

test('a letter that cannot be stored stays unacknowledged, and goes out again when the policy is lifted', () =>
  withCluster(async (rig) => {
    const { broker, producer } = await withPolicy(rig, 1);
    await broker.admin.topics.create(parseTopicName('t-s-DLQ'), 0);
    await broker.admin.topics.terminate(parseTopicName('t-s-DLQ'));
    await publish(producer, 'poison');
    const consumer = await consume(broker, 't', 'shared');
    await rig.pass(100);
    nack(consumer, 0);
    await rig.pass(2000);
    const { findings } = await broker.admin.topics.explain(TOPIC);
    expect(findings).toContainEqual(
      expect.objectContaining({ text: expect.stringMatching(/dead letter.*terminated/) }),
    );
    await broker.admin.deadLetters.clearPolicy(TOPIC, 's');
    await rig.pass(500);
    expect(textsOf(consumer)).toEqual(['poison', 'poison']);
  }));

test('a consumer that keeps leaving while a letter is on its way makes no second one', () =>
  withCluster(async (rig) => {
    const { broker, producer } = await withPolicy(rig, 1);
    await publish(producer, 'poison');
    for (let visit = 0; visit < 10; visit++) {
      const consumer = await consume(broker, 't', 'shared');
      await rig.pass(3);
      consumer.close();
    }
    await rig.pass(2000);
    expect((await statsOf(broker, 't-s-DLQ')).endOffset).toBe(1);
  }));

test('a crash does not condemn what the same process held from other partitions', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    await broker.admin.topics.create(TOPIC, 4);
    await broker.admin.deadLetters.setPolicy(TOPIC, 's', 3);
    const partitions = [0, 1, 2, 3].map((index) => `t-partition-${index}`);
    for (const [index, partition] of partitions.entries()) {
      await publishMany(await produce(broker, partition), 20, (n) =>
        index === 2 && n === 3 ? 'poison' : 'fine',
      );
    }
    for (let life = 0; life < 10; life++) {
      const queue = [];
      const onMessage = (message, consumer) => queue.push({ ...message, consumer });
      const consumers = await Promise.all(
        partitions.map((each) => consume(broker, each, 'shared', { onMessage })),
      );
      for (let turn = 0; turn < 200 && queue[0]?.text !== 'poison'; turn++) {
        const next = queue.shift();
        if (next) acknowledge(next.consumer, next.offset);
        await rig.pass(20);
      }
      for (const consumer of consumers) consumer.close();
    }
    expect((await deadLettersAt(rig, broker)).map(({ text }) => text)).toEqual(['poison']);
  }));

test('a consumer that says goodbye casts doubt only on its oldest message', () =>
  withCluster(async (rig) => {
    const { broker, producer } = await withPolicy(rig, 2);
    await publishMany(producer, 100);
    const leaver = await consume(broker, 't', 'shared');
    await rig.pass(200);
    leaver.close('orderly');
    const next = await consume(broker, 't', 'shared');
    await rig.pass(200);
    expect(textsOf(next)).toEqual(['m0']);
    acknowledge(next, 0);
    await rig.pass(200);
    expect(textsOf(next)).toHaveLength(100);
  }));

test('a reset is not undone by a letter on its way', () =>
  withCluster(async (rig) => {
    const { broker, producer } = await withPolicy(rig, 1);
    await publish(producer, 'x');
    const first = await consume(broker, 't', 'shared');
    await rig.pass(200);
    nack(first, 0);
    await rig.pass(5);
    await first.subscription.seek(EARLIEST, undefined);
    const second = await consume(broker, 't', 'shared');
    await rig.pass(1000);
    expect(textsOf(second)).toEqual(['x']);
  }));
