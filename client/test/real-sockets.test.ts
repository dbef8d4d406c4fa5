import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { decodeMessage, encodeBatch, encodeMessage } from '@varve/protocol/pulsar';
import { eventually, temporaryDirectory } from '@varve/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { MessageId, schema } from '../src/index.ts';
import { ScriptedBroker } from './scripted-broker.ts';

const found =
  (url, more = {}) =>
  () => ({ type: 'lookupResponse', response: 'connect', brokerServiceUrl: url, ...more });
const refuse = (error) => () => ({ type: 'error', error, message: `scripted ${error}` });
const silence = () => undefined;

describe('finding a broker', () => {
  test('a redirect is followed, with its authority', async () => {
    const owner = await ScriptedBroker.start();
    const first = await ScriptedBroker.start({
      lookup: found(owner.url, { response: 'redirect', authoritative: true }),
    });
    await (await first.connect()).producer('t');
    expect([owner.all('lookup')[0].authoritative, owner.all('producer').length]).toEqual([true, 1]);
  });

  test('endless redirects end in a timeout that says so', async () => {
    const broker = await ScriptedBroker.start();
    broker.replies.lookup = found(broker.url, { response: 'redirect' });
    const client = await broker.connect({ timeoutMs: 500 });
    await expect(client.producer('t')).rejects.toMatchObject({
      code: 'TIMEOUT',
      message: expect.stringContaining('redirected'),
    });
  });

  test('a proxy is asked for the owner, which is never dialled', async () => {
    const owner = await ScriptedBroker.start();
    const proxy = await ScriptedBroker.start({ lookup: found(owner.url, { proxyThroughServiceUrl: true }) });
    await (await proxy.connect()).producer('t');
    expect(proxy.all('connect').map(({ proxyToBrokerUrl }) => proxyToBrokerUrl)).toEqual([
      undefined,
      owner.host,
    ]);
    expect(owner.heard).toEqual([]);
  });

  test('hosts that are mute, or not ready, are passed over', async () => {
    const mute = await ScriptedBroker.start({ connect: silence });
    const unready = await ScriptedBroker.start({ partitionedMetadata: refuse('serviceNotReady') });
    const healthy = await ScriptedBroker.start();
    const client = await healthy.connect({ timeoutMs: 500 }, `${mute.url},${unready.host},${healthy.host}`);
    expect(await client.partitions('t')).toEqual(['persistent://public/default/t']);
    await expect(mute.connect({ timeoutMs: 20 })).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  });

  test('a close that names the next owner needs no lookup, and keeps the name and sequence ids', async () => {
    const [old, next] = [await ScriptedBroker.start({ send: silence }), await ScriptedBroker.start()];
    const producer = await (await old.connect()).producer('t');
    const sent = Promise.all([producer.send('a'), producer.send('b')]);
    const { producerId, message } = await old.nth(1, 'send');
    old.tell({ type: 'closeProducer', producerId, requestId: -1, assignedBrokerServiceUrl: next.url });
    await sent;
    expect([old.all('lookup').length, next.all('lookup').length]).toEqual([1, 0]);
    expect(next.all('producer')).toMatchObject([
      { producerName: 'made-up', userProvidedProducerName: false, epoch: 1 },
    ]);
    expect(next.all('send')).toMatchObject([
      { sequenceId: 0, highestSequenceId: 1, numMessages: 2, message },
    ]);
  });
});

