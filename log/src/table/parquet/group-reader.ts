import type { Codec } from '@varve/protocol/compression';
import {
  type Column,
  type Content,
  cellKeyOf,
  type Header,
  NO_HEADERS,
  OWN_COLUMNS,
  Reader,
} from '@varve/protocol/table';
import { FormatError, MiB } from '@varve/runtime';
import { LRUCache } from 'lru-cache';
import { Decoder } from './decoders.ts';
import type { KeyedGroup, Legend } from './envelope.ts';
import { type ParquetSchema, parquetSchemaOf } from './parquet-schema.ts';
import { type Cells, readRowGroup } from './row-group.ts';
import { HEADER_KEYS } from './rows.ts';
import { framingOf, RAW, styleOf } from './ways.ts';

interface Reading {
  readonly schema: ParquetSchema;
  readonly decoders: readonly Decoder[];
  /** Those of the columns that it needs. */
  readonly keys: readonly string[];
}

const readings = new LRUCache<string, Reading>({
  maxSize: 4 * MiB,
  sizeCalculation: (_, legend) => legend.length,
  memoMethod(legend): Reading {
    const { columns, framings, hasHeaders }: Legend = JSON.parse(legend);
    const decoders = framings.map((framing) => Decoder.of(framing, columns) ?? unreadable());
    const { timestamp, key, value, headers } = OWN_COLUMNS;
    const own = [timestamp, key, value, ...(hasHeaders ? [headers] : [])].map(cellKeyOf);
    const keys = [...new Set([...own, ...decoders.flatMap((decoder) => decoder.keys)])];
    return { schema: parquetSchemaOf(columns, 'reading'), decoders, keys };
  },
});

function unreadable(): never {
  throw new FormatError(
    'UNKNOWN_VERSION',
    'a row group has a schema that this build cannot decode by: upgrade Varve',
  );
}

/** Makes the records of one row group again. */
export class GroupReader {
  private readonly own: Record<keyof Content, ArrayLike<unknown>>;
  private readonly typed: readonly ArrayLike<unknown>[][];
  private lastTime = { micros: 0n, millis: 0 };

  private constructor(
    private readonly ways: readonly number[],
    private readonly decoders: readonly Decoder[],
    cells: Cells,
  ) {
    const cellsAt = (key: string): ArrayLike<unknown> => cells.get(key) ?? [];
    const cellsOf = (column: Column): ArrayLike<unknown> => cellsAt(cellKeyOf(column));
    this.own = {
      timestamp: cellsOf(OWN_COLUMNS.timestamp),
      key: cellsOf(OWN_COLUMNS.key),
      headers: cellsOf(OWN_COLUMNS.headers),
      value: cellsOf(OWN_COLUMNS.value),
    };
    this.typed = decoders.map(({ keys }) => keys.map(cellsAt));
  }

  static async open(group: KeyedGroup, zstd: Codec): Promise<GroupReader> {
    const { schema, decoders, keys } = readings.memo(group.legend);
    const cells = await readRowGroup(group, schema, keys, zstd);
    const numbers = new Reader(group.ways);
    const ways = Array.from({ length: group.rowCount }, () => numbers.unsignedVarint());
    return new GroupReader(ways, decoders, cells);
  }

  contentAt(row: number): Content {
    const { own } = this;
    const headers = own.headers[row] as Record<string, unknown>[] | undefined;
    return {
      timestamp: this.millisOf(own.timestamp[row] as bigint | null),
      key: (own.key[row] as Uint8Array | undefined) ?? null,
      headers: headers?.length ? headers.map(headerOf) : NO_HEADERS,
      value: this.valueAt(row),
    };
  }

  private valueAt(row: number): Uint8Array | null {
    const way = this.ways[row] as number;
    if (way === RAW) return (this.own.value[row] as Uint8Array | undefined) ?? null;
    const framing = framingOf(way);
    return (this.decoders[framing] as Decoder).encode(this.typed[framing] ?? [], row, styleOf(way));
  }

  private millisOf(micros: bigint | null | undefined): number | null {
    if (micros === null || micros === undefined) return null;
    if (micros !== this.lastTime.micros) this.lastTime = { micros, millis: Number(micros / 1000n) };
    return this.lastTime.millis;
  }
}

function headerOf(cells: Record<string, unknown>): Header {
  return {
    name: cells[HEADER_KEYS.name] as string,
    value: (cells[HEADER_KEYS.value] as Uint8Array | undefined) ?? null,
  };
}
