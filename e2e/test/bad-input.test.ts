import {
  type Command,
  encodeBatch,
  FRAME_PADDING_BYTES,
  type Int64,
  type OutgoingMessageId,
} from '@varve/protocol/pulsar';
import { KiB, MiB } from '@varve/runtime';
import { SeededRandom } from '@varve/runtime/simulated';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import type { Standalone } from '../src/standalone.ts';
import { WireClient } from '../src/wire-client.ts';
import { hex, sized, sizePrefix } from './support/bytes.ts';
import {
  errorLines,
  frameOf,
  messageOf,
  nextPayload,
  publish,
  roundTrip,
  sendFrame,
  startQuietStandalone,
  storedPayloads,
  storedTexts,
} from './support/wire-traffic.ts';

const LIMIT = 5 * MiB;
const INT64_MAX = 2n ** 63n - 1n;
const INT64_MIN = -(2n ** 63n);
const EARLIER = ['stored', 'before', 'any abuse'];

let server: Standalone;
let url: string;
let bystander: WireClient;

beforeAll(async () => {
  server = await startQuietStandalone();
  url = server.pulsarUrl;
  await publish(url, 'earlier', EARLIER);
  bystander = await WireClient.connect(url);
});

afterEach(async () => {
  await roundTrip(bystander);
  expect(await storedTexts(url, 'earlier')).toEqual(EARLIER);
  expect(errorLines(server)).toEqual([]);
});

afterAll(() => server.kill());

/** The timers that close an idle connection are far longer, so they cannot be what passes such a test. */
const PROMPTLY = { timeout: 8000 };

describe.each([
  ['before CONNECT', WireClient.dial],
  ['after CONNECT', WireClient.connect],
])('%s', (_, open) => {
  test.for<[string, Buffer]>([
    ['an empty frame', sizePrefix(0)],
    ['a frame too short for a command', sized(hex('0000'))],
    ['a size just over the limit, with no body', sizePrefix(LIMIT + FRAME_PADDING_BYTES + 1)],
    ['a size of 4 GiB', sizePrefix(2 ** 32 - 1)],
    ['a command longer than its frame', sized(hex('00001000 0812'))],
    ['a command with no type', sized(sizePrefix(0))],
    ['a command of an unknown type', sized(sized(hex('08 e707')))],
    ['a command without its required fields', sized(sized(hex('0805 2a00')))],
    ['a number that never ends', sized(sized(hex(`08 ${'ff'.repeat(20)}`)))],
    ['a command that only a server sends', frameOf({ type: 'connected', serverVersion: 'impostor' })],
    ['a message with no producer', sendFrame(1, 0, messageOf('orphan'))],
    ['garbage in a frame', sized(new SeededRandom(1).bytes(1000))],
    ['an HTTP request', Buffer.from('GET / HTTP/1.1\r\nHost: localhost\r\n\r\n')],
    ['a TLS greeting', hex('16030100 a5010000 a10303')],
  ])('%s closes that connection', PROMPTLY, async ([, bytes]) => {
    const client = await open(url);
    client.socket.write(bytes);
    await expect(client.next('pong')).rejects.toThrow('the connection closed');
  });
});

describe('the start of a connection', () => {
  test.for<[string, Buffer]>([
    ['a request', frameOf({ type: 'lookup', topic: 'earlier', requestId: 1 })],
    ['a size that only a connected client may claim', sizePrefix(MiB)],
  ])('%s in place of CONNECT closes it', PROMPTLY, async ([, bytes]) => {
    const client = await WireClient.dial(url);
    client.socket.write(bytes);
    await expect(client.next('lookupResponse')).rejects.toThrow('the connection closed');
  });

  test('a second CONNECT closes it', PROMPTLY, async () => {
    const client = await WireClient.connect(url);
    client.send({ type: 'connect', clientVersion: 'again' });
    await expect(client.next('connected')).rejects.toThrow('the connection closed');
  });

  test('a CONNECT that is cut short gets no answer', PROMPTLY, async () => {
    const client = await WireClient.dial(url);
    client.socket.end(frameOf({ type: 'connect', clientVersion: 'brief' }).subarray(0, -1));
    await expect(client.next('connected')).rejects.toThrow('the connection closed');
  });
});

test('a message that is cut short, at any byte, is not stored', async () => {
  const length = sendFrame(1, 0, messageOf('whole')).length;
  for (let cut = 1; cut < length; cut++) {
    const client = await WireClient.connect(url);
    const producerId = await client.createProducer('truncated');
    client.socket.end(sendFrame(producerId, 0, messageOf('whole')).subarray(0, cut));
    await client.closed;
  }
  await publish(url, 'truncated', ['only this']);
  expect(await storedTexts(url, 'truncated')).toEqual(['only this']);
});