describe('a connection', () => {
  test('answers pings, and is replaced when its own go unanswered', async () => {
    const broker = await ScriptedBroker.start();
    await (await broker.connect({ keepAliveMs: 100 })).producer('t');
    broker.tell({ type: 'ping' });
    await broker.nth(1, 'pong');
    await broker.nth(2, 'ping');
    broker.replies.ping = silence;
    await broker.nth(2, 'producer');
    expect(broker.all('connect').length).toBeGreaterThan(1);
  });

  test('sends a token, renews it when challenged, and reports its refusal', async () => {
    const broker = await ScriptedBroker.start();
    const tokens = ['first', 'second'];
    await broker.connect({ token: async () => tokens.shift() });
    broker.tell({ type: 'authChallenge' });
    expect(broker.all('connect')).toMatchObject([
      { authMethodName: 'token', authData: Buffer.from('first') },
    ]);
    expect(String((await broker.nth(1, 'authResponse')).response.authData)).toBe('second');
    broker.replies.connect = () => ({ ...refuse('authenticationError')(), requestId: -1 });
    await expect(broker.connect({ token: 'bad' })).rejects.toMatchObject({ code: 'NOT_AUTHORIZED' });
  });

  test('checks the certificate under TLS', async () => {
    const file = join(temporaryDirectory(), 'self-signed.pem');
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${file}.key`];
    const subject = ['-subj', '/CN=scripted', '-addext', 'subjectAltName=IP:127.0.0.1'];
    execFileSync('openssl', ['req', '-x509', ...key, ...subject, '-out', file], { stdio: 'pipe' });
    const cert = readFileSync(file);
    const broker = await ScriptedBroker.start({}, { cert, key: readFileSync(`${file}.key`) });
    await expect(broker.connect()).rejects.toThrow('self-signed');
    const producer = await (await broker.connect({ tls: { ca: cert } })).producer('t');
    expect(String(await producer.send('secret'))).toBe('1:0:-1');
  });
});

describe('a refused send', () => {
  const failOnce = (broker, error) => {
    const { send } = broker.replies;
    broker.replies.send = () => {
      broker.replies.send = send;
      return { type: 'sendError', error, message: 'scripted' };
    };
  };

  test('fails alone if it is not allowed', async () => {
    const broker = await ScriptedBroker.start();
    const producer = await (await broker.connect()).producer('t', { batching: false });
    failOnce(broker, 'notAllowedError');
    const [first, second] = await Promise.allSettled([producer.send('a'), producer.send('b')]);
    expect([first.reason.code, first.reason.outcome, second.status]).toEqual([
      'NOT_ALLOWED',
      'not-written',
      'fulfilled',
    ]);
  });

  test('is sent again on a new connection if the broker could not store it', async () => {
    const broker = await ScriptedBroker.start();
    const producer = await (await broker.connect()).producer('t');
    failOnce(broker, 'persistenceError');
    await producer.send('a');
    expect(broker.all('send').map(({ sequenceId }) => sequenceId)).toEqual([0, 0]);
    expect(broker.all('connect')).toHaveLength(2);
  });

  test('has an unknown outcome if an earlier copy went unanswered', async () => {
    const broker = await ScriptedBroker.start({ send: silence });
    const sent = (await (await broker.connect()).producer('t')).send('a');
    await broker.nth(1, 'send');
    failOnce(broker, 'notAllowedError');
    broker.cut();
    await expect(sent).rejects.toMatchObject({ code: 'NOT_ALLOWED', outcome: 'unknown' });
  });

  test('is not confused with the next by a receipt that comes after its timeout', async () => {
    const broker = await ScriptedBroker.start({ send: silence });
    const producer = await (await broker.connect()).producer('t', { sendTimeoutMs: 500 });
    await expect(producer.send('a', { sequenceId: 5 })).rejects.toMatchObject({
      code: 'TIMEOUT',
      outcome: 'unknown',
    });
    const { producerId } = await broker.nth(1, 'send');
    const confirm = (entryId) =>
      broker.tell({ type: 'sendReceipt', producerId, sequenceId: 5, messageId: { ledgerId: 1, entryId } });
    const retried = producer.send('a', { sequenceId: 5 });
    confirm(0);
    await broker.nth(2, 'send');
    confirm(1);
    expect((await retried).entryId).toBe(1);
  });

  test('keeps later ones out of the socket while its receipt is overdue', async () => {
    const broker = await ScriptedBroker.start({ send: silence });
    const producer = await (await broker.connect()).producer('t', { sendTimeoutMs: 50 });
    await expect(producer.send('a')).rejects.toMatchObject({ code: 'TIMEOUT', outcome: 'unknown' });
    await expect(producer.send('b')).rejects.toMatchObject({ code: 'TIMEOUT', outcome: 'not-written' });
  });

  test('ends sendAll while its source is quiet, as a close does', async () => {
    const broker = await ScriptedBroker.start();
    const producer = await (await broker.connect()).producer('t');
    async function* oneAndThenSilence() {
      yield { value: 'a' };
      await new Promise(() => {});
    }
    failOnce(broker, 'notAllowedError');
    await expect(producer.sendAll(oneAndThenSilence())).rejects.toMatchObject({ code: 'NOT_ALLOWED' });
    const ending = producer.sendAll(oneAndThenSilence()).catch((error) => error);
    await broker.nth(2, 'send');
    const drawnAlready = producer.sendAll([{ value: 'b' }]);
    await producer.close();
    expect(await ending).toMatchObject({ code: 'CLOSED', outcome: 'unknown' });
    expect(await drawnAlready).toBe(1);
  });

  test('is chunked anew, from its start, after a reconnection', async () => {
    const connect = () => ({ type: 'connected', serverVersion: 'small', maxMessageSize: 1000 });
    const broker = await ScriptedBroker.start({ connect });
    const { send } = broker.replies;
    broker.replies.send = () => broker.all('send').length !== 2 && send();
    const sent = (await (await broker.connect()).producer('t', { chunking: true })).send(Buffer.alloc(1500));
    await broker.nth(2, 'send');
    broker.cut();
    expect(String(await sent)).toBe('1:1:-1;1:2:-1');
    const chunks = broker.all('send').map(({ message }) => decodeMessage(message).metadata);
    expect(chunks.map(({ chunkId }) => chunkId)).toEqual([0, 1, 0, 1]);
    expect(chunks[2].uuid).not.toBe(chunks[0].uuid);
  });
});

describe('a consumer', () => {
  async function subscribed(replies = {}, options = {}) {
    const broker = await ScriptedBroker.start(replies);
    const consumer = await (await broker.connect()).consumer('t', {
      subscription: 's',
      ackDelayMs: 0,
      ...options,
    });
    const { consumerId } = await broker.nth(1, 'flow');
    const sealed = (payload, fields) =>
      encodeMessage({ producerName: 'p', sequenceId: 0, publishTime: 1, ...fields }, Buffer.from(payload));
    const deliver = (entryId, payload, fields = {}, tamper = (message) => message) =>
      broker.tell(
        { type: 'message', consumerId, messageId: { ledgerId: 1, entryId } },
        tamper(sealed(payload, fields)),
      );
    const acked = () => [
      ...new Set(broker.all('ack').flatMap(({ messageIds }) => messageIds.map(({ entryId }) => entryId))),
    ];
    return { broker, consumer, consumerId, deliver, acked };
  }

  /** Stops the client's timers. The function that it gives moves them on, and lets the broker hear what follows. */
  function stopTimers(broker) {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => vi.useRealTimers());
    return async (ms) => {
      vi.advanceTimersByTime(ms);
      await setImmediate();
      const pongs = broker.all('pong').length;
      broker.tell({ type: 'ping' });
      await broker.nth(pongs + 1, 'pong');
    };
  }

  test.for([
    ['its own backoff', { firstMs: 100, longestMs: 500 }, { 0: 100, 1: 200, 2: 400, 3: 500, 2000: 500 }],
    ['the default backoff', undefined, { 0: 1000, 5: 32_000, 6: 60_000 }],
  ])('asks for a nacked message after %s, which doubles up to its cap', async ([, backoff, waits]) => {
    const { broker, consumer, consumerId } = await subscribed({}, { type: 'shared', backoff });
    const pass = stopTimers(broker);
    const message = encodeMessage({ producerName: 'p', sequenceId: 0, publishTime: 1 }, Buffer.from('a'));
    const messageId = { ledgerId: 1, entryId: 0 };
    for (const [asked, [count, waitMs]] of Object.entries(waits).entries()) {
      broker.tell({ type: 'message', consumerId, messageId, redeliveryCount: Number(count) }, message);
      consumer.nack(await consumer.receive());
      await pass(waitMs - 1);
      expect(broker.all('redeliverUnacknowledgedMessages')).toHaveLength(asked);
      await pass(1);
      expect(broker.all('redeliverUnacknowledgedMessages').slice(asked)).toMatchObject([
        { messageIds: [messageId] },
      ]);
    }
  });

  test('backs off likewise where it repeats a nacked message by itself', async () => {
    const { broker, consumer, deliver } = await subscribed(
      {},
      { type: 'exclusive', backoff: { firstMs: 100, longestMs: 300 } },
    );
    const pass = stopTimers(broker);
    deliver(0, 'a');
    let message = await consumer.receive();
    for (const waitMs of [100, 200, 300, 300]) {
      consumer.nack(message);
      message = undefined;
      void consumer.receive().then((again) => {
        message = again;
      });
      await pass(waitMs - 1);
      expect(message).toBeUndefined();
      await pass(1);
      expect(String(message?.value)).toBe('a');
    }
  });

  test('groups acks for its delay while messages wait, and sends them at once when none does', async () => {
    const { broker, consumer, deliver } = await subscribed({}, { ackDelayMs: 90 });
    const pass = stopTimers(broker);
    const groups = () => broker.all('ack').map(({ messageIds }) => messageIds.map(({ entryId }) => entryId));
    for (let entryId = 0; entryId < 4; entryId++) deliver(entryId, 'a');
    await pass(0);
    for (const ms of [30, 30, 29]) {
      consumer.ack(await consumer.receive());
      await pass(ms);
    }
    expect(groups()).toEqual([]);
    await pass(1);
    expect(groups()).toEqual([[0, 1, 2]]);
    consumer.ack(await consumer.receive());
    await pass(0);
    expect(groups()).toEqual([[0, 1, 2], [3]]);
  });

  test('reconnects on a wrong checksum, and reports an entry that cannot be opened', async () => {
    const { broker, consumer, deliver, acked } = await subscribed();
    deliver(0, 'damaged', {}, (message) => message.fill(0, message.length - 1));
    await broker.nth(2, 'flow');
    deliver(0, 'not lz4', { compression: 'lz4', uncompressedSize: 99, numMessagesInBatch: 5 });
    const message = await consumer.receive();
    expect(() => message.value).toThrow(expect.objectContaining({ code: 'INVALID_VALUE' }));
    expect(acked()).toEqual([]);
  });

  test('acknowledges orphaned chunks and compacted messages by itself, and is not held up by them', async () => {
    const { consumer, deliver, acked } = await subscribed();
    const chunk = (uuid, chunkId) => ({ uuid, chunkId, numChunksFromMsg: 2 });
    deliver(0, 'tail', chunk('skipped', 1));
    deliver(1, encodeBatch([{ metadata: { compactedOut: true }, payload: Buffer.alloc(0) }]), {
      numMessagesInBatch: 1,
    });
    deliver(2, 'false start', chunk('whole', 0));
    deliver(3, 'cut short', chunk('whole', 0));
    deliver(4, 'he', chunk('resent', 0));
    deliver(5, 'llo', chunk('resent', 1));
    expect(String((await consumer.receive()).value)).toBe('hello');
    await consumer.flush();
    expect(acked()).toEqual([0, 1, 2, 3]);
  });

  test('repeats an unconfirmed ack after a lost connection, but not after what may be a seek', async () => {
    const { broker, consumer, consumerId, deliver } = await subscribed({ ack: silence });
    deliver(0, 'a');
    consumer.ack(await consumer.receive());
    await broker.nth(1, 'ack');
    broker.cut();
    await broker.nth(2, 'flow');
    const afterReturn = broker.heard.slice(broker.heard.findLastIndex(({ type }) => type === 'subscribe'));
    expect(afterReturn.map(({ type }) => type)).toEqual(['subscribe', 'ack', 'flow']);

    const flushed = consumer.flush();
    broker.tell({ type: 'closeConsumer', consumerId, requestId: -1 });
    await expect(flushed).rejects.toMatchObject({ code: 'ACK_LOST' });
    await broker.nth(3, 'flow');
    expect(broker.heard.at(-2).type).toBe('subscribe');
  });

  test('asks for no more than its prefetch, counting nacked messages that it holds', async () => {
    const { broker, consumer, deliver } = await subscribed({}, { prefetch: 4 });
    const granted = () => broker.all('flow').reduce((sum, { messagePermits }) => sum + messagePermits, 0);
    for (let entryId = 0; entryId < 4; entryId++) deliver(entryId, 'a');
    consumer.nack(await consumer.receive(), { delayMs: 60_000 });
    consumer.nack(await consumer.receive(), { delayMs: 60_000 });
    consumer.ack([await consumer.receive(), await consumer.receive()]);
    await consumer.flush();
    expect(granted()).toBe(6);
  });

  test('fails its waiters when the broker refuses it for good', async () => {
    const { broker, consumer } = await subscribed();
    const consuming = consumer.consume(() => {});
    broker.replies.subscribe = refuse('authorizationError');
    broker.cut();
    await expect(consuming).rejects.toMatchObject({ code: 'NOT_AUTHORIZED' });
    await expect(consumer.receive()).rejects.toMatchObject({ code: 'NOT_AUTHORIZED' });
  });

  test('withdraws a subscription that was aborted while the broker worked on it', async () => {
    const broker = await ScriptedBroker.start({ subscribe: silence });
    const controller = new AbortController();
    const opening = (await broker.connect()).consumer('t', { subscription: 's', signal: controller.signal });
    await broker.nth(1, 'subscribe');
    controller.abort();
    await expect(opening).rejects.toMatchObject({ name: 'AbortError' });
    await eventually(() => broker.all('closeConsumer').length === 1, 'the withdrawal');
  });
});

test('an abort cuts short the closes that began without one', async () => {
  const broker = await ScriptedBroker.start({ send: silence, closeConsumer: silence });
  const client = await broker.connect({ timeoutMs: 3_600_000 });
  const producer = await client.producer('t', { sendTimeoutMs: Infinity });
  const consumer = await client.consumer('t', { subscription: 's' });
  const sent = producer.send('a').catch((error) => error);
  const patient = [producer.close(), consumer.close(), client.close()];
  await Promise.all([...patient, client.close({ signal: AbortSignal.abort() })]);
  expect(await sent).toMatchObject({ code: 'CLOSED', outcome: 'unknown' });
});

test('a bad option or message is refused by name', async () => {
  const client = await (await ScriptedBroker.start()).connect();
  const producer = await client.producer('t');
  const subscribe = (options) => client.consumer('t', { subscription: 's', ...options });
  const refusals = {
    topic: client.producer('a/b'),
    compression: client.producer('t', { compression: 'gzip' }),
    'batching.maxMessages': client.producer('t', { batching: { maxMessages: 0 } }),
    subscription: client.consumer('t'),
    topics: client.consumer([], { subscription: 's' }),
    prefetch: subscribe({ prefetch: 1.5 }),
    keyRanges: subscribe({ keyRanges: [[0, 1]] }),
    retryTopic: subscribe({ retryTopic: true }),
    'deadLetter.topic': subscribe({ deadLetter: { maxRedeliveries: 0, topic: 't' } }),
    name: subscribe({ name: 5 }),
    'schema.json': subscribe({ schema: z.object({}) }),
    'schema.string': client.producer('t', { schema: schema.string }),
    'of partition 0': client.reader('t-partition-1', { start: MessageId.parse('1:2:0') }),
    position: client.reader('t', { start: 'first' }),
    property: producer.send('', { properties: { count: 1 } }),
    eventTime: producer.send('', { eventTime: new Date('never') }),
    key: producer.send('', { key: 7 }),
  };
  const checks = Object.entries(refusals).map(([name, refusal]) =>
    expect(refusal).rejects.toMatchObject({
      code: 'INVALID_ARGUMENT',
      message: expect.stringContaining(name),
    }),
  );
  await Promise.all(checks);
  await expect(producer.send({ an: 'object' })).rejects.toThrow('needs a schema');
});
