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
  decodeBatch,
  encodeBatch,
  encodeMessage,
  PULSAR_COMPRESSIONS,
  readMessage,
} from '@varve/protocol/pulsar';
import { KiB } from '@varve/runtime';
import { expect } from 'vitest';
import { NO_COMPACTION, survives } from '../src/index.ts';
import { KEEP_ALL } from './machine-rig.ts';
import { until, withTiering } from './tiered-rig.ts';

// A simulation cannot wait for a real import.
await Promise.all([...COMPRESSIONS.map(loadBatchCodec), ...PULSAR_COMPRESSIONS.map(loadCodec)]);

/** Under a policy, with a pass as soon as any segment closes. */
export function compacting(compaction = {}, others = {}) {
  const eager = { ...NO_COMPACTION, byPolicy: true, minDirtyRatio: 0 };
  return { ...KEEP_ALL, segmentBytes: 4 * KiB, ...others, compaction: { ...eager, ...compaction } };
}

export const withCompaction = withTiering;

/** A row is `KEY:VALUE`, `KEY` for a tombstone, or `:VALUE` with no key. */
function parse(row) {
  const [key, value] = row.split(':');
  return {
    key: key === '' ? null : Buffer.from(key),
    value: value === undefined ? null : Buffer.from(value),
  };
}

export function kafkaBatch(rows, compression = 'none') {
  const records = rows.map((row, offsetDelta) => ({ ...parse(row), offsetDelta, timestamp: 1, headers: [] }));
  const payload = encodeRecordBatch(records, { codec: loadedBatchCodec(compression) });
  return { kind: 'records', format: 'kafka', recordCount: rows.length, timestamp: 1, payload };
}

export function pulsarBatch(rows, compression = 'none', fields = {}) {
  const messages = rows.map(parse).map(({ key, value }) => ({
    metadata: { partitionKey: key ?? undefined },
    payload: value ?? Buffer.alloc(0),
  }));
  const plain = encodeBatch(messages);
  const batch = { numMessagesInBatch: rows.length, compression, uncompressedSize: plain.length, ...fields };
  return { ...pulsarEntry(batch, loadedCodec(compression).compress(plain)), recordCount: rows.length };
}

export function pulsarMessage(row, fields = {}) {
  const { key, value } = parse(row);
  return pulsarEntry({ partitionKey: key ?? undefined, ...fields }, value ?? Buffer.alloc(0));
}

function pulsarEntry(fields, body) {
  const payload = encodeMessage({ producerName: 'p', sequenceId: 0, publishTime: 1, ...fields }, body);
  const kind = fields.chunkId === undefined ? 'records' : 'chunk';
  return { kind, format: 'pulsar', recordCount: 1, timestamp: 1, payload };
}

export function store({ log }, entry) {
  return new Promise((appended, failed) => log.append(entry, { appended, failed }));
}

/** Each in a batch of its own, and then closes the segment. */
export async function writeSegment(partition, ...rows) {
  for (const row of rows) await store(partition, typeof row === 'string' ? kafkaBatch([row]) : row);
  await partition.log.appender.finish();
}

export async function compactAll(rig, partition) {
  await partition.requestCompaction();
  await until(rig, () => !partition.compactionProgress.isCompacting, 10);
}

/** As `OFFSET ROW`. It checks that the entries leave out no offset, and say truly which records they have. */
export async function rowsOf(log) {
  const rows = [];
  let endOffset = null;
  for await (const entry of log.scan(0)) {
    expect(entry.firstOffset).toBe(endOffset ?? entry.firstOffset);
    endOffset = entry.endOffset;
    if (entry.kind === 'removed') continue;
    const records = recordsIn(entry);
    const indexes = Array.from({ length: entry.recordCount }, (_, index) => index);
    expect(records.map(({ index }) => index)).toEqual(indexes.filter((index) => survives(entry, index)));
    for (const { index, key, value } of records)
      rows.push(`${entry.firstOffset + index} ${key ?? ''}${value === null ? '' : `:${value}`}`);
  }
  return rows;
}

function recordsIn({ format, payload }) {
  if (format === 'kafka') {
    const records = [...recordsOf(payload, loadedBatchCodec(readBatchHeader(payload).compression), 2 ** 30)];
    return records.map((record) => ({ ...record, index: record.offsetDelta }));
  }
  const whole = readMessage(payload);
  const { compression, uncompressedSize, numMessagesInBatch } = whole.metadata;
  const plain = loadedCodec(compression).decompress(whole.payload, uncompressedSize);
  const messages = numMessagesInBatch === undefined ? [whole] : decodeBatch(plain, numMessagesInBatch);
  return messages.flatMap(({ metadata, payload: value }, index) =>
    metadata.compactedOut
      ? []
      : { index, key: metadata.partitionKey, value: value.length > 0 ? value : null },
  );
}
