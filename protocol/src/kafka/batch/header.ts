import { crc32c, FormatError, readInt64, writeInt64 } from '@varve/runtime';
import { malformed } from '../../format-errors.ts';
import { COMPRESSIONS, type Compression } from '../compression/index.ts';

// The place, which a broker sets, is outside the checksum. That covers all from the attributes on.
const BASE_OFFSET_AT = 0;
const LENGTH_AT = 8;
const LEADER_EPOCH_AT = 12;
const MAGIC_AT = 16;
export const CHECKSUM_AT = 17;
const ATTRIBUTES_AT = 21;
const LAST_OFFSET_DELTA_AT = 23;
const BASE_TIMESTAMP_AT = 27;
const MAX_TIMESTAMP_AT = 35;
const PRODUCER_ID_AT = 43;
const PRODUCER_EPOCH_AT = 51;
const BASE_SEQUENCE_AT = 53;
const RECORD_COUNT_AT = 57;
export const BATCH_HEADER_BYTES = 61;

const MAGIC = 2;
const COMPRESSION_BITS = 0x07;
const HAS_APPEND_TIME = 0x08;
const IS_TRANSACTIONAL = 0x10;
const IS_CONTROL = 0x20;

export const NO_TIMESTAMP = -1;
export const NO_PRODUCER: BatchProducer = { id: -1, epoch: -1, baseSequence: -1 };

export interface BatchProducer {
  readonly id: number;
  readonly epoch: number;
  readonly baseSequence: number;
}

export interface BatchHeader {
  readonly baseOffset: number;
  readonly leaderEpoch: number;
  readonly compression: Compression;
  /** Every record has `maxTimestamp` for its time, whatever it says itself. */
  readonly hasAppendTime: boolean;
  readonly isTransactional: boolean;
  readonly isControl: boolean;
  readonly lastOffsetDelta: number;
  readonly baseTimestamp: number;
  readonly maxTimestamp: number;
  readonly producer: BatchProducer;
  readonly recordCount: number;
}

/** Throws `FormatError` unless these bytes are exactly one batch. It checks nothing else. */
export function readBatchHeader(batch: Buffer): BatchHeader {
  if (batch.length > MAGIC_AT && batch[MAGIC_AT] !== MAGIC)
    throw new FormatError('UNKNOWN_VERSION', `the records are of format ${batch[MAGIC_AT]}, not ${MAGIC}`);
  if (batch.length < BATCH_HEADER_BYTES) throw malformed('the batch is cut short');
  const stated = batchBytesAt(batch, 0);
  if (stated !== batch.length) throw malformed(`the batch has ${batch.length} bytes, and says ${stated}`);
  const attributes = batch.readInt16BE(ATTRIBUTES_AT);
  const compression = COMPRESSIONS[attributes & COMPRESSION_BITS];
  if (!compression) throw malformed(`there is no compression ${attributes & COMPRESSION_BITS}`);
  return {
    baseOffset: readInt64(batch, BASE_OFFSET_AT),
    leaderEpoch: batch.readInt32BE(LEADER_EPOCH_AT),
    compression,
    hasAppendTime: (attributes & HAS_APPEND_TIME) !== 0,
    isTransactional: (attributes & IS_TRANSACTIONAL) !== 0,
    isControl: (attributes & IS_CONTROL) !== 0,
    lastOffsetDelta: batch.readInt32BE(LAST_OFFSET_DELTA_AT),
    baseTimestamp: readInt64(batch, BASE_TIMESTAMP_AT),
    maxTimestamp: readInt64(batch, MAX_TIMESTAMP_AT),
    producer: {
      id: readInt64(batch, PRODUCER_ID_AT),
      epoch: batch.readInt16BE(PRODUCER_EPOCH_AT),
      baseSequence: batch.readInt32BE(BASE_SEQUENCE_AT),
    },
    recordCount: batch.readInt32BE(RECORD_COUNT_AT),
  };
}

/** Fills in the start of a batch whose records are in place. */
export function writeBatchHeader(batch: Buffer, header: BatchHeader): void {
  const attributes =
    COMPRESSIONS.indexOf(header.compression) |
    (header.hasAppendTime ? HAS_APPEND_TIME : 0) |
    (header.isTransactional ? IS_TRANSACTIONAL : 0) |
    (header.isControl ? IS_CONTROL : 0);
  writePlace(batch, batch.length, header.baseOffset, header.leaderEpoch);
  batch[MAGIC_AT] = MAGIC;
  batch.writeInt16BE(attributes, ATTRIBUTES_AT);
  batch.writeInt32BE(header.lastOffsetDelta, LAST_OFFSET_DELTA_AT);
  writeInt64(batch, header.baseTimestamp, BASE_TIMESTAMP_AT);
  writeInt64(batch, header.maxTimestamp, MAX_TIMESTAMP_AT);
  writeInt64(batch, header.producer.id, PRODUCER_ID_AT);
  batch.writeInt16BE(header.producer.epoch, PRODUCER_EPOCH_AT);
  batch.writeInt32BE(header.producer.baseSequence, BASE_SEQUENCE_AT);
  batch.writeInt32BE(header.recordCount, RECORD_COUNT_AT);
  batch.writeUInt32BE(checksumOf(batch), CHECKSUM_AT);
}

export function verifyBatchChecksum(batch: Buffer): void {
  if (batch.readUInt32BE(CHECKSUM_AT) !== checksumOf(batch))
    throw new FormatError('BAD_CHECKSUM', 'the checksum does not match the batch');
}

/** A stored batch as it is served, in two pieces. The stored bytes are neither copied nor changed. */
export function placeBatch(batch: Buffer, baseOffset: number, leaderEpoch: number): [Buffer, Buffer] {
  const place = Buffer.allocUnsafe(MAGIC_AT);
  writePlace(place, batch.length, baseOffset, leaderEpoch);
  return [place, batch.subarray(MAGIC_AT)];
}

/** The batches of a fetch. Kafka may cut the last one short, and then it is left out. */
export function splitBatches(records: Buffer): Buffer[] {
  const batches: Buffer[] = [];
  for (let start = 0; start + BATCH_HEADER_BYTES <= records.length; ) {
    const bytes = batchBytesAt(records, start);
    if (bytes < BATCH_HEADER_BYTES) throw malformed(`a batch says that it has ${bytes} bytes`);
    if (start + bytes > records.length) break;
    batches.push(records.subarray(start, start + bytes));
    start += bytes;
  }
  return batches;
}

function writePlace(target: Buffer, batchBytes: number, baseOffset: number, leaderEpoch: number): void {
  writeInt64(target, baseOffset, BASE_OFFSET_AT);
  target.writeInt32BE(batchBytes - LEADER_EPOCH_AT, LENGTH_AT);
  target.writeInt32BE(leaderEpoch, LEADER_EPOCH_AT);
}

function batchBytesAt(source: Buffer, start: number): number {
  return LEADER_EPOCH_AT + source.readInt32BE(start + LENGTH_AT);
}

function checksumOf(batch: Buffer): number {
  return crc32c(batch.subarray(ATTRIBUTES_AT));
}
