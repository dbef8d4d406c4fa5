import { malformed } from '../../format-errors.ts';
import type { Reader } from '../wire/reader.ts';
import { varintBytes, type Writer } from '../wire/writer.ts';
import { NULL_SIZE, passShortRecords, type SoundRecords } from './short-records.ts';

// A record is:  size | attributes (1) | timestamp delta | offset delta | key | value | header count | headers
// Its numbers are signed varints. A key, a value and each half of a header are led by their size, or -1 for null.

/** Its name is UTF-8 by convention only, and need not be unique. */
export type RecordHeader = readonly [name: Buffer, value: Buffer | null];

export interface RecordContent {
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: readonly RecordHeader[];
}

/** Steps through the records of a batch, and makes an object only of those that are asked for. */
export class RecordCursor {
  timestampDelta = 0;
  offsetDelta = 0;
  private recordEnd = 0;

  constructor(private readonly reader: Reader) {}

  get hasMore(): boolean {
    return this.recordEnd < this.reader.source.length;
  }

  /** To be called first, if at all. Steps over as many of the first records as are short and sound. */
  passShort(maxCount: number): SoundRecords {
    const sound = passShortRecords(this.reader.source, maxCount);
    this.recordEnd = sound.bytes;
    return sound;
  }

  /** Reads the next record's deltas. */
  advance(): void {
    const { reader } = this;
    reader.position = this.recordEnd;
    reader.end = reader.source.length;
    const start = reader.skip(reader.varint());
    this.recordEnd = reader.position;
    reader.end = this.recordEnd;
    reader.position = start;
    reader.skip(1);
    this.timestampDelta = reader.varlong();
    this.offsetDelta = reader.varint();
  }

  /** Throws unless the rest of this record is well formed. Returns whether it has a key. */
  checkContent(): boolean {
    const { reader } = this;
    const hasKey = skipNullable(reader);
    skipNullable(reader);
    for (let left = this.headerCount(); left > 0; left--) {
      reader.skip(reader.varint());
      skipNullable(reader);
    }
    if (reader.remaining > 0) throw malformed('it is shorter than its stated size');
    return hasKey;
  }

  /** The rest of this record, which shares the batch's memory. It is given no headers if it has over `maxHeaders`. */
  readContent(maxHeaders = Number.POSITIVE_INFINITY): RecordContent & { readonly headerCount: number } {
    const { reader } = this;
    const key = readNullable(reader);
    const value = readNullable(reader);
    const headers: RecordHeader[] = [];
    const headerCount = this.headerCount();
    for (let left = headerCount > maxHeaders ? 0 : headerCount; left > 0; left--)
      headers.push([reader.bytes(reader.varint()), readNullable(reader)]);
    return { key, value, headers, headerCount };
  }

  private headerCount(): number {
    const count = this.reader.varint();
    if (count < 0 || count > this.reader.remaining) throw malformed(`it cannot hold ${count} headers`);
    return count;
  }
}

/** Returns false for a null. */
function skipNullable(reader: Reader): boolean {
  const size = reader.varint();
  if (size !== NULL_SIZE) reader.skip(size);
  return size !== NULL_SIZE;
}

function readNullable(reader: Reader): Buffer | null {
  const size = reader.varint();
  return size === NULL_SIZE ? null : reader.bytes(size);
}

export function writeRecord(
  writer: Writer,
  timestampDelta: number,
  offsetDelta: number,
  { key, value, headers }: RecordContent,
): void {
  let size = 1 + varintBytes(timestampDelta) + varintBytes(offsetDelta) + varintBytes(headers.length);
  size += nullableBytes(key) + nullableBytes(value);
  for (const [name, content] of headers) size += nullableBytes(name) + nullableBytes(content);

  writer.varint(size);
  writer.int8(0);
  writer.varint(timestampDelta);
  writer.varint(offsetDelta);
  writeNullable(writer, key);
  writeNullable(writer, value);
  writer.varint(headers.length);
  for (const [name, content] of headers) {
    writeNullable(writer, name);
    writeNullable(writer, content);
  }
}

function nullableBytes(bytes: Buffer | null): number {
  return bytes === null ? varintBytes(NULL_SIZE) : varintBytes(bytes.length) + bytes.length;
}

function writeNullable(writer: Writer, bytes: Buffer | null): void {
  writer.varint(bytes?.length ?? NULL_SIZE);
  if (bytes) writer.bytes(bytes);
}
