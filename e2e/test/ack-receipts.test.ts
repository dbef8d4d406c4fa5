import {
  buildAckSet,
  decodeBatch,
  decodeMessage,
  encodeBatch,
  encodeMessage,
  isUnacknowledged,
  type OutgoingMessageId,
} from '@varve/protocol/pulsar';
import { type Deferred, deferred } from '@varve/runtime';
import { expect, onTestFinished, test } from 'vitest';
import { Standalone } from '../src/standalone.ts';
import { type Received, WireClient } from '../src/wire-client.ts';

const TOPIC = 'halves';
const MESSAGES = 200_000;
const SENTINEL = -1;
const ENTRIES_PER_ACK = 10;

const isEven = (number: number): boolean => number % 2 === 0;

// Python's client cannot ask for receipts, so this one does, and kills the server on the last of them.
test.each([
  { title: 'unbatched', batchSize: 1 },
  { title: 'with batch-index acks', batchSize: 100 },
])(
  'of 200,000, exactly the half with no ack receipt arrives after kill -9: $title',
  async ({ batchSize }) => {
    const server = await Standalone.start();
    onTestFinished(() => server.kill());
    const numbers = Array.from({ length: MESSAGES }, (_, number) => number);
    await publish(server, numbers, batchSize);

    await acknowledgeEvenNumbers(server);
    await server.kill();
    await server.restart();

    await publish(server, [SENTINEL], 1);
    const survivors = await receiveUntilSentinel(server);
    expect(survivors.filter(isEven).slice(0, 10), 'acknowledged messages that came again').toEqual([]);
    expect(survivors.length, 'how many came').toBe(MESSAGES / 2);
    expect(new Set(survivors).size, 'how many different ones came').toBe(MESSAGES / 2);
  },
);

async function publish(server: Standalone, numbers: readonly number[], batchSize: number): Promise<void> {
  const client = await WireClient.connect(server.pulsarUrl);
  const producerId = await client.createProducer(TOPIC);
  const lastReceipt = failingOnClose(client);
  client.on('sendReceipt', ({ command }) => {
    if (command.sequenceId === numbers.length - batchSize) lastReceipt.resolve();
  });

  client.socket.cork();
  for (let sequenceId = 0; sequenceId < numbers.length; sequenceId += batchSize) {
    const message = messageOf(sequenceId, numbers.slice(sequenceId, sequenceId + batchSize));
    client.send({ type: 'send', producerId, sequenceId, numMessages: batchSize }, message);
  }
  client.socket.uncork();
  await lastReceipt.promise;
  await client.close();
}

/** Resolves on the last receipt, and leaves the consumer attached: closing it would make its acks durable. */
async function acknowledgeEvenNumbers(server: Standalone): Promise<void> {
  const client = await WireClient.connect(server.pulsarUrl);
  const consumerId = await client.subscribe(TOPIC, 'main', 'shared');
  const lastReceipt = failingOnClose(client);
  const unanswered = new Set<unknown>();
  let messageIds: OutgoingMessageId[] = [];
  let received = 0;

  client.on('message', (delivery) => {
    const numbers = numbersIn(delivery);
    received += numbers.length;
    if (numbers.some(isEven)) messageIds.push(ackOfEvenNumbers(delivery, numbers));
    if (messageIds.length < ENTRIES_PER_ACK) return;
    const requestId = client.newId();
    unanswered.add(requestId);
    client.send({ type: 'ack', consumerId, ackType: 'individual', messageIds, requestId });
    messageIds = [];
  });
  client.on('ackResponse', ({ command }) => {
    if (command.error) lastReceipt.reject(new Error(`an ack was refused: ${command.message}`));
    unanswered.delete(command.requestId);
    if (received === MESSAGES && unanswered.size === 0) lastReceipt.resolve();
  });
  client.send({ type: 'flow', consumerId, messagePermits: MESSAGES });
  await lastReceipt.promise;
}

async function receiveUntilSentinel(server: Standalone): Promise<number[]> {
  const client = await WireClient.connect(server.pulsarUrl);
  const consumerId = await client.subscribe(TOPIC, 'main', 'shared');
  const sentinel = failingOnClose(client);
  const received: number[] = [];
  client.on('message', (delivery) => {
    const { ackSet } = delivery.command;
    const isWanted = (index: number): boolean => ackSet.length === 0 || isUnacknowledged(ackSet, index);
    const numbers = numbersIn(delivery).filter((_, index) => isWanted(index));
    if (numbers.includes(SENTINEL)) sentinel.resolve();
    else received.push(...numbers);
  });
  client.send({ type: 'flow', consumerId, messagePermits: 2 * MESSAGES });
  await sentinel.promise;
  await client.close();
  return received;
}

function messageOf(sequenceId: number, numbers: readonly number[]): Buffer {
  const metadata = { producerName: 'numbers', sequenceId, publishTime: Date.now() };
  if (numbers.length === 1) return encodeMessage(metadata, Buffer.from(String(numbers[0])));
  const batch = numbers.map((number) => ({ payload: Buffer.from(String(number)) }));
  return encodeMessage({ ...metadata, numMessagesInBatch: batch.length }, encodeBatch(batch));
}

function numbersIn({ message }: Received<'message'>): number[] {
  const { metadata, payload } = decodeMessage(message);
  if (metadata.numMessagesInBatch === undefined) return [Number(payload.toString())];
  return decodeBatch(payload, metadata.numMessagesInBatch).map((single) => Number(single.payload.toString()));
}

function ackOfEvenNumbers({ command }: Received<'message'>, numbers: readonly number[]): OutgoingMessageId {
  const { ledgerId, entryId } = command.messageId;
  if (numbers.length === 1) return { ledgerId, entryId };
  const isStillWanted = numbers.map((number) => !isEven(number));
  return { ledgerId, entryId, ackSet: buildAckSet(numbers.length, (index) => isStillWanted[index] === true) };
}

function failingOnClose(client: WireClient): Deferred<void> {
  const outcome = deferred();
  void client.closed.then(() => outcome.reject(new Error('the broker closed the connection')));
  return outcome;
}