/** Sends one message as a new producer, and gives the receipt or the error. */
async function answerTo(topic: string, message: Buffer): Promise<Command> {
  const client = await WireClient.connect(url);
  client.socket.write(sendFrame(await client.createProducer(topic), 0, message));
  const { command } = await Promise.race([client.next('sendError'), client.next('sendReceipt')]);
  await roundTrip(client);
  await client.close();
  return command;
}

const notAllowed = (reason: RegExp): object => ({
  error: 'notAllowedError',
  message: expect.stringMatching(reason),
});

describe('the size limit', () => {
  test('a message of exactly 5 MiB is stored whole, and one byte more is refused', async () => {
    const largest = Buffer.alloc(LIMIT, 'varve');
    await publish(url, 'large', [largest]);
    const refusal = await answerTo('large', messageOf(Buffer.alloc(LIMIT + 1)));
    expect(refusal).toMatchObject(notAllowed(/5242881 bytes is over the limit of 5242880/));
    expect((await storedPayloads(url, 'large')).map((payload) => payload.equals(largest))).toEqual([true]);
  });

  test('a message at the limit may be wrapped in a batch, but its metadata must leave room for delivery', async () => {
    const batch = encodeBatch([{ payload: Buffer.alloc(LIMIT) }]);
    const reply = await answerTo('large-batch', messageOf(batch, { numMessagesInBatch: 1 }));
    expect(reply.type).toBe('sendReceipt');
    const properties = [{ key: 'padding', value: 'x'.repeat(FRAME_PADDING_BYTES - KiB / 2) }];
    const padded = messageOf(Buffer.alloc(LIMIT), { properties });
    expect(await answerTo('large-batch', padded)).toMatchObject(notAllowed(/over the limit/));
  });

  test('--max-message-bytes moves it, and clients are told', async () => {
    const strict = await startQuietStandalone('--max-message-bytes', '2KiB');
    const client = await WireClient.dial(strict.pulsarUrl);
    client.send({ type: 'connect', clientVersion: 'test' });
    expect((await client.next('connected')).command.maxMessageSize).toBe(2048);
    const producerId = await client.createProducer('small');
    client.socket.write(sendFrame(producerId, 0, messageOf(Buffer.alloc(2048))));
    client.socket.write(sendFrame(producerId, 1, messageOf(Buffer.alloc(2049))));
    expect((await client.next('sendReceipt')).command.sequenceId).toBe(0);
    expect((await client.next('sendError')).command.sequenceId).toBe(1);
    await strict.kill();
  });
});

function damaged(message: Buffer): Buffer {
  message.writeUInt8(message.readUInt8(message.length - 1) ^ 1, message.length - 1);
  return message;
}

