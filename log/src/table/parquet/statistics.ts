import { type Kind, toTwosComplement } from '@varve/protocol/table/terms';
import type { RowGroup } from 'hyparquet';
import type { ColumnStatistics } from '../table-file.ts';
import type { Leaf, ParquetSchema } from './parquet-schema.ts';
import type { ChunkStatistics } from './row-group.ts';

/** Manifests hold two bounds for every column of every file. */
const LONGEST_BOUND_BYTES = 64;

type Bound = boolean | number | bigint | string | Uint8Array;

/** Sums up a file's row groups, for its entry in a manifest. */
export function statisticsOf(groups: readonly RowGroup[], { leaves }: ParquetSchema): ColumnStatistics[] {
  return leaves.flatMap((leaf, index) => {
    const chunks = groups.map(({ columns }) => columns[index]?.meta_data?.statistics);
    const isKnown = chunks.length > 0 && chunks.every((chunk) => chunk !== undefined);
    return isKnown && !leaf.isRepeated ? summed(leaf, chunks) : [];
  });
}

function summed({ column: { id, kind } }: Leaf, chunks: readonly ChunkStatistics[]): ColumnStatistics {
  const total = (count: 'null_count' | 'nan_count'): number =>
    chunks.reduce((sum, chunk) => sum + Number(chunk[count] ?? 0n), 0);
  const sorted = (end: 'min_value' | 'max_value'): Bound[] =>
    chunks
      .flatMap((chunk) => (chunk[end] === undefined ? [] : [comparable(chunk[end] as Bound)]))
      .sort(compare);
  return {
    id,
    nullCount: total('null_count'),
    nanCount: kind === 'float' || kind === 'double' ? total('nan_count') : undefined,
    lowerBound: encodeBound(kind, sorted('min_value')[0]),
    upperBound: encodeBound(kind, sorted('max_value').at(-1)),
  };
}

/** Text is ordered by its UTF-8. */
function comparable(bound: Bound): Bound {
  return typeof bound === 'string' ? Buffer.from(bound) : bound;
}

function compare(one: Bound, other: Bound): number {
  if (one instanceof Uint8Array) return Buffer.compare(one, other as Uint8Array);
  return Number(one > other) - Number(one < other);
}

function encodeBound(kind: Kind, bound: Bound | undefined): string | undefined {
  const bytes = bound === undefined ? undefined : bytesOf(kind, bound);
  return bytes && bytes.length <= LONGEST_BOUND_BYTES ? bytes.toString('base64') : undefined;
}

function bytesOf(kind: Kind, bound: Bound): Buffer {
  if (bound instanceof Uint8Array) return Buffer.from(bound);
  if (kind === 'decimal') return toTwosComplement(bound as bigint);
  if (kind === 'boolean') return Buffer.of(Number(bound));
  const bytes = Buffer.alloc(8);
  if (typeof bound === 'bigint') return bytes.subarray(0, bytes.writeBigInt64LE(bound));
  if (kind === 'double') return bytes.subarray(0, bytes.writeDoubleLE(bound as number));
  return bytes.subarray(
    0,
    kind === 'float' ? bytes.writeFloatLE(bound as number) : bytes.writeInt32LE(bound as number),
  );
}
