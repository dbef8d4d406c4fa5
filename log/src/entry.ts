import { FormatError, MiB, readInt64, unknownVersion, writeInt64 } from '@varve/runtime';
import { LogError } from './log-error.ts';

/** Leaves room, within a ledger entry, for the headers around it. */
export const MAX_ENTRY_PAYLOAD_BYTES = 15 * MiB;
export const MAX_ENTRY_RECORDS = 2 ** 20;

// A position in these lists is the number on disk, so they only ever grow at the end.
const KINDS = ['records', 'chunk', 'deadLetter', 'redriven', 'removed'] as const;
const FORMATS = ['pulsar', 'kafka'] as const;

export interface ProducerStamp {
  readonly id: number;
  readonly epoch: number;
  readonly sequence: number;
}

/** One producer batch, as the client sent it. */
export interface NewEntry {
  /**
   * A `chunk` is part of one large message. The broker writes the others: a `deadLetter` is a copy of a message
   * that a subscription gave up on, and a `redriven` one has come back, for that subscription alone. A `removed` one
   * has no records and no payload, and spans offsets that compaction has emptied.
   */
  readonly kind: (typeof KINDS)[number];
  /** The protocol whose bytes the payload is. */
  readonly format: (typeof FORMATS)[number];
  readonly recordCount: number;
  /** The greatest of its records' timestamps. */
  readonly timestamp: number;
  readonly producer?: ProducerStamp | undefined;
  readonly deliverAt?: number | undefined;
  readonly payload: Buffer;
}

export interface LogEntry extends NewEntry {
  readonly firstOffset: number;
  /** One past its last offset. It spans `recordCount` offsets, unless it is `removed`. */
  readonly endOffset: number;
  readonly appendTime: number;
  /** How much of its segment comes before it. */
  readonly bytesBefore: number;
  /** Set if compaction has removed some of its records: a bit for each, which is set if it remains. */
  readonly survivors?: Uint8Array | undefined;
}

type StoredEntry = NewEntry & Pick<LogEntry, 'survivors'>;

/** The offsets of one entry, or of one record in it. */
export type Span = Pick<LogEntry, 'firstOffset' | 'endOffset'>;

// The place comes first and apart: it is all that the log adds to what the producer sent.
const FIRST_OFFSET_AT = 0;
const APPEND_TIME_AT = 8;
const VERSION_AT = 16;
const KIND_AT = 17;
const FORMAT_AT = 18;
const FLAGS_AT = 19;
const PAYLOAD_BYTES_AT = 20;
const RECORD_COUNT_AT = 24;
const SPAN_AT = 28;
const TIMESTAMP_AT = 32;
const FIXED_BYTES = 40;

const VERSION = 1;
const HAS_PRODUCER = 1;
const HAS_DELIVER_AT = 2;
const HAS_SURVIVORS = 4;
const PRODUCER_BYTES = 24;
const DELIVER_AT_BYTES = 8;

/** Throws `INVALID_ENTRY` for one past the limits. */
export function checkEntry(entry: NewEntry): void {
  const fault = faultOf(entry);
  if (fault) throw new LogError('INVALID_ENTRY', fault);
}

function faultOf({ payload, recordCount, timestamp }: NewEntry): string | undefined {
  if (payload.length > MAX_ENTRY_PAYLOAD_BYTES) {
    return `an entry of ${payload.length} bytes is over the limit of ${MAX_ENTRY_PAYLOAD_BYTES}`;
  }
  if (!Number.isInteger(recordCount) || recordCount < 1 || recordCount > MAX_ENTRY_RECORDS) {
    return `a batch holds from 1 to ${MAX_ENTRY_RECORDS} messages, not ${recordCount}`;
  }
  return Number.isSafeInteger(timestamp) ? undefined : `${timestamp} is not a time in milliseconds`;
}

function flagsOf(entry: NewEntry): number {
  return (entry.producer ? HAS_PRODUCER : 0) | (entry.deliverAt === undefined ? 0 : HAS_DELIVER_AT);
}

function headerBytes(flags: number): number {
  return (
    FIXED_BYTES +
    (flags & HAS_PRODUCER ? PRODUCER_BYTES : 0) +
    (flags & HAS_DELIVER_AT ? DELIVER_AT_BYTES : 0)
  );
}

export function storedBytesOf(entry: StoredEntry): number {
  return headerBytes(flagsOf(entry)) + (entry.survivors?.length ?? 0) + entry.payload.length;
}

