import { loadCodec } from '@varve/protocol/compression';
import {
  encodeRecordBatch,
  loadBatchCodec,
  readBatchHeader,
  recordsOf,
  verifyBatchChecksum,
} from '@varve/protocol/kafka';
import { decodeBatch, decodeMessage, encodeBatch, encodeMessage } from '@varve/protocol/pulsar';
import { MiB } from '@varve/runtime';

/** Each record is `{ key, value, headers, timestamp }`, of which it needs only the value. */
export async function kafkaEntry(records, compression = 'none') {
  const whole = records.map((record, offsetDelta) => ({
    key: null,
    headers: [],
    timestamp: 1000,
    ...record,
    offsetDelta,
  }));
  const payload = encodeRecordBatch(whole, { codec: await loadBatchCodec(compression) });
  const timestamp = Math.max(...whole.map((record) => record.timestamp));
  return { kind: 'records', format: 'kafka', recordCount: records.length, timestamp, payload };
}

/** Each message is `{ metadata, payload }`. One that is not `isBatched` has its metadata outside. */
export async function pulsarEntry(
  messages,
  { compression = 'none', isBatched = true, version, outer = {} } = {},
) {
  const plain = isBatched ? encodeBatch(messages) : messages[0].payload;
  const schemaVersion =
    version === undefined ? undefined : Buffer.from(version.toString(16).padStart(16, '0'), 'hex');
  const metadata = {
    ...{
      producerName: 'p',
      sequenceId: 7,
      publishTime: 1000,
      compression,
      uncompressedSize: plain.length,
      schemaVersion,
    },
    ...(isBatched ? { numMessagesInBatch: messages.length } : messages[0].metadata),
    ...outer,
  };
  const payload = encodeMessage(metadata, (await loadCodec(compression)).compress(plain));
  return {
    kind: 'records',
    format: 'pulsar',
    recordCount: isBatched ? messages.length : 1,
    timestamp: 1000,
    payload,
  };
}

/** All that a client is told of an entry, however it is compressed. */
export async function seenIn({ payload, ...entry }) {
  if (entry.kind === 'removed') return entry;
  if (entry.format === 'kafka') {
    verifyBatchChecksum(payload);
    const { compression, ...header } = readBatchHeader(payload);
    return {
      ...entry,
      header,
      records: [...recordsOf(payload, await loadBatchCodec(compression), 64 * MiB)],
    };
  }
  const message = decodeMessage(payload);
  const { compression, uncompressedSize, ...metadata } = message.metadata;
  if (metadata.encryptionKeys.length > 0 || metadata.uuid) return { ...entry, payload };
  const plain = (await loadCodec(compression)).decompress(message.payload, uncompressedSize);
  const count = metadata.numMessagesInBatch;
  return { ...entry, metadata, messages: count === undefined ? plain : decodeBatch(plain, count) };
}
