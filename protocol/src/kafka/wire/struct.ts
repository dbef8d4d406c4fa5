import { locate, malformed } from '../../format-errors.ts';
import { type ObjectFactory, objectFactory } from '../../protobuf/object-factory.ts';
import { Field, type Layout, type ValueType } from './field.ts';
import type { Reader } from './reader.ts';
import { array } from './types.ts';
import { Writer } from './writer.ts';

/** A structure's fields by name, in their order on the wire. Tagged ones go in the order of their tags. */
export type Table = Readonly<Record<string, Field>>;

type Flat<T> = { [Key in keyof T]: T[Key] } & {};
type OptionalNames<T extends Table> = {
  [Name in keyof T]: T[Name]['isOptional'] extends true ? Name : never;
}[keyof T];
type EncodableValue<F extends Field> = Parameters<F['type']['write']>[1];

/** Every field is there whatever the version, so that a handler need not know it. */
export type Decoded<T extends Table> = Flat<{ readonly [Name in keyof T]: T[Name]['type']['blank'] }>;

/** What a version has no room for is left out. */
export type Encodable<T extends Table> = Flat<
  { readonly [Name in Exclude<keyof T, OptionalNames<T>>]: EncodableValue<T[Name]> } & {
    readonly [Name in OptionalNames<T>]?: EncodableValue<T[Name]>;
  }
>;

interface Row {
  readonly name: string;
  readonly field: Field;
}

/** The codec that a table describes. A table can name only types made before it, so no input can deepen it. */
export class Struct<T extends Table> implements ValueType<Decoded<T>, Encodable<T>> {
  readonly blank: Decoded<T>;
  private readonly rows: Row[] = [];
  private readonly taggedRows = new Map<number, Row>();
  private readonly createBlank: ObjectFactory;

  constructor(readonly table: T) {
    const entries = Object.entries(table);
    for (const [name, field] of entries) {
      if (field.placement.tag === undefined) this.rows.push({ name, field });
      else this.taggedRows.set(field.placement.tag, { name, field });
    }
    this.createBlank = objectFactory(entries.map(([name, { placement }]) => [name, placement.fallback]));
    this.blank = this.createBlank() as Decoded<T>;
  }

  read(reader: Reader, layout: Layout): Decoded<T> {
    const values = this.createBlank();
    for (const row of this.rows) {
      if (row.field.isIn(layout)) values[row.name] = readRow(reader, row, layout);
    }
    if (layout.isFlexible) this.readTagged(reader, values, layout);
    return values as Decoded<T>;
  }

  write(writer: Writer, given: Encodable<T>, layout: Layout): void {
    const values: Readonly<Record<string, unknown>> = given;
    for (const { name, field } of this.rows) {
      if (!field.isIn(layout)) continue;
      const value = values[name];
      field.type.write(writer, value === undefined ? field.placement.fallback : value, layout);
    }
    if (layout.isFlexible) this.writeTagged(writer, values, layout);
  }

  /** Unknown tags are skipped. */
  private readTagged(reader: Reader, values: Record<string, unknown>, layout: Layout): void {
    const count = reader.unsignedVarint();
    reader.claimElements(count);
    for (let index = 0; index < count; index++) {
      const row = this.taggedRows.get(reader.unsignedVarint());
      const start = reader.skip(reader.unsignedVarint());
      if (!row?.field.isIn(layout)) continue;
      const end = reader.position;
      reader.position = start;
      values[row.name] = readRow(reader, row, layout);
      if (reader.position !== end) throw malformed(`${row.name}: it is not of its stated size`);
    }
  }

  private writeTagged(writer: Writer, values: Readonly<Record<string, unknown>>, layout: Layout): void {
    const present = [...this.taggedRows].filter(
      ([, { name, field }]) => field.isIn(layout) && values[name] !== undefined,
    );
    writer.unsignedVarint(present.length);
    for (const [tag, { name, field }] of present) {
      const content = new Writer();
      field.type.write(content, values[name], layout);
      writer.unsignedVarint(tag);
      writer.unsignedVarint(content.length);
      for (const piece of content.finish()) writer.bytes(piece);
    }
  }
}

function readRow(reader: Reader, { name, field }: Row, layout: Layout): unknown {
  try {
    return field.type.read(reader, layout);
  } catch (error) {
    throw locate(error, name);
  }
}

export function struct<T extends Table>(table: T): Field<Decoded<T>, Encodable<T>, false> {
  return Field.of(new Struct(table));
}

export function structs<T extends Table>(
  table: T,
): Field<readonly Decoded<T>[], readonly Encodable<T>[], false> {
  return array(struct(table));
}

/** It is led by a byte that is negative for null. */
export function nullableStruct<T extends Table>(
  table: T,
): Field<Decoded<T> | null, Encodable<T> | null, true> {
  const present = new Struct(table);
  return Field.of<Decoded<T> | null, Encodable<T> | null>({
    blank: null,
    read: (reader, layout) => (reader.int8() < 0 ? null : present.read(reader, layout)),
    write(writer, value, layout) {
      writer.int8(value === null ? -1 : 1);
      if (value !== null) present.write(writer, value, layout);
    },
  }).or(null);
}
