import { MiB } from '@varve/runtime';
import type { Field } from '../source-records.ts';
import { type Column, leavesOf } from './column-tree.ts';
import type { LeafCursor } from './leaf-cursor.ts';
import { primitiveWriter } from './primitives.ts';

/** With the rest of its batch, it fits the frame that Pulsar's clients take. */
const MAX_ROW_BYTES = 4 * MiB;

/** Takes the next value from its columns, and returns its JSON. */
export type Writer = () => string;

export interface RowSource {
  /** The JSON of identity partition values, by field id. */
  readonly constants: Readonly<Record<string, string>>;
  /** It is first called for the first row. */
  cursorOf(leaf: Column): LeafCursor;
}

/** Binds the table's fields to a file's columns, by id. Throws if one cannot hold its field. */
export function rowWriter(fields: readonly Field[], root: Column, source: RowSource): Writer {
  const hasIds = root.children.some(({ element }) => element.field_id !== undefined);
  if (!hasIds && !fields.some(({ aliases }) => aliases))
    throw new Error('its columns have no field ids, and the table has no name mapping');
  return new Binder(source, hasIds).members(fields, root).write;
}

export function checkRowSize(bytes: number): void {
  if (bytes > MAX_ROW_BYTES) throw new Error(`a row as JSON is over the limit of ${MAX_ROW_BYTES} bytes`);
}

class Binder {
  constructor(
    private readonly source: RowSource,
    private readonly hasIds: boolean,
  ) {}

  /** Also returns the columns that no field has any more. */
  members(fields: readonly Field[], parent: Column): { write: Writer; dropped: Column[] } {
    const columns = fields.map((field) => parent.children.find((column) => this.holds(column, field)));
    const members = fields.map((field, at) => {
      const column = columns[at];
      if (column?.element.repetition_type === 'REPEATED') throw mismatch(field, column);
      const constant = this.source.constants[field.id] ?? 'null';
      const label = `${at > 0 ? ',' : ''}${JSON.stringify(field.name)}:`;
      return { label, write: column ? this.value(field, column) : (): string => constant };
    });
    const write = (): string => {
      let text = '{';
      for (const member of members) text += member.label + member.write();
      return `${text}}`;
    };
    return { write, dropped: parent.children.filter((column) => !columns.includes(column)) };
  }

  private holds({ element }: Column, { id, aliases = [] }: Field): boolean {
    return this.hasIds ? element.field_id === id : aliases.includes(element.name);
  }

  private value(field: Field, column: Column): Writer {
    if (!field.children) return this.primitive(field, column);
    if (column.children.length === 0) throw mismatch(field, column);
    const present = field.type === 'struct' ? this.struct(field, column) : this.collection(field, column);
    return this.unlessAbsent(column, 'null', present);
  }

  private primitive(field: Field, column: Column): Writer {
    const write = primitiveWriter(field.type, column.element);
    return () => {
      const value = this.source.cursorOf(column).take();
      return value === undefined ? 'null' : write(value);
    };
  }

  /** Dropped columns are passed over in step, since any leaf may be the one that tells of a null. */
  private struct(field: Field, column: Column): Writer {
    const { write, dropped } = this.members(field.children ?? [], column);
    const leaves = dropped.flatMap(leavesOf);
    return () => {
      for (const leaf of leaves) {
        const cursor = this.source.cursorOf(leaf);
        do cursor.take();
        while (cursor.repetition > column.repetition);
      }
      return write();
    };
  }

  /** A map is an object if its keys are strings, and otherwise a list of pairs. */
  private collection(field: Field, column: Column): Writer {
    const [repeated] = column.children;
    const [first, second] = field.children ?? [];
    if (!first || column.children.length > 1 || repeated?.element.repetition_type !== 'REPEATED')
      throw mismatch(field, column);
    if (!second) return this.repeat(repeated, '[]', this.value(first, elementOf(repeated)));

    const [keys, values] = repeated.children;
    if (!keys || !values || repeated.children.length > 2) throw mismatch(field, column);
    const [key, value] = [this.value(first, keys), this.value(second, values)];
    if (first.type === 'string') return this.repeat(repeated, '{}', () => `${key()}:${value()}`);
    return this.repeat(repeated, '[]', () => `{"key":${key()},"value":${value()}}`);
  }

  private repeat(repeated: Column, brackets: '[]' | '{}', item: Writer): Writer {
    const [leaf = repeated] = leavesOf(repeated);
    return this.unlessAbsent(repeated, brackets, () => {
      const cursor = this.source.cursorOf(leaf);
      let text = item();
      while (cursor.repetition === repeated.repetition) {
        text += `,${item()}`;
        // A few bytes of a file can stand for any number of items.
        checkRowSize(text.length);
      }
      return `${brackets[0]}${text}${brackets[1]}`;
    });
  }

  /** What is null or empty takes one place in each of its leaves. */
  private unlessAbsent(column: Column, absent: string, present: Writer): Writer {
    const leaves = leavesOf(column);
    const [first = column] = leaves;
    return () => {
      if (this.source.cursorOf(first).definition >= column.definition) return present();
      for (const leaf of leaves) this.source.cursorOf(leaf).take();
      return absent;
    };
  }
}

/** Old writers repeat the element itself, and not a group around it. */
function elementOf(repeated: Column): Column {
  const [only, other] = repeated.children;
  return !only || other || /^array$|_tuple$/.test(repeated.element.name) ? repeated : only;
}

function mismatch(field: Field, column: Column): Error {
  return new Error(`its column ${column.element.name} does not hold the table's type ${field.type}`);
}