/** What `readEntry` would give, but with `payload` for its own. The fields are in its order, so both have one shape. */
export function placedEntry(
  entry: NewEntry,
  payload: Buffer,
  { firstOffset, appendTime, bytesBefore }: Pick<LogEntry, 'firstOffset' | 'appendTime' | 'bytesBefore'>,
): LogEntry {
  const { kind, format, recordCount, timestamp, producer, deliverAt } = entry;
  const endOffset = firstOffset + recordCount;
  return {
    firstOffset,
    endOffset,
    appendTime,
    bytesBefore,
    kind,
    format,
    recordCount,
    timestamp,
    producer,
    deliverAt,
    survivors: undefined,
    payload,
  };
}

/** Takes `storedBytesOf(entry)` bytes of `target`, from `start`. */
export function writeEntry(
  target: Buffer,
  start: number,
  entry: StoredEntry,
  firstOffset: number,
  appendTime: number,
  span = entry.recordCount,
): void {
  writeInt64(target, firstOffset, start + FIRST_OFFSET_AT);
  writeInt64(target, appendTime, start + APPEND_TIME_AT);
  target.writeUInt8(VERSION, start + VERSION_AT);
  target.writeUInt8(KINDS.indexOf(entry.kind), start + KIND_AT);
  target.writeUInt8(FORMATS.indexOf(entry.format), start + FORMAT_AT);
  target.writeUInt8(flagsOf(entry) | (entry.survivors ? HAS_SURVIVORS : 0), start + FLAGS_AT);
  target.writeUInt32BE(entry.payload.length, start + PAYLOAD_BYTES_AT);
  target.writeUInt32BE(entry.recordCount, start + RECORD_COUNT_AT);
  target.writeUInt32BE(span, start + SPAN_AT);
  writeInt64(target, entry.timestamp, start + TIMESTAMP_AT);
  let position = start + FIXED_BYTES;
  if (entry.producer) {
    writeInt64(target, entry.producer.id, position);
    writeInt64(target, entry.producer.epoch, position + 8);
    writeInt64(target, entry.producer.sequence, position + 16);
    position += PRODUCER_BYTES;
  }
  if (entry.deliverAt !== undefined) {
    writeInt64(target, entry.deliverAt, position);
    position += DELIVER_AT_BYTES;
  }
  if (entry.survivors) {
    target.set(entry.survivors, position);
    position += entry.survivors.length;
  }
  target.set(entry.payload, position);
}

/** The entry at `start` of a block that is `blockAt` bytes into its segment. Its payload shares memory with `source`. */
export function readEntry(source: Buffer, start: number, blockAt: number): LogEntry {
  if (start + FIXED_BYTES > source.length)
    throw new FormatError('MALFORMED', 'a log entry ends in its header');
  const version = source.readUInt8(start + VERSION_AT);
  if (version !== VERSION) throw unknownVersion('a log entry', version, VERSION);
  const kind = KINDS[source.readUInt8(start + KIND_AT)];
  const format = FORMATS[source.readUInt8(start + FORMAT_AT)];
  const flags = source.readUInt8(start + FLAGS_AT);
  if (!kind || !format || flags > (HAS_PRODUCER | HAS_DELIVER_AT | HAS_SURVIVORS)) {
    throw new FormatError(
      'UNKNOWN_VERSION',
      'a log entry is of a kind that this build cannot read: upgrade Varve',
    );
  }
  const recordCount = source.readUInt32BE(start + RECORD_COUNT_AT);
  const headerEnd = start + headerBytes(flags);
  const payloadAt = headerEnd + (flags & HAS_SURVIVORS ? Math.ceil(recordCount / 8) : 0);
  const end = payloadAt + source.readUInt32BE(start + PAYLOAD_BYTES_AT);
  if (end > source.length) throw new FormatError('MALFORMED', 'a log entry ends in its payload');

  const firstOffset = readInt64(source, start + FIRST_OFFSET_AT);
  return {
    firstOffset,
    endOffset: firstOffset + source.readUInt32BE(start + SPAN_AT),
    appendTime: readInt64(source, start + APPEND_TIME_AT),
    bytesBefore: blockAt + start,
    kind,
    format,
    recordCount,
    timestamp: readInt64(source, start + TIMESTAMP_AT),
    producer: flags & HAS_PRODUCER ? readProducer(source, start + FIXED_BYTES) : undefined,
    deliverAt: flags & HAS_DELIVER_AT ? readInt64(source, headerEnd - DELIVER_AT_BYTES) : undefined,
    survivors: flags & HAS_SURVIVORS ? source.subarray(headerEnd, payloadAt) : undefined,
    payload: source.subarray(payloadAt, end),
  };
}

function readProducer(source: Buffer, at: number): ProducerStamp {
  return {
    id: readInt64(source, at),
    epoch: readInt64(source, at + 8),
    sequence: readInt64(source, at + 16),
  };
}
