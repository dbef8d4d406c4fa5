import { invariant } from '@varve/runtime';
import { malformed } from '../format-errors.ts';
import { DELIMITED, FIXED_64, type Int64, VARINT } from './wire.ts';
import type { WireReader } from './wire-reader.ts';
import type { WireWriter } from './wire-writer.ts';

/** How one value goes on the wire. It is read as a `Decoded`, and can be written from any `Encodable`. */
export interface ValueType<Decoded, Encodable = Decoded> {
  readonly wireType: number;
  read(reader: WireReader): Decoded;
  write(writer: WireWriter, value: Encodable): void;
}

export const int32: ValueType<number> = {
  wireType: VARINT,
  read: (reader) => reader.int32(),
  write: (writer, value) => writer.int32(value),
};

export const uint32: ValueType<number> = {
  wireType: VARINT,
  read: (reader) => reader.int32() >>> 0,
  write: (writer, value) => writer.uint32(value),
};

/** Also serves for `uint64`, which has the same bytes, and which Java reads as signed too. */
export const int64: ValueType<Int64> = {
  wireType: VARINT,
  read: (reader) => reader.int64(),
  write: (writer, value) => writer.int64(value),
};

export const bool: ValueType<boolean> = {
  wireType: VARINT,
  read: (reader) => reader.bool(),
  write: (writer, value) => writer.uint32(value ? 1 : 0),
};

export const double: ValueType<number> = {
  wireType: FIXED_64,
  read: (reader) => reader.double(),
  write: (writer, value) => writer.double(value),
};

export const string: ValueType<string> = {
  wireType: DELIMITED,
  read: (reader) => reader.string(),
  write: (writer, value) => writer.string(value),
};

/** A decoded value shares memory with its message: copy it to keep it for long. */
export const bytes: ValueType<Buffer, Uint8Array> = {
  wireType: DELIMITED,
  read: (reader) => reader.bytes(),
  write: (writer, value) => writer.bytes(value),
};

/** A string field whose exact bytes matter, even when they are not UTF-8. */
export const rawString: ValueType<Buffer, Uint8Array | string> = {
  wireType: DELIMITED,
  read: (reader) => reader.bytes(),
  write: (writer, value) => (typeof value === 'string' ? writer.string(value) : writer.bytes(value)),
};

/** Names numbered from 0. A number past the last is malformed, unless `whenUnknown` stands in for it. */
export class Enumeration<const Name extends string> implements ValueType<Name> {
  readonly wireType = VARINT;

  constructor(
    readonly names: readonly Name[],
    private readonly whenUnknown?: NoInfer<Name>,
  ) {}

  read(reader: WireReader): Name {
    const number = reader.int32();
    const name = this.names[number] ?? this.whenUnknown;
    if (name === undefined) throw malformed(`${number} is not a known value`);
    return name;
  }

  write(writer: WireWriter, name: Name): void {
    const number = this.names.indexOf(name);
    invariant(number >= 0, 'an enum field holds one of its names');
    writer.uint32(number);
  }
}
