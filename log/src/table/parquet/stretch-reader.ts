import { type Codec, loadCodec } from '@varve/protocol/compression';
import {
  asBuffer,
  type Content,
  cellKeyOf,
  HARMLESS_BYTES,
  type Header,
  NO_HEADERS,
  OWN_COLUMNS,
  Reader,
  STYLE_COUNT,
} from '@varve/protocol/table';
import { FormatError, MiB } from '@varve/runtime';
import { LRUCache } from 'lru-cache';
import { type LogEntry, readEntry, storedBytesOf } from '../../entry.ts';
import { Decoder } from './decoders.ts';
import { decodeStretch, KEPT, type Legend, RAW } from './envelope.ts';
import { LAYOUTS } from './opened-entry.ts';
import { type Parcel, parcelOf } from './parcel.ts';
import { type ParquetSchema, parquetSchemaOf } from './parquet-schema.ts';
import { type Cells, readRowGroup } from './row-group.ts';
import { HEADER_KEYS } from './rows.ts';

const CONTENT_KEYS = (['timestamp', 'key', 'headers', 'value'] as const).map((role) =>
  cellKeyOf(OWN_COLUMNS[role]),
);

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
    const own = CONTENT_KEYS.filter((key) => hasHeaders || key !== cellKeyOf(OWN_COLUMNS.headers));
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

/** An entry as the envelope has it. */
export interface Remnant {
  readonly entry: LogEntry;
  readonly kept: number;
  readonly firstRow: number;
  readonly compression: string;
  /** Its size as its producer sent it, if it is too large to go uncompressed. */
  readonly formerBytes: number;
  readonly recipe: Buffer;
}

/** A batch stays uncompressed, which saves its reader work too, unless it would be too large for some client. */
export async function replay(stretch: Uint8Array, staysCompressed: boolean): Promise<Parcel> {
  const reader = await StretchReader.open(asBuffer(stretch), await loadCodec('zstd'));
  const entries: LogEntry[] = [];
  for (const remnant of reader.remnants) {
    const { entry, compression, formerBytes } = remnant;
    const plain = reader.payloadOf(remnant);
    const isDeflated = compression !== 'none' && (staysCompressed || plain.length > HARMLESS_BYTES);
    entries.push({
      ...entry,
      payload: isDeflated ? await LAYOUTS[entry.format].deflate(plain, compression, formerBytes) : plain,
    });
  }
  return parcelOf(entries);
}

/** Makes the entries of a stretch again, from its row group and its envelope. */
export class StretchReader {
  private readonly own: readonly ArrayLike<unknown>[];
  private readonly typed: readonly ArrayLike<unknown>[][];
  private lastTime = { micros: 0n, millis: 0 };

  private constructor(
    readonly remnants: readonly Remnant[],
    private readonly ways: readonly number[],
    private readonly decoders: readonly Decoder[],
    cells: Cells,
  ) {
    const columnOf = (key: string): ArrayLike<unknown> => cells.get(key) ?? [];
    this.own = CONTENT_KEYS.map(columnOf);
    this.typed = decoders.map(({ keys }) => keys.map(columnOf));
  }

  static async open(stretch: Buffer, zstd: Codec): Promise<StretchReader> {
    const { group, envelope } = decodeStretch(stretch, zstd);
    const { schema, decoders, keys } = readings.memo(envelope.legend);
    const cells = await readRowGroup(group, schema, keys, zstd);
    const numbers = new Reader(envelope.ways);
    const ways = Array.from({ length: group.rowCount }, () => numbers.unsignedVarint());
    return new StretchReader(remnantsIn(envelope.entries), ways, decoders, cells);
  }

  /** Uncompressed, if it was split. */
  payloadOf({ entry, kept, firstRow, recipe }: Remnant): Buffer {
    if (kept === KEPT.verbatim) return recipe;
    if (kept === KEPT.opaque) return asBuffer(this.valueAt(firstRow) as Uint8Array);
    let row = firstRow;
    return LAYOUTS[entry.format].join(new Reader(recipe), entry, () => this.contentAt(row++));
  }

  valueAt(row: number): Uint8Array | null {
    const way = this.ways[row] as number;
    if (way === RAW) return (this.own[3]?.[row] as Uint8Array | undefined) ?? null;
    const number = Math.floor((way - 1) / STYLE_COUNT);
    return (this.decoders[number] as Decoder).encode(this.typed[number] ?? [], row, (way - 1) % STYLE_COUNT);
  }

  private contentAt(row: number): Content {
    const [times, keys, headers] = this.own;
    const cells = headers?.[row] as Record<string, unknown>[] | undefined;
    return {
      timestamp: this.millisOf(times?.[row] as bigint | null),
      key: (keys?.[row] as Uint8Array | undefined) ?? null,
      headers: cells?.length ? cells.map(headerOf) : NO_HEADERS,
      value: this.valueAt(row),
    };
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

function remnantsIn(entries: Buffer): Remnant[] {
  const remnants: Remnant[] = [];
  let [firstRow, bytesBefore] = [0, 0];
  for (let at = 0; at < entries.length; ) {
    const entry = readEntry(entries, at, 0);
    at += storedBytesOf(entry);
    const reader = new Reader(entry.payload);
    const [kept, rowCount] = [reader.int8(), reader.unsignedVarint()];
    bytesBefore += reader.varlong();
    const [compression, formerBytes] = [reader.text(reader.unsignedVarint()), reader.unsignedVarint()];
    remnants.push({
      entry: { ...entry, bytesBefore },
      kept,
      firstRow,
      compression,
      formerBytes,
      recipe: reader.bytes(reader.remaining),
    });
    firstRow += rowCount;
  }
  return remnants;
}
