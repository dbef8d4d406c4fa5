import { loadCodec, loadedCodec } from '@varve/protocol/compression';
import {
  COMPRESSIONS,
  encodeRecordBatch,
  loadBatchCodec,
  loadedBatchCodec,
  readBatchHeader,
  recordsOf,
} from '@varve/protocol/kafka';
import {
  DEFAULT_MAX_MESSAGE_BYTES,
  encodeMessage,
  PULSAR_COMPRESSIONS,
  readMessage,
} from '@varve/protocol/pulsar';
import { expect } from 'vitest';
import { FakeClient, subscribe } from './cluster-rig.ts';

// A simulation cannot wait for a real import.
await Promise.all([...COMPRESSIONS.map(loadBatchCodec), ...PULSAR_COMPRESSIONS.map(loadCodec)]);

const toBytes = (value) => (typeof value === 'string' ? Buffer.from(value) : value);

/** It stays loaded. */
export async function partitionOf(broker, topic) {
  const holder = await subscribe(broker, topic, 'shared', { subscription: 'holder', durable: false });
  return holder.subscription.scene;
}

/** Stores a batch as a Kafka producer's would be. */
export function storeRecords(partition, records, compression = 'none') {
  const whole = records.map(({ key = null, value, headers = [], timestamp = 1000 }, offsetDelta) => ({
    offsetDelta,
    timestamp,
    key: toBytes(key),
    value: toBytes(value),
    headers,
  }));
  const payload = encodeRecordBatch(whole, { codec: loadedBatchCodec(compression) });
  const timestamp = readBatchHeader(payload).maxTimestamp;
  return partition.inlet.append([
    { kind: 'records', format: 'kafka', recordCount: whole.length, timestamp, payload },
  ]);
}

/** What a Kafka reader gets, with all bytes but the value's as text. */
export async function fetchAll(partition, from = 0) {
  const fetched = [];
  for await (const entry of partition.log.scan(from)) {
    const batch = await partition.context.kafkaBatches.of(entry, partition);
    const { lastOffsetDelta, compression } = readBatchHeader(batch);
    expect(entry.firstOffset + lastOffsetDelta + 1).toBe(entry.endOffset);
    for (const record of recordsOf(batch, loadedBatchCodec(compression), 2 ** 30)) {
      fetched.push({
        offset: entry.firstOffset + record.offsetDelta,
        timestamp: record.timestamp,
        key: record.key?.toString(),
        value: record.value,
        headers: Object.fromEntries(record.headers.map((header) => header.map(String))),
      });
    }
  }
  return fetched;
}

/** Holds each delivery to the limits of a real client, and decompresses it. */
export class LimitedClient extends FakeClient {
  entries = [];

  deliver(delivery) {
    const { entry } = delivery;
    const { metadata, payload } = readMessage(entry.payload);
    expect(payload.length).toBeLessThanOrEqual(DEFAULT_MAX_MESSAGE_BYTES);
    expect(entry.payload.length).toBeLessThanOrEqual(DEFAULT_MAX_MESSAGE_BYTES + 10_000);
    this.entries.push({ firstOffset: entry.firstOffset, endOffset: entry.endOffset, metadata });
    const plain = loadedCodec(metadata.compression).decompress(payload, metadata.uncompressedSize);
    super.deliver({ ...delivery, entry: { ...entry, payload: encodeMessage(metadata, plain) } });
  }
}
