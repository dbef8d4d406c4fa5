import { randomBytes } from 'node:crypto';
import { decodeMessage, encodeBatch, encodeCommandHead, encodeMessage } from '@varve/protocol/pulsar';
import { deferred, MiB } from '@varve/runtime';
import { WireClient } from '../src/wire-client.ts';

/** Frames are encoded once and sent round and round, so that the client costs next to nothing. */
const RING_FRAMES = 64;
const CONSUMER_WINDOW_BYTES = 8 * MiB;

export interface Workload {
  readonly topic: string;
  readonly messageBytes: number;
  /** One means no batching. */
  readonly batchMessages: number;
  readonly framesInFlight: number;
  readonly frames: number;
}

export interface Throughput {
  readonly mibPerSecond: number;
  readonly messagesPerSecond: number;
}

export interface PublishResult extends Throughput {
  readonly p50Ms: number;
  readonly p99Ms: number;
}

/** Keeps `framesInFlight` unanswered, and times each from its write to its receipt. */
export async function publish(
  url: string,
  workload: Workload,
  progress?: (frames: number) => void,
): Promise<PublishResult> {
  const client = await WireClient.connect(url);
  const ring = encodeRing(await client.createProducer(workload.topic), workload);
  const sentAtMs = new Float64Array(workload.frames);
  const latenciesMs = new Float64Array(workload.frames);
  const finished = deferred();
  let [sent, answered] = [0, 0];

  const fill = (): void => {
    const nowMs = performance.now();
    client.socket.cork();
    for (; sent < Math.min(answered + workload.framesInFlight, workload.frames); sent++) {
      sentAtMs[sent] = nowMs;
      client.socket.write(ring[sent % RING_FRAMES] ?? '');
    }
    client.socket.uncork();
  };
  client.on('sendReceipt', ({ command }) => {
    if (command.sequenceId !== answered % RING_FRAMES)
      finished.reject(new Error('a receipt came out of order'));
    latenciesMs[answered] = performance.now() - (sentAtMs[answered] ?? 0);
    answered++;
    progress?.(answered);
    if (answered === workload.frames) finished.resolve();
  });
  client.socket.on('data', fill);
  failOnTrouble(client, finished.reject);

  const startMs = performance.now();
  fill();
  await finished.promise;
  const throughput = throughputSince(startMs, workload);
  await client.close();
  latenciesMs.sort();
  const percentile = (share: number): number =>
    latenciesMs[Math.floor(workload.frames * share)] ?? Number.NaN;
  return { ...throughput, p50Ms: percentile(0.5), p99Ms: percentile(0.99) };
}

/** Receives and acknowledges the whole workload, checking every checksum and the order. */
export async function consume(url: string, workload: Workload): Promise<Throughput> {
  const client = await WireClient.connect(url);
  const consumerId = await client.subscribe(workload.topic, 'bench', 'exclusive');
  const windowFrames = Math.ceil(CONSUMER_WINDOW_BYTES / (workload.messageBytes * workload.batchMessages));
  const grant = (frames: number): void =>
    client.send({ type: 'flow', consumerId, messagePermits: frames * workload.batchMessages });
  const refillFrames = Math.ceil(windowFrames / 2);
  const finished = deferred();
  let received = 0;

  client.on('message', ({ command, message }) => {
    const { sequenceId } = decodeMessage(message).metadata;
    const isNext = command.messageId.entryId === (received * workload.batchMessages) % 2 ** 28;
    if (!isNext || sequenceId !== received % RING_FRAMES)
      finished.reject(new Error('a message came out of order'));
    if (++received === workload.frames) finished.resolve();
    if (received % refillFrames !== 0) return;
    client.send({ type: 'ack', consumerId, ackType: 'cumulative', messageIds: [command.messageId] });
    grant(refillFrames);
  });
  failOnTrouble(client, finished.reject);

  const startMs = performance.now();
  grant(windowFrames);
  await finished.promise;
  const throughput = throughputSince(startMs, workload);
  await client.close();
  return throughput;
}

function encodeRing(producerId: number, { messageBytes, batchMessages }: Workload): Buffer[] {
  return Array.from({ length: RING_FRAMES }, (_, sequenceId) => {
    const metadata = { producerName: 'bench', sequenceId, publishTime: Date.now() };
    const batch = Array.from({ length: batchMessages }, () => ({ payload: randomBytes(messageBytes) }));
    const message =
      batchMessages === 1
        ? encodeMessage(metadata, randomBytes(messageBytes))
        : encodeMessage({ ...metadata, numMessagesInBatch: batchMessages }, encodeBatch(batch));
    const head = encodeCommandHead(
      { type: 'send', producerId, sequenceId, numMessages: batchMessages },
      message.length,
    );
    return Buffer.concat([head, message]);
  });
}

function failOnTrouble(client: WireClient, fail: (error: Error) => void): void {
  for (const type of ['sendError', 'closeProducer', 'closeConsumer'] as const) {
    client.on(type, ({ command }) => fail(new Error(`the broker sent ${JSON.stringify(command)}`)));
  }
  void client.closed.then(() => fail(new Error('the broker closed the connection')));
}

/** Counts the messages' own bytes, and no headers. */
function throughputSince(startMs: number, { frames, batchMessages, messageBytes }: Workload): Throughput {
  const messagesPerSecond = (frames * batchMessages) / ((performance.now() - startMs) / 1000);
  return { messagesPerSecond, mibPerSecond: (messagesPerSecond * messageBytes) / MiB };
}
