import { type Column, DAY_MS, OWN_COLUMNS } from '@varve/protocol/table/terms';
import type { Span } from '../../entry.ts';
import { mergeGaps } from '../../gaps.ts';
import type { ColumnStatistics, TableFile } from '../table-file.ts';
import type { Counts } from '../table-state.ts';
import type { ByColumn, DataFile } from './manifest-format.ts';

export function dataFileOf(url: string, bytes: number, { rowCount, statistics }: TableFile): DataFile {
  const each = <Value>(pick: (column: ColumnStatistics) => Value | undefined): ByColumn<Value> =>
    statistics.flatMap((column) => {
      const value = pick(column);
      return value === undefined ? [] : { key: column.id, value };
    });
  const decoded = (bound: string | undefined): Buffer | undefined =>
    bound === undefined ? undefined : Buffer.from(bound, 'base64');
  const file: DataFile = {
    content: 0,
    file_path: url,
    file_format: 'PARQUET',
    partition: {},
    record_count: rowCount,
    file_size_in_bytes: bytes,
    value_counts: each(() => rowCount),
    null_value_counts: each(({ nullCount }) => nullCount),
    nan_value_counts: each(({ nanCount }) => nanCount),
    lower_bounds: each(({ lowerBound }) => decoded(lowerBound)),
    upper_bounds: each(({ upperBound }) => decoded(upperBound)),
  };
  const [firstDay, lastDay] =
    millisOf(file, OWN_COLUMNS.timestamp)?.map((millis) => Math.floor(millis / DAY_MS)) ?? [];
  const isOneDay =
    firstDay !== undefined && firstDay === lastDay && nullCountOf(file, OWN_COLUMNS.timestamp) === 0;
  return isOneDay ? { ...file, partition: { timestamp_day: firstDay } } : file;
}

/** The least and the greatest, of one of the table's own columns that holds numbers. */
export function boundsOf({ lower_bounds, upper_bounds }: DataFile, { id }: Column): bigint[] | undefined {
  const bounds = [lower_bounds, upper_bounds].flatMap(
    (each) => each.find(({ key }) => key === id)?.value ?? [],
  );
  if (bounds.length < 2) return undefined;
  return bounds.map((bytes) => (bytes.length === 4 ? BigInt(bytes.readInt32LE()) : bytes.readBigInt64LE()));
}

export function millisOf(file: DataFile, column: Column): number[] | undefined {
  return boundsOf(file, column)?.map((micros) => Number(micros / 1000n));
}

export function nullCountOf({ null_value_counts }: DataFile, { id }: Column): number | undefined {
  return null_value_counts.find(({ key }) => key === id)?.value;
}

export function countsOf(files: readonly DataFile[]): Counts {
  return { files: files.length, rows: files.reduce((sum, file) => sum + file.record_count, 0) };
}

/** True only if both have every row of the same runs of offsets, as after a merge. */
export function haveSameRows(some: readonly DataFile[], others: readonly DataFile[]): boolean {
  const runsOf = (files: readonly DataFile[]): string | undefined => {
    const spans = new Map<number, Span[]>();
    for (const file of files) {
      const partition = Number(boundsOf(file, OWN_COLUMNS.partition)?.[0]);
      const [firstOffset = 0, lastOffset = 0] = boundsOf(file, OWN_COLUMNS.offset)?.map(Number) ?? [];
      if (lastOffset + 1 - firstOffset !== file.record_count) return undefined;
      spans.set(partition, [...(spans.get(partition) ?? []), { firstOffset, endOffset: lastOffset + 1 }]);
    }
    return JSON.stringify(
      [...spans].sort(([a], [b]) => a - b).map(([partition, each]) => [partition, mergeGaps(each)]),
    );
  };
  const runs = runsOf(some);
  return runs !== undefined && runs === runsOf(others);
}
