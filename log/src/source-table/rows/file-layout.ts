import { type ByteRange, MiB } from '@varve/runtime';
import { type ColumnMetaData, parquetMetadata, parquetSchema, type RowGroup } from 'hyparquet';
import type { Field } from '../source-records.ts';
import { type Column, columnTreeOf, leavesOf } from './column-tree.ts';
import { PAGE_CODECS } from './page-codecs.ts';
import { rowWriter } from './row-writer.ts';

/** As stored. Iceberg's writers aim for 128 MiB. */
const MAX_GROUP_BYTES = 192 * MiB;

export interface FileToRead {
  readonly footer: Uint8Array;
  readonly fields: readonly Field[];
  readonly constants: Readonly<Record<string, string>>;
}

/** A row group's bytes and rows, within its file. */
export interface GroupPlace extends ByteRange {
  readonly number: number;
  readonly firstRow: number;
  readonly endRow: number;
}

export interface FileLayout {
  readonly root: Column;
  readonly groups: readonly RowGroup[];
}

export function layoutOf(footer: Uint8Array): FileLayout {
  const metadata = parquetMetadata(new Uint8Array(footer).buffer, { geoparquet: false });
  return { root: columnTreeOf(parquetSchema(metadata)), groups: metadata.row_groups };
}

/** Those that have rows. Throws for whatever the footer shows cannot be read. */
export function groupsOf({ footer, fields, constants }: FileToRead): GroupPlace[] {
  const { root, groups } = layoutOf(footer);
  rowWriter(fields, root, { constants, cursorOf: noValues });
  const places: GroupPlace[] = [];
  for (const [number, group] of groups.entries()) {
    if (group.num_rows <= 0n) continue;
    const ranges = chunksOf(group, root).map(rangeOf);
    const start = Math.min(...ranges.map((range) => range.start));
    const end = Math.max(...ranges.map((range) => range.end));
    if (!(start >= 0 && end - start <= MAX_GROUP_BYTES))
      throw new Error(`a row group of ${end - start} bytes is over the limit of ${MAX_GROUP_BYTES}`);
    const firstRow = places.at(-1)?.endRow ?? 0;
    places.push({ number, start, end, firstRow, endRow: firstRow + Number(group.num_rows) });
  }
  return places;
}

/** One for each leaf, in order. */
export function chunksOf({ columns }: RowGroup, root: Column): ColumnMetaData[] {
  return leavesOf(root).map(({ element }, at) => {
    const { meta_data: chunk, file_path: elsewhere } = columns[at] ?? {};
    if (!chunk || elsewhere || chunk.type !== element.type)
      throw new Error(`a row group lacks the column ${element.name}`);
    if (!PAGE_CODECS.includes(chunk.codec)) throw new Error(`its codec ${chunk.codec} is not supported`);
    return chunk;
  });
}

export function rangeOf(chunk: ColumnMetaData): ByteRange {
  const start = Number(chunk.dictionary_page_offset || chunk.data_page_offset);
  return { start, end: start + Number(chunk.total_compressed_size) };
}

function noValues(): never {
  throw new Error('a survey reads no values');
}