describe('a bad message', () => {
  test('in mid-pipeline is refused after the earlier receipts, and voids the later sends (C3)', async () => {
    const client = await WireClient.connect(url);
    const producerId = await client.createProducer('pipeline');
    const neighbourId = await client.createProducer('pipeline-neighbour');
    const heard: string[] = [];
    for (const type of ['sendReceipt', 'sendError'] as const) {
      client.on(type, ({ command }) => {
        if (command.producerId !== producerId) return;
        heard.push(`${'error' in command ? command.error : 'receipt'} ${command.sequenceId}`);
      });
    }
    const messages = [messageOf('0'), messageOf('1'), damaged(messageOf('2')), messageOf('3')];
    const frames = messages.map((message, sequenceId) => sendFrame(producerId, sequenceId, message));
    client.socket.write(Buffer.concat([...frames, sendFrame(neighbourId, 0, messageOf('unaffected'))]));

    expect((await client.next('closeProducer')).command.producerId).toBe(producerId);
    client.socket.write(sendFrame(producerId, 4, messageOf('still on its way')));
    await client.request((requestId) => ({ type: 'closeProducer', producerId: neighbourId, requestId }));
    expect(heard).toEqual(['receipt 0', 'receipt 1', 'checksumError 2']);

    await publish(url, 'pipeline', ['2', '3']);
    expect(await storedTexts(url, 'pipeline')).toEqual(['0', '1', '2', '3']);
    expect(await storedTexts(url, 'pipeline-neighbour')).toEqual(['unaffected']);
  });

  const three = encodeBatch(['first', 'second', 'third'].map((text) => ({ payload: Buffer.from(text) })));
  const claiming = (numMessagesInBatch: number, batch = three): Buffer =>
    messageOf(batch, { numMessagesInBatch });

  test.for<[string, Buffer, RegExp]>([
    ['nothing after its command', Buffer.alloc(0), /MessageMetadata/],
    ['metadata longer than itself', hex('00001000 00'), /runs past the end/],
    ['metadata without its required fields', hex('00000000'), /MessageMetadata/],
    ['a batch count of zero', claiming(0), /not 0/],
    ['a negative batch count', claiming(-1), /not -1/],
    ['a batch count of two billion', claiming(2 ** 31 - 1), /not 2147483647/],
    ['a batch count one too low', claiming(2), /holds 3 messages, not 2/],
    ['a batch count one too high', claiming(4), /holds 3 messages, not 4/],
    ['a batch that is cut short', claiming(3, three.subarray(0, -1)), /outside the batch/],
    ['plain text for a batch', claiming(1, Buffer.from('not a batch at all')), /runs past the end/],
    [
      'more messages than would fit once uncompressed',
      messageOf('tiny', { numMessagesInBatch: 1000, compression: 'lz4', uncompressedSize: 60 }),
      /1 to 10 messages, not 1000/,
    ],
    ["a broker's own marker", messageOf('', { markerType: 10 }), /markers/],
  ])('with %s is refused, and nothing is stored', async ([, message, reason]) => {
    expect(await answerTo('refused', message)).toMatchObject(notAllowed(reason));
    expect(await storedTexts(url, 'refused')).toEqual([]);
  });

  test("a batch's offsets follow its contents, whatever its command claims", async () => {
    const client = await WireClient.connect(url);
    const producerId = await client.createProducer('counted');
    client.send({ type: 'send', producerId, sequenceId: 0, numMessages: 1_000_000 }, claiming(3));
    client.send({ type: 'send', producerId, sequenceId: 3, numMessages: -1 }, messageOf('next'));
    expect((await client.next('sendReceipt')).command.messageId?.entryId).toBe(0);
    expect((await client.next('sendReceipt')).command.messageId?.entryId).toBe(3);
  });
});

