import type { Codec } from '@varve/protocol/compression';
import type { Column } from '@varve/protocol/table';
import { unknownVersion } from '@varve/runtime';
import type { Framing } from './decoders.ts';
import type { ChunkPlace, StoredGroup } from './row-group.ts';

// A stretch of a Parquet file is row groups, an envelope that query engines pass over, and the sizes of the row groups and of
// the envelope, compressed and not. The envelope is a version, and then sections, each after its size.
const VERSION = 1;
const SIZE_BYTES = 4;
const TRAILER_BYTES = 3 * SIZE_BYTES;

/** How an entry is kept. Stored files have these numbers. */
export const KEPT = {
  /** As rows and a recipe. */
  split: 0,
  /** Whole, as the value of its first row. */
  opaque: 1,
  /** Whole, in the envelope. Its rows are only for the table. */
  verbatim: 2,
} as const;

/** What a row group's cells are read by. */
export interface Legend {
  readonly columns: readonly Column[];
  readonly framings: readonly Framing[];
  /** Reading a list is slow, even if every one is empty. */
  readonly hasHeaders: boolean;
}

/** A row group, with all that makes its rows into records again. */
export interface KeyedGroup extends StoredGroup {
  /** As JSON. */
  readonly legend: string;
  /** A varint for each row. */
  readonly ways: Buffer;
}

export interface StretchParts {
  /** There is usually one. An entry's rows may lie in several. */
  readonly groups: readonly KeyedGroup[];
  readonly remnants: Buffer;
}

interface Placing {
  readonly byteCount: number;
  readonly rowCount: number;
  readonly chunks: readonly ChunkPlace[];
}

export function encodeStretch({ groups, remnants }: StretchParts, zstd: Codec): Buffer {
  const keys = groups.flatMap(({ bytes, rowCount, chunks, legend, ways }) => {
    const placing: Placing = { byteCount: bytes.length, rowCount, chunks };
    return [Buffer.from(JSON.stringify(placing)), Buffer.from(legend), ways];
  });
  const sections = [remnants, ...keys].flatMap((section) => [sizesOf(section), section]);
  const plain = Buffer.concat([Buffer.of(VERSION), ...sections]);
  const compressed = zstd.compress(plain);
  const bytes = Buffer.concat(groups.map((group) => group.bytes));
  return Buffer.concat([bytes, compressed, sizesOf(bytes, compressed, plain)]);
}

/** It goes by the end of the stretch, since a file's first begins with Parquet's magic number. */
export function decodeStretch(stretch: Buffer, zstd: Codec): StretchParts {
  const trailerAt = stretch.length - TRAILER_BYTES;
  const sizeAt = (index: number): number => stretch.readUInt32BE(trailerAt + index * SIZE_BYTES);
  const envelopeAt = trailerAt - sizeAt(1);
  const plain = zstd.decompress(stretch.subarray(envelopeAt, trailerAt), sizeAt(2));
  if (plain[0] !== VERSION) throw unknownVersion('a row group', plain[0] ?? 0, VERSION);
  let end = 1;
  const section = (): Buffer => {
    const start = end + SIZE_BYTES;
    end = start + plain.readUInt32BE(end);
    return plain.subarray(start, end);
  };
  const remnants = section();
  const groups: KeyedGroup[] = [];
  for (let at = envelopeAt - sizeAt(0); end < plain.length; ) {
    const { byteCount, ...placing }: Placing = JSON.parse(section().toString());
    const bytes = stretch.subarray(at, at + byteCount);
    groups.push({ ...placing, bytes, legend: section().toString(), ways: section() });
    at += byteCount;
  }
  return { groups, remnants };
}

function sizesOf(...parts: Buffer[]): Buffer {
  const sizes = Buffer.alloc(parts.length * SIZE_BYTES);
  for (const [index, { length }] of parts.entries()) sizes.writeUInt32BE(length, index * SIZE_BYTES);
  return sizes;
}
