import type { Codec } from '@varve/protocol/compression';
import { type Column, cellKeyOf, OWN_COLUMNS } from '@varve/protocol/table';
import { asBuffer } from '@varve/runtime';
import {
  type ColumnChunk,
  type ColumnMetaData,
  type DecodedArray,
  type FileMetaData,
  parquetRead,
  type RowGroup,
  type Statistics,
} from 'hyparquet';
import { ByteWriter, type ColumnSource, ParquetWriter } from 'hyparquet-writer';
import type { Leaf, ParquetSchema } from './parquet-schema.ts';

export const PARQUET_MAGIC = Buffer.from('PAR1');
/** The library's own drops a byte order mark. */
const UTF8 = new TextDecoder('utf-8', { ignoreBOM: true });

/** By `cellKeyOf`. */
export type Cells = ReadonlyMap<string, ArrayLike<unknown>>;

/** Where a chunk starts in its row group's bytes, and its size. */
export type ChunkPlace = [at: number, bytes: number];

export type ChunkStatistics = Statistics & { readonly nan_count?: bigint };

export interface WrittenGroup {
  readonly bytes: Buffer;
  /** Its positions count from the start of `bytes`. */
  readonly metadata: RowGroup;
}

export function writeRowGroup(
  columns: readonly Column[],
  { elements }: ParquetSchema,
  cells: Cells,
  zstd: Codec,
): WrittenGroup {
  const writer = new ByteWriter();
  const compressors = { ZSTD: (page: Uint8Array): Uint8Array => zstd.compress(asBuffer(page)) };
  const parquet = new ParquetWriter({ writer, schema: elements, codec: 'ZSTD', compressors });
  const columnData = columns.map((column): ColumnSource => {
    const name = cellKeyOf(column);
    const source = {
      name,
      data: cells.get(name) as DecodedArray,
      offsetIndex: false,
      statistics: column.id !== OWN_COLUMNS.value.id,
    };
    return column.id === OWN_COLUMNS.offset.id ? { ...source, encoding: 'DELTA_BINARY_PACKED' } : source;
  });
  parquet.write({ columnData, rowGroupSize: Number.POSITIVE_INFINITY, pageSize: 0 });
  const bytes = asBuffer(writer.getBytes()).subarray(PARQUET_MAGIC.length);
  return { bytes, metadata: movedBy(parquet.row_groups[0] as RowGroup, -PARQUET_MAGIC.length) };
}

export function movedBy(group: RowGroup, bytes: number): RowGroup {
  const distance = BigInt(bytes);
  const columns = group.columns.map(({ file_offset, meta_data }): ColumnChunk => {
    const { data_page_offset, dictionary_page_offset, ...rest } = meta_data as ColumnMetaData;
    const dictionary =
      dictionary_page_offset === undefined
        ? {}
        : { dictionary_page_offset: dictionary_page_offset + distance };
    return {
      file_offset: file_offset + distance,
      meta_data: { ...rest, ...dictionary, data_page_offset: data_page_offset + distance },
    };
  });
  return { ...group, columns };
}

export function chunkPlacesOf({ columns }: RowGroup): ChunkPlace[] {
  return columns.map(({ file_offset, meta_data }) => [
    Number(file_offset),
    Number(meta_data?.total_compressed_size),
  ]);
}

export interface StoredGroup {
  readonly bytes: Buffer;
  readonly rowCount: number;
  readonly chunks: readonly ChunkPlace[];
}

/** It needs no footer. */
export async function readRowGroup(
  { bytes, rowCount, chunks }: StoredGroup,
  schema: ParquetSchema,
  keys: readonly string[],
  zstd: Codec,
): Promise<Cells> {
  const cells = new Map<string, ArrayLike<unknown>>();
  const columns = schema.leaves.map((leaf, index) => chunkOf(leaf, chunks[index] as ChunkPlace));
  const group = { columns, num_rows: BigInt(rowCount), total_byte_size: BigInt(bytes.length) };
  const metadata: FileMetaData = {
    version: 2,
    schema: schema.elements,
    num_rows: group.num_rows,
    row_groups: [group],
    metadata_length: 0,
  };
  const memory = bytes.buffer as ArrayBuffer;
  await parquetRead({
    file: {
      byteLength: bytes.length,
      slice: (start, end = bytes.length) => memory.slice(bytes.byteOffset + start, bytes.byteOffset + end),
    },
    metadata,
    columns: [...keys],
    utf8: false,
    compressors: { ZSTD: (page, plainBytes) => zstd.decompress(asBuffer(page), plainBytes) },
    parsers: { stringFromBytes: (text: Uint8Array) => UTF8.decode(text) },
    // Each chunk has one page.
    onChunk: ({ columnName, columnData }) => void cells.set(columnName, columnData),
  });
  return cells;
}

function chunkOf({ element, path }: Leaf, [at, bytes]: ChunkPlace): ColumnChunk {
  const meta_data = {
    type: element.type,
    codec: 'ZSTD',
    path_in_schema: path,
    data_page_offset: BigInt(at),
    total_compressed_size: BigInt(bytes),
  };
  return { file_offset: BigInt(at), meta_data: meta_data as ColumnMetaData };
}

/** Bounds leave NaN out. Engines that take it for the greatest number would skip a chunk that has it. */
function boundedSoundly(chunk: ColumnMetaData): ColumnMetaData {
  const { nan_count, null_count = 0n }: ChunkStatistics = chunk.statistics ?? {};
  return nan_count ? { ...chunk, statistics: { null_count } } : chunk;
}

/** All that follows the row groups in a Parquet file. */
export function encodeFooter(groups: readonly RowGroup[], { elements, leaves }: ParquetSchema): Buffer {
  const writer = new ByteWriter();
  const parquet = new ParquetWriter({ writer, schema: elements, createdBy: 'Varve' });
  const named = (chunk: ColumnChunk, index: number): ColumnChunk => ({
    ...chunk,
    meta_data: {
      ...boundedSoundly(chunk.meta_data as ColumnMetaData),
      path_in_schema: (leaves[index] as Leaf).path,
    },
  });
  parquet.row_groups = groups.map((group) => ({ ...group, columns: group.columns.map(named) }));
  parquet.num_rows = groups.reduce((sum, group) => sum + group.num_rows, 0n);
  parquet.finish();
  return Buffer.from(writer.getBytes().subarray(PARQUET_MAGIC.length));
}
