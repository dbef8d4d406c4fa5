import { type Allowance, leafCountOf } from './allowance.ts';
import { type Column, cellKeyOf, type Typed } from './columns.ts';
import { unscaledOf } from './decimals.ts';
import { columnsFor } from './evolution.ts';
import type { Form } from './form.ts';

/**
 * Turns a decoder's values into a column's cells, and back. A struct's cell is an object by `cellKeyOf`, a list's an
 * array, and a map's an array of `{ key, value }`. Stored cells come back as Parquet has them: a decimal as any of its
 * physical types, and a map as `{ key_value }`.
 */
interface Binding {
  toCell(value: unknown, allowance: Allowance): unknown;
  fromCell(cell: unknown): unknown;
}

interface Field extends Binding {
  readonly key: string;
}

type Cells = Record<string, unknown>;
type Pair = [key: unknown, value: unknown];

/** One schema's fields, as they lie in a table's columns. */
export class RowBinding {
  private constructor(
    private readonly form: Form,
    private readonly fields: readonly Field[],
  ) {}

  /** Nothing if some field has no column. */
  static of(form: Form, columns: readonly Column[]): RowBinding | undefined {
    return hasColumns(form, { kind: 'struct', children: columns })
      ? new RowBinding(form, fieldsOf(form, columns))
      : undefined;
  }

  /** Those of the columns that it uses. */
  get keys(): string[] {
    return this.fields.map(({ key }) => key);
  }

  /** In the order of `keys`. */
  cellsOf(value: unknown, allowance: Allowance): unknown[] {
    const parts = this.form.open(value as never) as unknown[];
    return this.fields.map((field, index) => field.toCell(parts[index], allowance));
  }

  /** @param columns in the order of `keys` */
  valueAt(columns: readonly ArrayLike<unknown>[], row: number): unknown {
    return this.form.close(this.fields.map((field, index) => field.fromCell(columns[index]?.[row])) as never);
  }
}

function hasColumns({ kind, children = [] }: Form, { children: columns = [] }: Typed<Column>): boolean {
  const matches = kind === 'struct' ? columnsFor(children, columns) : columns;
  return children.every((child, index) => matches[index] !== undefined && hasColumns(child, matches[index]));
}

function fieldsOf({ children = [] }: Form, columns: readonly Column[]): Field[] {
  const matches = columnsFor(children, columns) as Column[];
  return matches.map((column, index) => ({
    key: cellKeyOf(column),
    ...bind(children[index] as Form, column),
  }));
}

function bind(form: Form, column: Column): Binding {
  const { toCell, fromCell } = bindOpened(form, column);
  const { open, close } = form;
  return {
    toCell: (value, allowance) =>
      value === null || value === undefined ? null : toCell(open(value as never), allowance),
    fromCell: (cell) => (cell === null || cell === undefined ? null : close(fromCell(cell) as never)),
  };
}

function bindOpened(form: Form, column: Column): Binding {
  const partAt = (at: number): Binding => bind(form.children?.[at] as Form, column.children?.[at] as Column);
  if (form.kind === 'struct') return bindStruct(fieldsOf(form, column.children ?? []));
  if (form.kind === 'list') return counted(bindList(partAt(0)), column);
  if (form.kind === 'map') return counted(bindMap(partAt(0), partAt(1)), column);
  if (form.kind === 'int' && column.kind === 'long')
    return { toCell: (int) => BigInt(int as number), fromCell: Number };
  return { toCell: (cell) => cell, fromCell: form.kind === 'decimal' ? unscaledOf : (cell): unknown => cell };
}

function bindStruct(fields: readonly Field[]): Binding {
  return {
    toCell(parts, allowance): Cells {
      const cells: Cells = {};
      for (let index = 0; index < fields.length; index++) {
        const field = fields[index] as Field;
        cells[field.key] = field.toCell((parts as unknown[])[index], allowance);
      }
      return cells;
    },
    fromCell: (cells) => fields.map((field) => field.fromCell((cells as Cells)[field.key])),
  };
}

function counted({ toCell, fromCell }: Binding, { children = [] }: Column): Binding {
  const cellsPerElement = leafCountOf(children);
  return {
    toCell(elements, allowance): unknown {
      allowance.spend((elements as unknown[]).length * cellsPerElement);
      return toCell(elements, allowance);
    },
    fromCell,
  };
}

function bindList({ toCell, fromCell }: Binding): Binding {
  return {
    toCell: (elements, allowance) => (elements as unknown[]).map((element) => toCell(element, allowance)),
    fromCell: (cells) => (cells as unknown[]).map(fromCell),
  };
}

function bindMap(keys: Binding, values: Binding): Binding {
  return {
    toCell: (pairs, allowance) =>
      (pairs as Pair[]).map(([key, value]) => ({
        key: keys.toCell(key, allowance),
        value: values.toCell(value, allowance),
      })),
    fromCell: (cell) => entriesOf(cell).map(({ key, value }) => [keys.fromCell(key), values.fromCell(value)]),
  };
}

function entriesOf(cell: unknown): Cells[] {
  return Array.isArray(cell) ? cell : (cell as { key_value: Cells[] }).key_value;
}
