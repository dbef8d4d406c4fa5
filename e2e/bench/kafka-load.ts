import { randomBytes } from 'node:crypto';
import {
  BATCH_HEADER_BYTES,
  encodeRecordBatch,
  readBatchHeader,
  splitBatches,
  verifyBatchChecksum,
} from '@varve/protocol/kafka';
import { crc32c, joinChecksums, MiB } from '@varve/runtime';
import { KafkaWireClient } from '../src/kafka-wire-client.ts';
import { type Throughput, throughputOf, type Workload } from './load.ts';
import { RING_FRAMES } from './sender.ts';

export const PRODUCE_VERSION = 11;
export const FETCH_VERSION = 12;
/** The Java client's defaults. */
export const FETCH = { maxWaitMs: 500, minBytes: 1, maxBytes: 50 * MiB };

const CHECKSUM_AT = 17;
const BASE_SEQUENCE_AT = 53;

interface ReadyBatch {
  readonly bytes: Buffer;
  readonly recordsChecksum: number;
}

export interface FetchWorkload extends Workload {
  /** `max.partition.fetch.bytes`. */
  readonly fetchBytes: number;
}

/** An idempotent producer that keeps `framesInFlight` requests unanswered, each with one batch. */
export async function produce(address: string, workload: Workload): Promise<Throughput> {
  const { topic: name, frames, framesInFlight, batchMessages } = workload;
  const client = await KafkaWireClient.connect(address);
  await client.call('metadata', 12, { topics: [{ name }] });
  const { producerId: id } = await client.call('initProducerId', 4, { transactionTimeoutMs: 0 });
  // A batch is stamped afresh each time round, which it must not be while it is in flight.
  const ring = Array.from({ length: Math.max(RING_FRAMES, framesInFlight) }, () => batchOf(workload, id));
  let sent = 0;

  const sendInTurn = async (): Promise<void> => {
    while (sent < frames) {
      const frame = sent++;
      const records = stamp(ring[frame % ring.length] as ReadyBatch, frame * batchMessages);
      const topics = [{ name, partitions: [{ index: 0, records }] }];
      const response = await client.call('produce', PRODUCE_VERSION, { acks: -1, timeoutMs: 30_000, topics });
      const outcome = response.topics[0]?.partitions[0];
      if (outcome?.baseOffset !== frame * batchMessages)
        throw new Error(`the broker answered ${JSON.stringify(outcome)}`);
    }
  };
  const startMs = performance.now();
  await Promise.all(Array.from({ length: framesInFlight }, sendInTurn));
  const throughput = throughputOf(performance.now() - startMs, workload);
  await client.close();
  return throughput;
}

/** Reads the whole workload, checking every checksum and the order. As Java does, it asks on before it checks. */
export async function fetchAll(address: string, workload: FetchWorkload): Promise<Throughput> {
  const client = await KafkaWireClient.connect(address);
  await client.call('metadata', 12, { topics: [{ name: workload.topic }] });
  const endOffset = workload.frames * workload.batchMessages;
  const startMs = performance.now();
  let fetching = fetchFrom(client, workload, 0);
  for (let offset = 0; offset < endOffset; ) {
    const batches = await fetching;
    for (const { baseOffset, recordCount } of batches.map(readBatchHeader)) {
      if (baseOffset !== offset) throw new Error('a batch came out of order');
      offset += recordCount;
    }
    if (offset < endOffset) fetching = fetchFrom(client, workload, offset);
    for (const batch of batches) verifyBatchChecksum(batch);
  }
  const throughput = throughputOf(performance.now() - startMs, workload);
  await client.close();
  return throughput;
}

async function fetchFrom(
  client: KafkaWireClient,
  { topic: name, fetchBytes }: FetchWorkload,
  fetchOffset: number,
): Promise<Buffer[]> {
  const topics = [{ name, partitions: [{ index: 0, fetchOffset, maxBytes: fetchBytes }] }];
  const response = await client.call('fetch', FETCH_VERSION, { ...FETCH, topics });
  const { errorCode, records } = response.topics[0]?.partitions[0] ?? {};
  if (errorCode !== 0 || !records) throw new Error(`the broker answered a fetch with error ${errorCode}`);
  return splitBatches(records);
}

function batchOf({ batchMessages, messageBytes }: Workload, producerId: number): ReadyBatch {
  const records = Array.from({ length: batchMessages }, (_, offsetDelta) => ({
    offsetDelta,
    timestamp: Date.now(),
    key: null,
    value: randomBytes(messageBytes),
    headers: [],
  }));
  const bytes = encodeRecordBatch(records, { producer: { id: producerId, epoch: 0, baseSequence: 0 } });
  return { bytes, recordsChecksum: crc32c(bytes.subarray(BATCH_HEADER_BYTES)) };
}

/** It does not read the records, so that this client costs as little as Pulsar's, whose frames never change. */
function stamp({ bytes, recordsChecksum }: ReadyBatch, baseSequence: number): Buffer {
  bytes.writeInt32BE(baseSequence, BASE_SEQUENCE_AT);
  const ofHeader = crc32c(bytes.subarray(CHECKSUM_AT + 4, BATCH_HEADER_BYTES));
  bytes.writeUInt32BE(
    joinChecksums(ofHeader, recordsChecksum, bytes.length - BATCH_HEADER_BYTES),
    CHECKSUM_AT,
  );
  return bytes;
}
