import type { Codec } from '@varve/protocol/compression';
import { HARMLESS_BYTES, Sink } from '@varve/protocol/table';
import { invariant } from '@varve/runtime';
import type { RowGroup } from 'hyparquet';
import { encodeEntries } from '../../block.ts';
import { Decoders } from './decoders.ts';
import { encodeStretch, KEPT, type Legend, RAW } from './envelope.ts';
import type { OpenedEntry } from './opened-entry.ts';
import { type ParquetSchema, parquetSchemaOf } from './parquet-schema.ts';
import type { FilePlan } from './plan.ts';
import { chunkPlacesOf, writeRowGroup } from './row-group.ts';
import { comesBack, Rows } from './rows.ts';
import { type Remnant, StretchReader } from './stretch-reader.ts';

const LONGEST_WAY_BYTES = 5;
const LONGEST_HEAD_BYTES = 32;

export interface EncodedStretch {
  readonly bytes: Buffer;
  /** Nothing if it has no rows. */
  readonly group: RowGroup | undefined;
}

/**
 * Writes entries as stretches. Each is read again and compared, byte for byte, with what it was made from. A value that
 * differs is then kept raw as well, and failing that its whole entry is, so no fault in a decoder can change a record.
 */
export class StretchWriter {
  readonly schema: ParquetSchema;
  private readonly decoders: Decoders;

  constructor(
    private readonly plan: FilePlan,
    private readonly zstd: Codec,
  ) {
    this.schema = parquetSchemaOf(plan.columns, 'writing');
    this.decoders = new Decoders(plan.schemas, plan.columns);
  }

  async write(entries: readonly OpenedEntry[]): Promise<EncodedStretch> {
    const { columns, partition } = this.plan;
    try {
      return await this.exactly(entries, new Rows(columns, partition, entries, this.decoders));
    } catch {
      // The library has refused some typed cell, which must not stall the topic.
      return this.exactly(entries, new Rows(columns, partition, entries, undefined));
    }
  }

  private async exactly(entries: readonly OpenedEntry[], rows: Rows): Promise<EncodedStretch> {
    for (;;) {
      const stretch = this.encode(entries, rows);
      const reader = await StretchReader.open(stretch.bytes, this.zstd);
      const mended = entries.filter((opened, index) =>
        mend(opened, reader.remnants[index] as Remnant, reader, rows),
      );
      if (mended.length === 0) return stretch;
    }
  }

  private encode(entries: readonly OpenedEntry[], rows: Rows): EncodedStretch {
    const { columns } = this.plan;
    const rowCount = rows.ways.length;
    const written = rowCount > 0 ? writeRowGroup(columns, this.schema, rows.cells, this.zstd) : undefined;
    const group = {
      bytes: written?.bytes ?? Buffer.alloc(0),
      rowCount,
      chunks: written ? chunkPlacesOf(written.metadata) : [],
    };
    const legend: Legend = {
      columns,
      framings: [...rows.used.keys()].map(({ framing }) => framing),
      hasHeaders: rows.hasHeaders,
    };
    const ways = new Sink(rowCount * LONGEST_WAY_BYTES);
    for (const way of rows.ways) ways.unsigned(way);
    const remnants = entries.map((opened, index) => ({
      ...opened.entry,
      payload: remnantOf(opened, entries[index - 1]),
    }));
    const envelope = { legend: JSON.stringify(legend), ways: ways.written, entries: encodeEntries(remnants) };
    return { bytes: encodeStretch(group, envelope, this.zstd), group: written?.metadata };
  }
}

/** False if the entry has come back exactly. Otherwise more of it is kept raw than was. */
function mend(opened: OpenedEntry, remnant: Remnant, reader: StretchReader, rows: Rows): boolean {
  const isVerbatim = opened.kept === KEPT.verbatim;
  if (comesBack(() => reader.payloadOf(remnant), isVerbatim ? opened.entry.payload : opened.plain))
    return false;
  invariant(!isVerbatim, 'an envelope gives back what it was given');
  let isMended = false;
  for (const [index, { value }] of opened.records.entries()) {
    const row = remnant.firstRow + index;
    if (rows.ways[row] === RAW || comesBack(() => reader.valueAt(row), value)) continue;
    rows.keepRaw(row, value);
    isMended = true;
  }
  if (!isMended) opened.kept = KEPT.verbatim;
  return true;
}

function remnantOf(
  { entry, kept, records, plain, ...opened }: OpenedEntry,
  previous: OpenedEntry | undefined,
): Buffer {
  const [recipe, compression] =
    kept === KEPT.verbatim ? [entry.payload, 'none'] : [opened.recipe, opened.compression];
  const sink = new Sink(LONGEST_HEAD_BYTES + recipe.length);
  sink.byte(kept);
  sink.unsigned(records.length);
  sink.signedLong(entry.bytesBefore - (previous?.entry.bytesBefore ?? 0));
  sink.unsigned(compression.length);
  sink.text(compression);
  sink.unsigned(plain.length > HARMLESS_BYTES ? entry.payload.length : 0);
  sink.all(recipe);
  return sink.written;
}
