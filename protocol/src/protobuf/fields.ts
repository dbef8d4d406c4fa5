import { FormatError } from '@varve/runtime';
import { malformed } from '../format-errors.ts';
import type { ValueType } from './value-types.ts';
import { DELIMITED, tagOf, VARINT } from './wire.ts';
import type { WireReader } from './wire-reader.ts';
import type { WireWriter } from './wire-writer.ts';

/** Enough for any list of names or properties. Lists that grow with a backlog state their own limit. */
export const USUAL_LIST_LIMIT = 10_000;

/** Shared by every list that is absent, so that absence costs nothing. */
const EMPTY: readonly never[] = Object.freeze([]);

/** One row of a message's table. */
export interface Field<Decoded = unknown, Encodable = unknown, IsRequired extends boolean = boolean> {
  readonly number: number;
  readonly isRequired: IsRequired;
  /** What the field decodes to when the message lacks it. */
  readonly whenAbsent: Decoded | undefined;
  /** Reads one occurrence, whose tag has been read, and returns the field's new value. */
  read(reader: WireReader, wireType: number, soFar: Decoded | undefined): Decoded;
  write(writer: WireWriter, value: Encodable): void;
}

export function required<Decoded, Encodable>(
  number: number,
  type: ValueType<Decoded, Encodable>,
): Field<Decoded, Encodable, true> {
  return new SingleField(number, type, true, undefined);
}

/** For a field whose presence matters: it stays `undefined` when absent. */
export function optional<Decoded, Encodable>(
  number: number,
  type: ValueType<Decoded, Encodable>,
): Field<Decoded | undefined, Encodable, false> {
  return new SingleField(number, type, false, undefined);
}

export function defaulted<Decoded, Encodable>(
  number: number,
  type: ValueType<Decoded, Encodable>,
  whenAbsent: NoInfer<Decoded>,
): Field<Decoded, Encodable, false> {
  return new SingleField(number, type, false, whenAbsent);
}

export function repeated<Decoded, Encodable>(
  number: number,
  type: ValueType<Decoded, Encodable>,
  limit = USUAL_LIST_LIMIT,
): Field<readonly Decoded[], readonly Encodable[], false> {
  return new RepeatedField(number, type, limit);
}

export class SingleField<Decoded, Encodable, IsRequired extends boolean>
  implements Field<Decoded, Encodable, IsRequired>
{
  constructor(
    readonly number: number,
    readonly type: ValueType<Decoded, Encodable>,
    readonly isRequired: IsRequired,
    readonly whenAbsent: Decoded | undefined,
  ) {}

  read(reader: WireReader, wireType: number, soFar: Decoded | undefined): Decoded {
    requireWireType(wireType, this.type.wireType);
    // No client splits a sub-message in parts to be merged, and allowing it would buy an object for two bytes.
    if (typeof soFar === 'object') throw malformed('it is given twice');
    return this.type.read(reader);
  }

  write(writer: WireWriter, value: Encodable): void {
    writer.uint32(tagOf(this.number, this.type.wireType));
    this.type.write(writer, value);
  }
}

/** Written one element to a tag, as proto2 does. Numbers are read packed as well. */
export class RepeatedField<Decoded, Encodable>
  implements Field<readonly Decoded[], readonly Encodable[], false>
{
  readonly isRequired = false;
  readonly whenAbsent: readonly Decoded[] = EMPTY;

  constructor(
    readonly number: number,
    readonly type: ValueType<Decoded, Encodable>,
    private readonly limit: number,
  ) {}

  read(reader: WireReader, wireType: number, soFar: readonly Decoded[] | undefined): readonly Decoded[] {
    // Any list but the shared one was made here, for the message that is still being decoded.
    const list = soFar === EMPTY ? [] : (soFar as Decoded[]);
    if (wireType === DELIMITED && this.type.wireType === VARINT) {
      const outerEnd = reader.enter();
      while (reader.hasMore) this.readElement(reader, list);
      reader.end = outerEnd;
    } else {
      requireWireType(wireType, this.type.wireType);
      this.readElement(reader, list);
    }
    return list;
  }

  write(writer: WireWriter, list: readonly Encodable[]): void {
    for (const element of list) {
      writer.uint32(tagOf(this.number, this.type.wireType));
      this.type.write(writer, element);
    }
  }

  private readElement(reader: WireReader, list: Decoded[]): void {
    if (list.length >= this.limit) throw new FormatError('TOO_LARGE', `it has over ${this.limit} elements`);
    reader.countElement();
    list.push(this.type.read(reader));
  }
}

export function requireWireType(found: number, expected: number): void {
  if (found !== expected) throw malformed(`it has wire type ${found} instead of ${expected}`);
}
