import {
  type Column,
  cellKeyOf,
  HEADER_COLUMNS,
  type Header,
  OWN_COLUMNS,
  type SplitRecord,
  STYLE_COUNT,
} from '@varve/protocol/table';
import type { Decoder, Decoders } from './decoders.ts';
import { RAW } from './envelope.ts';
import type { OpenedEntry } from './opened-entry.ts';

export const HEADER_KEYS = { name: cellKeyOf(HEADER_COLUMNS.name), value: cellKeyOf(HEADER_COLUMNS.value) };
const NO_CELLS: readonly never[] = [];

type OwnCells = Record<keyof typeof OWN_COLUMNS, unknown[]>;

/** The cells of one row group, a column at a time. */
export class Rows {
  readonly cells = new Map<string, unknown[]>();
  /** For each row, how its value is made again. */
  readonly ways: number[] = [];
  /** Those that the ways name, with their columns. */
  readonly used = new Map<Decoder, { readonly number: number; readonly columns: unknown[][] }>();
  hasHeaders = false;
  private readonly own: OwnCells;
  private readonly micros = new Micros();

  /** @param decoders none, for rows with no typed cells */
  constructor(
    columns: readonly Column[],
    partition: number,
    entries: readonly OpenedEntry[],
    private readonly decoders: Decoders | undefined,
  ) {
    const count = entries.reduce((sum, { records }) => sum + records.length, 0);
    for (const column of columns) this.cells.set(cellKeyOf(column), new Array(count).fill(null));
    const own = Object.entries(OWN_COLUMNS).map(([role, column]) => [
      role,
      this.cells.get(cellKeyOf(column)),
    ]);
    this.own = Object.fromEntries(own);
    this.own.partition.fill(partition);
    for (const opened of entries) this.add(opened);
  }

  /** Its typed cells stay, for the table. */
  keepRaw(row: number, value: Buffer | null): void {
    const decoder = [...this.used.keys()][Math.floor(((this.ways[row] ?? RAW) - 1) / STYLE_COUNT)];
    if (decoder) decoder.isDoubted = true;
    this.own.value[row] = value;
    this.ways[row] = RAW;
  }

  private add({ entry, records, opacity, schemaVersion }: OpenedEntry): void {
    const { own } = this;
    const appendTime = BigInt(entry.appendTime) * 1000n;
    for (const record of records) {
      const row = this.ways.length;
      own.offset[row] = BigInt(entry.firstOffset + record.index);
      own.timestamp[row] = record.timestamp === null ? null : this.micros.of(record.timestamp);
      own.appendTime[row] = appendTime;
      own.key[row] = record.key;
      own.headers[row] = record.headers.length === 0 ? NO_CELLS : record.headers.map(headerCells);
      this.hasHeaders ||= record.headers.length > 0;
      own.undecoded[row] = opacity ?? null;
      const way = opacity ? RAW : this.decode(record, schemaVersion, row);
      if (way === RAW) own.value[row] = record.value;
      this.ways.push(way);
    }
  }

  /** Returns the row's way. */
  private decode({ value }: SplitRecord, schemaVersion: number | undefined, row: number): number {
    const decoder = value && this.decoders?.for(value, schemaVersion);
    if (!value || !decoder) return RAW;
    const decoded = typeof decoder === 'string' ? undefined : decoder.decode(value);
    if (typeof decoder === 'string' || !decoded) {
      this.own.undecoded[row] = typeof decoder === 'string' ? decoder : 'does not fit its schema';
      return RAW;
    }
    const { number, columns } = this.use(decoder);
    for (let index = 0; index < columns.length; index++)
      (columns[index] as unknown[])[row] = decoded.cells[index];
    if (decoder.isDoubted && !comesBack(() => decoder.encode(columns, row, decoded.style), value)) return RAW;
    return 1 + number * STYLE_COUNT + decoded.style;
  }

  private use(decoder: Decoder): { number: number; columns: unknown[][] } {
    let use = this.used.get(decoder);
    if (!use) {
      use = { number: this.used.size, columns: decoder.keys.map((key) => this.cells.get(key) as unknown[]) };
      this.used.set(decoder, use);
    }
    return use;
  }
}

/** Whether `make` gives just these bytes, and does not throw. */
export function comesBack(make: () => Uint8Array | null, bytes: Buffer | null): boolean {
  try {
    const made = make();
    return bytes === null || made === null ? bytes === made : bytes.equals(made);
  } catch {
    return false;
  }
}

function headerCells({ name, value }: Header): object {
  return { [HEADER_KEYS.name]: name, [HEADER_KEYS.value]: value };
}

/** Neighbours often have the same time, and a bigint is costly to make. */
class Micros {
  private millis = 0;
  private micros = 0n;

  of(millis: number): bigint {
    if (millis !== this.millis) this.micros = BigInt(millis) * 1000n;
    this.millis = millis;
    return this.micros;
  }
}
