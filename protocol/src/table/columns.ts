export const LEAF_KINDS = [
  'boolean',
  'int',
  'long',
  'float',
  'double',
  'decimal',
  'string',
  'binary',
  'date',
  'timestamp',
  'timestamptz',
] as const;
export const KINDS = [...LEAF_KINDS, 'struct', 'list', 'map'] as const;
export type Kind = (typeof KINDS)[number];

/** Nested ones count too. */
export const MAX_COLUMNS = 1000;
export const MAX_COLUMN_DEPTH = 16;
export const MAX_DECIMAL_DIGITS = 38;

/** A list has one child, its element. A map has two, its key and its value. */
export interface Typed<Child> {
  readonly kind: Kind;
  readonly precision?: number | undefined;
  readonly scale?: number | undefined;
  readonly children?: readonly Child[] | undefined;
}

/** What one schema says of a value. */
export interface Shape extends Typed<Shape> {
  readonly name: string;
  readonly aliases?: readonly string[] | undefined;
}

export interface Column extends Typed<Column> {
  readonly id: number;
  readonly name: string;
  /** Its first name, which it keeps in Parquet files, since Delta Lake goes by that. */
  readonly storedName: string;
  /** The names under which schemas have had it. None for one of the table's own. */
  readonly fields: readonly string[];
  readonly isRequired?: boolean | undefined;
}

/** A table's columns. None is ever dropped, and no id is used twice. */
export interface Columns {
  readonly columns: readonly Column[];
  readonly lastId: number;
}

function own(id: number, name: string, kind: Kind, more: Partial<Column> = {}): Column {
  return { id, name, storedName: name, fields: [], kind, ...more };
}

const REQUIRED = { isRequired: true };
export const HEADER_COLUMNS = { name: own(10, 'key', 'string'), value: own(11, 'value', 'binary') } as const;
const HEADER = own(9, 'element', 'struct', { children: Object.values(HEADER_COLUMNS) });

/** Those that every table has. */
export const OWN_COLUMNS = {
  partition: own(1, 'partition', 'int', REQUIRED),
  offset: own(2, 'offset', 'long', REQUIRED),
  timestamp: own(3, 'timestamp', 'timestamptz'),
  appendTime: own(4, 'append_time', 'timestamptz', REQUIRED),
  key: own(5, 'key', 'binary'),
  headers: own(6, 'headers', 'list', { children: [HEADER] }),
  value: own(7, 'value', 'binary'),
  undecoded: own(8, 'undecoded', 'string'),
} as const;

/** What tables are partitioned by. Iceberg lets no column share its name. */
export const DAY_COLUMN = 'timestamp_day';
export const DAY_MS = 86_400_000;

export const FIRST_COLUMNS: Columns = { columns: Object.values(OWN_COLUMNS), lastId: 11 };

/** What a column's cells go by in a struct's cell. No name of a user's is ever a property. */
export function cellKeyOf({ id }: Pick<Column, 'id'>): string {
  return `c${id}`;
}
