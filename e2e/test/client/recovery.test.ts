import { eventually } from '@varve/testing';
import { describe, expect, test } from 'vitest';
import { keyed, newTopic, numbered, readAll, take, texts } from '../support/messages.ts';
import { expectNothingMore, isForeignBroker, useStage } from './stage.ts';

const stage = useStage();

/** Sends 2,000 messages, and calls `disrupt` while many of them await their receipts. */
async function sendThrough(disrupt) {
  const topic = await stage.keptTopic(await stage.deduplicatedTopic());
  await using producer = await stage.client.producer(topic, {
    batching: { maxMessages: 10 },
    access: 'exclusive',
  });
  await using reader = await stage.client.reader(topic, { prefetch: 50 });
  const sends = numbered(1000).map((value) => producer.send(value));
  const early = await take(reader, 15);
  sends.push(...numbered(500, 1000).map((value) => producer.send(value)));
  const disruption = disrupt(topic);
  sends.push(...numbered(500, 1500).map((value) => producer.send(value)));
  await Promise.all([disruption, ...sends]);
  expect(texts([...early, ...(await readAll(reader))])).toEqual(numbered(2000));
}

test('across an unload, each send is stored once and read once', () =>
  sendThrough((topic) => stage.onTopic('PUT', topic, 'unload')));

// These kill the server, so they are left out when it is somebody else's.
describe.skipIf(isForeignBroker)('across kill -9', () => {
  test('each send is stored once and read once', () => sendThrough(() => stage.crash()));

  test('confirmed acks stand, those made meanwhile are sent, and places are kept', async () => {
    const topic = newTopic();
    await using consumer = await stage.subscribe(topic, { type: 'shared' });
    await stage.publish(topic, keyed(10, 10));
    await using latest = await stage.client.reader(topic, { start: 'latest' });
    await using table = await stage.client.table(topic);
    const messages = await take(consumer, 10);
    consumer.ack(messages.slice(0, 4));
    await consumer.flush();

    await stage.server.kill();
    consumer.ack(messages.slice(4, 8));
    await stage.server.restart();
    await consumer.flush();
    expect(texts(await take(consumer, 2))).toEqual(['8', '9']);
    await expectNothingMore(stage, topic, consumer);
    await stage.publish(topic, [{ key: 'k0', value: 'new' }]);
    expect(texts(await readAll(latest))).toEqual(['the end', 'new']);
    await table.refresh();
    expect([table.size, String(table.get('k0'))]).toEqual([10, 'new']);
  });

  test('consume never lets a message overtake a failing one of its key', async () => {
    const topic = newTopic();
    await using consumer = await stage.subscribe(topic, { type: 'keyShared', backoff: { longestMs: 10 } });
    await stage.publish(topic, keyed(200, 2), { batching: { maxMessages: 7 } });
    const done = { k0: new Set(), k1: new Set() };
    let isStuck = true;
    const handler = ({ key, data }) => {
      if (isStuck && String(data) === '50') throw new Error('stuck');
      done[key].add(String(data));
    };
    void consumer.consume(handler, { concurrency: 4 });
    await eventually(() => done.k1.size === 100 && done.k0.size === 25, 'the healthy key');
    await stage.crash();
    isStuck = false;
    await eventually(() => done.k0.size === 100, 'the key that was stuck');
    expect([...done.k0]).toEqual(numbered(200).filter((value) => value % 2 === 0));
  });

  test('a timeout says whether the send may have happened', async () => {
    const warnings = [];
    await using client = await stage.connect({ onWarning: ({ code }) => warnings.push(code) });
    const topic = await stage.keptTopic();
    const producer = await client.producer(topic, { sendTimeoutMs: 1000 });
    stage.server.process.child.signal('SIGSTOP');
    await expect(producer.send('written')).rejects.toMatchObject({ code: 'TIMEOUT', outcome: 'unknown' });
    await stage.server.kill();
    await eventually(() => warnings.includes('UNAVAILABLE'), 'the warning');
    await expect(producer.send('queued')).rejects.toMatchObject({ code: 'TIMEOUT', outcome: 'not-written' });
    await stage.server.restart();
    await eventually(() => producer.send('again'), 'the producer to return');
    expect(new Set(texts(await stage.stored(topic)))).toEqual(new Set(['again']));
  });
});
