import { InvariantError } from '@varve/runtime';
import { locate, malformed } from '../format-errors.ts';
import type { Field } from './fields.ts';
import { type ObjectFactory, objectFactory } from './object-factory.ts';
import type { ValueType } from './value-types.ts';
import { DELIMITED } from './wire.ts';
import type { WireReader } from './wire-reader.ts';
import type { WireWriter } from './wire-writer.ts';

/** A message's fields, by name. */
export type Table = Readonly<Record<string, Field>>;

type Flat<T> = { [Key in keyof T]: T[Key] } & {};
type RequiredNames<T extends Table> = {
  [Name in keyof T]: T[Name]['isRequired'] extends true ? Name : never;
}[keyof T];
type EncodableValue<F extends Field> = Parameters<F['write']>[1];

/** Every field is there, so all decoded messages of one type have one shape. */
export type Decoded<T extends Table> = Flat<{ readonly [Name in keyof T]: ReturnType<T[Name]['read']> }>;

export type Encodable<T extends Table> = Flat<
  { readonly [Name in RequiredNames<T>]: EncodableValue<T[Name]> } & {
    readonly [Name in Exclude<keyof T, RequiredNames<T>>]?: EncodableValue<T[Name]>;
  }
>;

export type DecodedBy<Type extends ValueType<unknown, never>> = ReturnType<Type['read']>;
export type EncodableBy<Type extends ValueType<unknown, never>> = Parameters<Type['write']>[1];

interface Row {
  readonly name: string;
  readonly field: Field;
}

/**
 * The codec that a table describes. A table can name only types made before it, so the depth of decoding is
 * fixed by the tables, whatever the input.
 */
export class MessageType<T extends Table> implements ValueType<Decoded<T>, Encodable<T>> {
  readonly wireType = DELIMITED;
  private readonly rows: readonly Row[];
  private readonly rowsByNumber: (Row | undefined)[] = [];
  private readonly requiredNames: readonly string[];
  private readonly createBlank: ObjectFactory;

  /** Every decoded message also gets the `constants`, which are not on the wire. */
  constructor(
    readonly name: string,
    readonly table: T,
    constants: Readonly<Record<string, string>> = {},
  ) {
    this.rows = Object.entries(table).map(([name, field]) => ({ name, field }));
    for (const row of this.rows) this.rowsByNumber[row.field.number] = row;
    this.requiredNames = this.rows.filter(({ field }) => field.isRequired).map(({ name }) => name);
    const absentValues = this.rows.map(({ name, field }) => [name, field.whenAbsent] as const);
    this.createBlank = objectFactory([...Object.entries(constants), ...absentValues]);
  }

  read(reader: WireReader): Decoded<T> {
    const outerEnd = reader.enter();
    const message = this.readFields(reader);
    reader.end = outerEnd;
    return message;
  }

  write(writer: WireWriter, message: Encodable<T>): void {
    const start = writer.enter();
    this.writeFields(writer, message);
    writer.leave(start);
  }

  /** Reads up to the reader's end. Unknown fields are skipped. */
  readFields(reader: WireReader): Decoded<T> {
    const message = this.createBlank();
    let row: Row | undefined;
    try {
      while (reader.hasMore) {
        row = undefined;
        const tag = reader.tag();
        row = this.rowsByNumber[tag >>> 3];
        if (row === undefined) reader.skip(tag & 7);
        else message[row.name] = row.field.read(reader, tag & 7, message[row.name]);
      }
    } catch (error) {
      throw locate(error, row === undefined ? this.name : `${this.name}.${row.name}`);
    }
    for (const name of this.requiredNames) {
      if (message[name] === undefined) throw malformed(`${this.name}.${name}: it is required, and missing`);
    }
    return message as Decoded<T>;
  }

  /** Writes each field that is given, even one that equals its default: Java clients test for presence. */
  writeFields(writer: WireWriter, message: Encodable<T>): void {
    const values: Readonly<Record<string, unknown>> = message;
    for (const { name, field } of this.rows) {
      const value = values[name];
      if (value !== undefined) field.write(writer, value);
      else if (field.isRequired) throw new InvariantError('INVARIANT', `${this.name}.${name} must be given`);
    }
  }
}