describe('ids that name nothing', () => {
  const TEXTS = ['a', 'b', 'c'];

  /** A consumer that has been sent all of `TEXTS`, and the ledger id that they bear. */
  async function consumerHoldingAll(topic: string, subType: 'exclusive' | 'shared') {
    await publish(url, topic, TEXTS);
    const client = await WireClient.connect(url);
    const consumerId = await client.subscribe(topic, 's', subType);
    client.send({ type: 'flow', consumerId, messagePermits: 100 });
    const { ledgerId } = (await client.next('message')).command.messageId;
    for (const _ of TEXTS.slice(1)) await client.next('message');
    return { client, consumerId, ledgerId };
  }

  async function firstUnacknowledged(client: WireClient, topic: string): Promise<string> {
    const consumerId = await client.subscribe(topic, 's', 'exclusive');
    client.send({ type: 'flow', consumerId, messagePermits: 1 });
    return String(await nextPayload(client));
  }

  const pastTheEnd = (ledgerId: Int64): OutgoingMessageId[] => [
    { ledgerId, entryId: TEXTS.length },
    { ledgerId, entryId: INT64_MAX },
    { ledgerId: INT64_MAX, entryId: INT64_MAX },
  ];
  const beforeTheStart = (ledgerId: Int64): OutgoingMessageId[] => [
    { ledgerId, entryId: INT64_MIN },
    { ledgerId: -1, entryId: -1 },
    { ledgerId: Number(ledgerId) - 1, entryId: 0 },
    { ledgerId: Number(ledgerId) - 1, entryId: INT64_MAX },
    { ledgerId: INT64_MIN, entryId: INT64_MAX },
  ];

  test.for(['individual', 'cumulative'] as const)('%s acks of them acknowledge nothing', async (ackType) => {
    const topic = `acks-${ackType}`;
    const { client, consumerId, ledgerId } = await consumerHoldingAll(topic, 'exclusive');
    const ack = (id: OutgoingMessageId): Promise<Command> =>
      client.request((requestId) => ({ type: 'ack', consumerId, ackType, messageIds: [id], requestId }));
    for (const id of pastTheEnd(ledgerId)) expect(await ack(id)).toMatchObject(notAllowed(/not one that/));
    for (const id of beforeTheStart(ledgerId)) expect((await ack(id)).type).toBe('ackResponse');
    await client.request((requestId) => ({ type: 'closeConsumer', consumerId, requestId }));
    expect(await firstUnacknowledged(client, topic)).toBe('a');
  });

  test('redelivery of them redelivers nothing', async () => {
    const { client, consumerId, ledgerId } = await consumerHoldingAll('redelivery', 'shared');
    const messageIds = [...pastTheEnd(ledgerId), ...beforeTheStart(ledgerId), { ledgerId, entryId: 2 }];
    client.send({ type: 'redeliverUnacknowledgedMessages', consumerId, messageIds });
    expect(String(await nextPayload(client))).toBe('c');
    await publish(url, 'redelivery', ['d']);
    expect(String(await nextPayload(client))).toBe('d');
  });

  test('a seek past the end goes to the end, and one before the start to the start', async () => {
    const { client, consumerId, ledgerId } = await consumerHoldingAll('seeks', 'exclusive');
    await client.request((requestId) => ({ type: 'closeConsumer', consumerId, requestId }));
    const seekThenRead = async (messageId: OutgoingMessageId, published: string): Promise<string> => {
      const seeker = await WireClient.connect(url);
      const consumerId = await seeker.subscribe('seeks', 's', 'exclusive');
      const reply = await seeker.request((requestId) => ({ type: 'seek', consumerId, requestId, messageId }));
      expect(reply.type).toBe('success');
      await publish(url, 'seeks', [published]);
      return firstUnacknowledged(seeker, 'seeks').finally(() => seeker.close());
    };
    expect(await seekThenRead({ ledgerId: INT64_MAX, entryId: INT64_MAX }, 'd')).toBe('d');
    expect(await seekThenRead({ ledgerId, entryId: 1000 }, 'e')).toBe('e');
    for (const id of beforeTheStart(ledgerId)) expect(await seekThenRead(id, 'more')).toBe('a');
  });

  test('an unknown consumer gets its error where there is a reply, and is otherwise ignored', async () => {
    const client = await WireClient.connect(url);
    const consumerId = 404;
    const messageIds = [{ ledgerId: 1, entryId: 0 }];
    client.send({ type: 'flow', consumerId, messagePermits: 1 });
    client.send({ type: 'redeliverUnacknowledgedMessages', consumerId, messageIds });
    client.send({ type: 'ack', consumerId, ackType: 'individual', messageIds });
    for (const request of [
      { type: 'ack', ackType: 'individual', messageIds },
      { type: 'seek', messagePublishTime: 0 },
      { type: 'getLastMessageId' },
      { type: 'unsubscribe' },
    ] as const) {
      const reply = await client.request((requestId) => ({ ...request, consumerId, requestId }));
      expect(reply).toMatchObject({ error: 'consumerNotFound', message: expect.stringContaining('404') });
    }
    const closed = await client.request((requestId) => ({ type: 'closeConsumer', consumerId, requestId }));
    expect(closed.type).toBe('success');
  });

  test("an unknown producer's message goes nowhere, and closing it succeeds", async () => {
    const client = await WireClient.connect(url);
    const producerId = await client.createProducer('known');
    client.socket.write(sendFrame(404, 0, messageOf('stray')));
    client.socket.write(sendFrame(producerId, 0, messageOf('meant')));
    expect((await client.next('sendReceipt')).command.producerId).toBe(producerId);
    const closed = await client.request((requestId) => ({
      type: 'closeProducer',
      producerId: 404,
      requestId,
    }));
    expect(closed.type).toBe('success');
    expect(await storedTexts(url, 'known')).toEqual(['meant']);
  });
});

test('64-bit ids and sequence numbers are echoed exactly, and neighbours stay apart', async () => {
  const client = await WireClient.connect(url);
  // The first two are one and the same as doubles.
  const ids = [2n ** 53n, 2n ** 53n + 1n, INT64_MAX, INT64_MIN];
  for (const id of ids) {
    const topic = `wide${id}`;
    client.send({ type: 'producer', topic, producerId: id, requestId: id });
    expect((await client.next('producerSuccess')).command.requestId).toBe(id);
    const subscription = { subscription: 's', subType: 'exclusive', consumerEpoch: id } as const;
    client.send({ type: 'subscribe', ...subscription, topic, consumerId: id, requestId: id });
    expect((await client.next('success')).command.requestId).toBe(id);
    client.send({ type: 'flow', consumerId: id, messagePermits: 1 });
  }
  for (const id of ids) {
    const numbers = { producerId: id, sequenceId: id, highestSequenceId: id };
    const message = messageOf(`for ${id}`, { sequenceId: id, publishTime: id, eventTime: id });
    client.send({ type: 'send', ...numbers }, message);
    expect((await client.next('sendReceipt')).command).toMatchObject(numbers);
    expect(await client.next('message')).toMatchObject({
      command: { consumerId: id, consumerEpoch: id },
      message,
    });
    client.socket.write(sendFrame(id, id, messageOf('', { numMessagesInBatch: 0 })));
    expect((await client.next('sendError')).command).toMatchObject({ producerId: id, sequenceId: id });
  }
});
