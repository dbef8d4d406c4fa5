import { invariant } from '@varve/runtime';
import { malformed } from '../../format-errors.ts';
import { Field, type Layout, type ValueType } from './field.ts';
import type { Reader } from './reader.ts';
import type { Writer } from './writer.ts';

export const MAX_STRING_BYTES = 0x7fff;
/** A topic id is 32 hexadecimal digits. This one means none. */
export const NO_UUID = '0'.repeat(32);

const NULL_LENGTH = -1;
const UUID_BYTES = 16;
const NO_BYTES: Buffer = Buffer.alloc(0);
const NO_ELEMENTS: readonly never[] = Object.freeze([]);

type Plain<Decoded, Encodable = Decoded> = Field<Decoded, Encodable, false>;

function integer(width: 'int8' | 'int16' | 'int32' | 'int64'): Plain<number> {
  return Field.of<number>({
    blank: 0,
    read: (reader) => reader[width](),
    write: (writer, value) => writer[width](value),
  });
}

export const int8 = integer('int8');
export const int16 = integer('int16');
export const int32 = integer('int32');
export const int64 = integer('int64');

export const bool = Field.of<boolean>({
  blank: false,
  read: (reader) => reader.int8() !== 0,
  write: (writer, value) => writer.int8(value ? 1 : 0),
});

export const uuid = Field.of<string>({
  blank: NO_UUID,
  read: (reader) => reader.bytes(UUID_BYTES).toString('hex'),
  write(writer, value) {
    const bytes = Buffer.from(value, 'hex');
    invariant(bytes.length === UUID_BYTES, 'an id has 32 hexadecimal digits');
    writer.bytes(bytes);
  },
});

/** What follows a length. */
interface Content<Decoded, Encodable> {
  readonly blank: Decoded & Encodable;
  /** Of the length, where that is not a varint. */
  readonly width: 'int16' | 'int32';
  lengthOf(value: Encodable): number;
  read(reader: Reader, length: number, layout: Layout): Decoded;
  write(writer: Writer, value: Encodable, length: number, layout: Layout): void;
}

/** A type that is led by its length, where -1 means null. */
class Sized<Decoded, Encodable> implements ValueType<Decoded | null, Encodable | null> {
  readonly blank: Decoded | null;

  /** @param nullSince in earlier versions a null is refused, and written as an empty value */
  constructor(
    private readonly content: Content<Decoded, Encodable>,
    private readonly nullSince: number,
  ) {
    this.blank = Number.isFinite(nullSince) ? null : content.blank;
  }

  read(reader: Reader, layout: Layout): Decoded | null {
    const length = layout.isFlexible ? reader.unsignedVarint() - 1 : reader[this.content.width]();
    if (length >= 0) return this.content.read(reader, length, layout);
    if (layout.version < this.nullSince) throw malformed('it is null, and may not be');
    return null;
  }

  write(writer: Writer, given: Encodable | null, layout: Layout): void {
    const { content } = this;
    const value = given ?? (layout.version < this.nullSince ? content.blank : null);
    const length = value === null ? NULL_LENGTH : content.lengthOf(value);
    if (layout.isFlexible) writer.unsignedVarint(length + 1);
    else writer[content.width](length);
    if (value !== null) content.write(writer, value, length, layout);
  }
}

function neverNull<Decoded, Encodable>(content: Content<Decoded, Encodable>): Plain<Decoded, Encodable> {
  return Field.of(new Sized(content, Number.POSITIVE_INFINITY) as ValueType<Decoded, Encodable>);
}

function nullable<Decoded, Encodable>(
  content: Content<Decoded, Encodable>,
  since = 0,
): Field<Decoded | null, Encodable | null, true> {
  return Field.of(new Sized(content, since)).or(null);
}

const STRING: Content<string, string> = {
  blank: '',
  width: 'int16',
  lengthOf(value) {
    const length = Buffer.byteLength(value);
    invariant(length <= MAX_STRING_BYTES, 'a string fits its length field');
    return length;
  },
  read(reader, length) {
    const text = reader.text(length);
    // A byte that is not UTF-8 becomes three, and whatever is read must be fit to be sent back.
    if (3 * length > MAX_STRING_BYTES && Buffer.byteLength(text) > MAX_STRING_BYTES)
      throw malformed(`it has over ${MAX_STRING_BYTES} bytes`);
    return text;
  },
  write: (writer, value, length) => writer.text(value, length),
};

/** They can be given in pieces. */
const BYTES: Content<Buffer, Buffer | readonly Buffer[]> = {
  blank: NO_BYTES,
  width: 'int32',
  lengthOf: (value) => piecesOf(value).reduce((sum, piece) => sum + piece.length, 0),
  read: (reader, length) => reader.bytes(length),
  write(writer, value) {
    for (const piece of piecesOf(value)) writer.bytes(piece);
  },
};

function piecesOf(value: Buffer | readonly Buffer[]): readonly Buffer[] {
  return Buffer.isBuffer(value) ? [value] : value;
}

function elementsOf<Decoded, Encodable>(
  type: ValueType<Decoded, Encodable>,
): Content<readonly Decoded[], readonly Encodable[]> {
  return {
    blank: NO_ELEMENTS,
    width: 'int32',
    lengthOf: (elements) => elements.length,
    read(reader, count, layout) {
      reader.claimElements(count);
      const elements: Decoded[] = [];
      for (let index = 0; index < count; index++) elements.push(type.read(reader, layout));
      return elements;
    },
    write(writer, elements, _, layout) {
      for (const element of elements) type.write(writer, element, layout);
    },
  };
}

export const string = neverNull(STRING);
export const nullableString = nullable(STRING);
export const bytes = neverNull(BYTES);
export const nullableBytes = nullable(BYTES);

export function stringNullableSince(version: number): typeof nullableString {
  return nullable(STRING, version);
}

export function array<Decoded, Encodable>(
  element: Field<Decoded, Encodable>,
): Plain<readonly Decoded[], readonly Encodable[]> {
  return neverNull(elementsOf(element.type));
}

export function nullableArray<Decoded, Encodable>(
  element: Field<Decoded, Encodable>,
  since = 0,
): Field<readonly Decoded[] | null, readonly Encodable[] | null, true> {
  return nullable(elementsOf(element.type), since);
}
