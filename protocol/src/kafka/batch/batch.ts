import { invariant } from '@varve/runtime';
import { type BatchCodec, UNCOMPRESSED } from '../compression/index.ts';
import { Reader } from '../wire/reader.ts';
import { Writer } from '../wire/writer.ts';
import {
  BATCH_HEADER_BYTES,
  type BatchHeader,
  type BatchProducer,
  NO_PRODUCER,
  NO_TIMESTAMP,
  readBatchHeader,
  writeBatchHeader,
} from './header.ts';
import { type RecordContent, RecordCursor, writeRecord } from './record.ts';

export interface KafkaRecord extends RecordContent {
  /** From the batch's base offset. */
  readonly offsetDelta: number;
  readonly timestamp: number;
}

export interface BatchOptions {
  readonly baseOffset?: number;
  readonly leaderEpoch?: number;
  readonly producer?: BatchProducer;
  readonly codec?: BatchCodec;
}

/** The records of a batch, one at a time. Throws only `FormatError`. */
export function* recordsOf(batch: Buffer, codec: BatchCodec, limitBytes: number): Generator<KafkaRecord> {
  const bounds = { limitBytes, maxHeaders: Number.POSITIVE_INFINITY };
  for (const { headerCount: _, ...record } of boundedRecordsOf(batch, codec, bounds)) yield record;
}

/** Like `recordsOf`, for a batch from anybody. A record that has over `maxHeaders` is given none, but has their count. */
export function* boundedRecordsOf(
  batch: Buffer,
  codec: BatchCodec,
  { limitBytes, maxHeaders }: { readonly limitBytes: number; readonly maxHeaders: number },
): Generator<KafkaRecord & { readonly headerCount: number }> {
  const header = readBatchHeader(batch);
  const cursor = openRecords(batch, header, codec, limitBytes);
  while (cursor.hasMore) {
    cursor.advance();
    const timestamp = timestampAt(cursor, header);
    const { key, value, headers, headerCount } = cursor.readContent(maxHeaders);
    yield { offsetDelta: cursor.offsetDelta, timestamp, key, value, headers, headerCount };
  }
}

/** Like `recordsOf`, but leaves the content unread: a record can have millions of headers. */
export function* timesOf(
  batch: Buffer,
  codec: BatchCodec,
  limitBytes: number,
): Generator<Pick<KafkaRecord, 'offsetDelta' | 'timestamp'>> {
  const header = readBatchHeader(batch);
  const cursor = openRecords(batch, header, codec, limitBytes);
  while (cursor.hasMore) {
    cursor.advance();
    yield { offsetDelta: cursor.offsetDelta, timestamp: timestampAt(cursor, header) };
  }
}

function timestampAt(cursor: RecordCursor, header: BatchHeader): number {
  return header.hasAppendTime ? header.maxTimestamp : header.baseTimestamp + cursor.timestampDelta;
}

export function openRecords(
  batch: Buffer,
  header: BatchHeader,
  codec: BatchCodec,
  limitBytes: number,
): RecordCursor {
  invariant(codec.name === header.compression, 'a batch is read with its own codec');
  return new RecordCursor(new Reader(codec.decompress(batch.subarray(BATCH_HEADER_BYTES), limitBytes)));
}

/** @param records at least one, in the order of their offsets */
export function encodeRecordBatch(records: readonly KafkaRecord[], options: BatchOptions = {}): Buffer {
  const { baseOffset = 0, leaderEpoch = -1, producer = NO_PRODUCER, codec = UNCOMPRESSED } = options;
  const [first, last] = [records[0], records.at(-1)];
  invariant(first && last, 'a batch has a record');
  const writer = new Writer();
  let maxTimestamp = NO_TIMESTAMP;
  for (const record of records) {
    writeRecord(writer, record.timestamp - first.timestamp, record.offsetDelta, record);
    maxTimestamp = Math.max(maxTimestamp, record.timestamp);
  }
  const pieces = codec === UNCOMPRESSED ? writer.finish() : [codec.compress(Buffer.concat(writer.finish()))];
  const batch = Buffer.concat([Buffer.allocUnsafe(BATCH_HEADER_BYTES), ...pieces]);
  writeBatchHeader(batch, {
    baseOffset,
    leaderEpoch,
    compression: codec.name,
    hasAppendTime: false,
    isTransactional: false,
    isControl: false,
    lastOffsetDelta: last.offsetDelta,
    baseTimestamp: first.timestamp,
    maxTimestamp,
    producer,
    recordCount: records.length,
  });
  return batch;
}
