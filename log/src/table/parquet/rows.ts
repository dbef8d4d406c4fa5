import {
  type Column,
  cellKeyOf,
  HEADER_COLUMNS,
  type Header,
  leafCountOf,
  OWN_COLUMNS,
  type SplitRecord,
} from '@varve/protocol/table';
import { comesBack } from './comes-back.ts';
import type { Decoder, Decoders } from './decoders.ts';
import type { OpenedEntry } from './opened-entry.ts';
import type { FilePlan } from './plan.ts';
import { framingOf, RAW, wayOf } from './ways.ts';

export const HEADER_KEYS = { name: cellKeyOf(HEADER_COLUMNS.name), value: cellKeyOf(HEADER_COLUMNS.value) };
const CELLS_PER_HEADER = Object.keys(HEADER_KEYS).length;
const NO_CELLS: readonly never[] = [];

type OwnCells = Record<keyof typeof OWN_COLUMNS, unknown[]>;

/** The cells of one row group, a column at a time. */
export class Rows {
  /** For each row, its record and the entry that had it. */
  readonly records: SplitRecord[] = [];
  readonly entries: OpenedEntry[] = [];
  readonly ways: number[] = [];
  /** Those that the ways name, with their columns. */
  readonly used = new Map<Decoder, { readonly number: number; readonly columns: unknown[][] }>();
  hasHeaders = false;
  /** Each takes memory while it is written and read back, whether or not it is null. */
  cellCount = 0;
  /** By `cellKeyOf`. A typed column may lack its last nulls. */
  private readonly columns = new Map<string, unknown[]>();
  private readonly own: OwnCells;
  private readonly cellsPerRow: number;
  private readonly micros = new Micros();

  constructor(
    private readonly plan: FilePlan,
    private readonly decoders: Pick<Decoders, 'for'>,
  ) {
    for (const column of plan.columns) this.columns.set(cellKeyOf(column), []);
    const own = Object.entries(OWN_COLUMNS).map(([role, column]: [string, Column]) => [
      role,
      this.columns.get(cellKeyOf(column)),
    ]);
    this.own = Object.fromEntries(own);
    this.cellsPerRow = leafCountOf(plan.columns);
  }

  get cells(): ReadonlyMap<string, unknown[]> {
    for (const column of this.columns.values()) padTo(column, this.ways.length);
    return this.columns;
  }

  add(opened: OpenedEntry, record: SplitRecord): void {
    const { own } = this;
    const { entry, opacity, schemaVersion } = opened;
    own.partition.push(this.plan.partition);
    own.offset.push(BigInt(entry.firstOffset + record.index));
    own.timestamp.push(record.timestamp === null ? null : this.micros.of(record.timestamp));
    own.appendTime.push(this.entries.at(-1) === opened ? own.appendTime.at(-1) : microsOf(entry.appendTime));
    own.key.push(record.key);
    own.headers.push(record.headers.length === 0 ? NO_CELLS : record.headers.map(headerCells));
    this.hasHeaders ||= record.headers.length > 0;
    this.cellCount += this.cellsPerRow + CELLS_PER_HEADER * record.headers.length;
    own.undecoded.push(opacity ?? null);
    const way = opacity ? RAW : this.decode(record, schemaVersion, this.ways.length);
    own.value.push(way === RAW ? record.value : null);
    this.ways.push(way);
    this.records.push(record);
    this.entries.push(opened);
  }

  /** Its typed cells stay, for the table. */
  keepRaw(row: number): void {
    const decoder = [...this.used.keys()][framingOf(this.ways[row] ?? RAW)];
    if (decoder) decoder.isDoubted = true;
    this.own.value[row] = this.records[row]?.value;
    this.ways[row] = RAW;
  }

  /** Returns the row's way. */
  private decode({ value }: SplitRecord, schemaVersion: number | undefined, row: number): number {
    const decoder = value && this.decoders.for(value, schemaVersion);
    if (!value || !decoder) return RAW;
    if (typeof decoder === 'string') return this.leaveUndecoded(row, decoder);
    const decoded = decoder.decode(value);
    if (typeof decoded === 'string') return this.leaveUndecoded(row, decoded);
    const { number, columns } = this.use(decoder);
    for (let index = 0; index < columns.length; index++)
      padTo(columns[index] as unknown[], row).push(decoded.cells[index]);
    this.cellCount += decoded.repeatedCount;
    if (decoder.isDoubted && !comesBack(() => decoder.encode(columns, row, decoded.style), value)) return RAW;
    return wayOf(number, decoded.style);
  }

  private leaveUndecoded(row: number, reason: string): number {
    this.own.undecoded[row] = reason;
    return RAW;
  }

  private use(decoder: Decoder): { number: number; columns: unknown[][] } {
    let use = this.used.get(decoder);
    if (!use) {
      use = {
        number: this.used.size,
        columns: decoder.keys.map((key) => this.columns.get(key) as unknown[]),
      };
      this.used.set(decoder, use);
    }
    return use;
  }
}

function padTo(column: unknown[], length: number): unknown[] {
  while (column.length < length) column.push(null);
  return column;
}

function headerCells({ name, value }: Header): object {
  return { [HEADER_KEYS.name]: name, [HEADER_KEYS.value]: value };
}

function microsOf(millis: number): bigint {
  return BigInt(millis) * 1000n;
}

/** Neighbours often have the same time, and a bigint is costly to make. */
class Micros {
  private millis = 0;
  private micros = 0n;

  of(millis: number): bigint {
    if (millis !== this.millis) this.micros = microsOf(millis);
    this.millis = millis;
    return this.micros;
  }
}
