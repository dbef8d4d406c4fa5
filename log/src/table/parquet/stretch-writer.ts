import type { Codec } from '@varve/protocol/compression';
import { type Content, MAX_VALUE_CELLS, Sink } from '@varve/protocol/table';
import { invariant } from '@varve/runtime';
import type { RowGroup } from 'hyparquet';
import { comesBack, isSame } from './comes-back.ts';
import { Decoders } from './decoders.ts';
import { encodeStretch, KEPT, type KeyedGroup, type Legend } from './envelope.ts';
import { GroupReader } from './group-reader.ts';
import type { OpenedEntry } from './opened-entry.ts';
import { type ParquetSchema, parquetSchemaOf } from './parquet-schema.ts';
import type { FilePlan } from './plan.ts';
import { decodeRemnants, encodeRemnants, payloadOf } from './remnants.ts';
import { chunkPlacesOf, movedBy, writeRowGroup } from './row-group.ts';
import { Rows } from './rows.ts';
import { RAW } from './ways.ts';

const LONGEST_WAY_BYTES = 5;
/** A cell takes about 100 bytes while it is written and read back. Most stretches have far fewer than this. */
const GROUP_CELLS = MAX_VALUE_CELLS;
const REFUSING: Pick<Decoders, 'for'> = { for: () => 'unsupported schema' };

export interface EncodedStretch {
  readonly bytes: Buffer;
  /** Their positions count from the start of `bytes`. */
  readonly groups: RowGroup[];
}

interface EncodedGroup extends KeyedGroup {
  readonly metadata: RowGroup;
}

/** A row group, and what reading it gives. */
interface CheckedGroup {
  readonly group: EncodedGroup;
  readonly contents: readonly Content[];
}

/**
 * Writes entries as stretches. Each is read again and compared, byte for byte, with what it was made from. A value that
 * differs is then kept raw as well, and failing that its whole entry is, so no fault in a decoder can change a record.
 */
export class StretchWriter {
  private readonly schema: ParquetSchema;
  private readonly decoders: Decoders;

  constructor(
    private readonly plan: FilePlan,
    private readonly zstd: Codec,
  ) {
    this.schema = parquetSchemaOf(plan.columns, 'writing');
    this.decoders = new Decoders(plan.schemas, plan.columns);
  }

  async write(entries: readonly OpenedEntry[]): Promise<EncodedStretch> {
    const checked: CheckedGroup[] = [];
    for (const rows of this.rowsOf(entries)) checked.push(await this.groupOf(rows));
    const groups = checked.map(({ group }) => group);
    const contents = ([] as Content[]).concat(...checked.map((each) => each.contents));
    const bytes = encodeStretch({ groups, remnants: exactRemnants(entries, contents) }, this.zstd);
    return { bytes, groups: inARow(groups) };
  }

  private *rowsOf(entries: readonly OpenedEntry[]): Generator<Rows> {
    let rows = new Rows(this.plan, this.decoders);
    for (const opened of entries)
      for (const record of opened.records) {
        rows.add(opened, record);
        if (rows.cellCount < GROUP_CELLS) continue;
        yield rows;
        rows = new Rows(this.plan, this.decoders);
      }
    if (rows.ways.length > 0) yield rows;
  }

  private async groupOf(rows: Rows): Promise<CheckedGroup> {
    try {
      return await this.exactly(rows);
    } catch {
      // The library has refused some typed cell, which must not stall the topic. Each row says that it has none.
      const untyped = new Rows(this.plan, REFUSING);
      for (const [row, record] of rows.records.entries())
        untyped.add(rows.entries[row] as OpenedEntry, record);
      return this.exactly(untyped);
    }
  }

  private async exactly(rows: Rows): Promise<CheckedGroup> {
    for (;;) {
      const group = this.encode(rows);
      const reader = await GroupReader.open(group, this.zstd);
      const contents: Content[] = [];
      for (let row = 0; row < group.rowCount; row++) {
        const content = rows.ways[row] === RAW ? reader.contentAt(row) : ifExact(reader, rows, row);
        if (content) contents.push(content);
        else rows.keepRaw(row);
      }
      if (contents.length === group.rowCount) return { group, contents };
    }
  }

  private encode(rows: Rows): EncodedGroup {
    const { columns } = this.plan;
    const { bytes, metadata } = writeRowGroup(columns, this.schema, rows.cells, this.zstd);
    const legend: Legend = {
      columns,
      framings: [...rows.used.keys()].map(({ framing }) => framing),
      hasHeaders: rows.hasHeaders,
    };
    const rowCount = rows.ways.length;
    const ways = new Sink(rowCount * LONGEST_WAY_BYTES);
    for (const way of rows.ways) ways.unsigned(way);
    const chunks = chunkPlacesOf(metadata);
    return { bytes, metadata, rowCount, chunks, legend: JSON.stringify(legend), ways: ways.written };
  }
}

function ifExact(reader: GroupReader, rows: Rows, row: number): Content | undefined {
  try {
    const content = reader.contentAt(row);
    return isSame(content.value, rows.records[row]?.value ?? null) ? content : undefined;
  } catch {
    return undefined;
  }
}

/** An entry that does not come back from its recipe and its rows is kept whole. */
function exactRemnants(entries: readonly OpenedEntry[], contents: readonly Content[]): Buffer {
  for (;;) {
    const encoded = encodeRemnants(entries);
    let isExact = true;
    for (const [index, remnant] of decodeRemnants(encoded).entries()) {
      const opened = entries[index] as OpenedEntry;
      const isVerbatim = opened.kept === KEPT.verbatim;
      if (comesBack(() => payloadOf(remnant, contents), isVerbatim ? opened.entry.payload : opened.plain))
        continue;
      invariant(!isVerbatim, 'an envelope gives back what it was given');
      [opened.kept, isExact] = [KEPT.verbatim, false];
    }
    if (isExact) return encoded;
  }
}

function inARow(groups: readonly EncodedGroup[]): RowGroup[] {
  let end = 0;
  return groups.map(({ bytes, metadata }) => {
    end += bytes.length;
    return movedBy(metadata, end - bytes.length);
  });
}
