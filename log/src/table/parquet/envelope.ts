import type { Codec } from '@varve/protocol/compression';
import type { Column } from '@varve/protocol/table';
import { unknownVersion } from '@varve/runtime';
import type { Framing } from './decoders.ts';
import type { ChunkPlace, StoredGroup } from './row-group.ts';

// A stretch of a Parquet file is a row group, an envelope that query engines pass over, and the sizes of the row group and of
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

/** A row's way is this if its value is in the `value` column. Any other, less one, is a framing and a style. */
export const RAW = 0;

/** What a row group's cells are read by. */
export interface Legend {
  readonly columns: readonly Column[];
  readonly framings: readonly Framing[];
  /** Reading a list is slow, even if every one is empty. */
  readonly hasHeaders: boolean;
}

/** All that makes a row group's rows into entries again. */
export interface Envelope {
  /** As JSON. */
  readonly legend: string;
  /** A varint for each row. */
  readonly ways: Buffer;
  /** Each has for its payload how it is kept, how many rows it has, where it was in its segment, and its recipe. */
  readonly entries: Buffer;
}

export function encodeStretch(
  { bytes, rowCount, chunks }: StoredGroup,
  envelope: Envelope,
  zstd: Codec,
): Buffer {
  const texts = [JSON.stringify({ rowCount, chunks }), envelope.legend].map((text) => Buffer.from(text));
  const sections = [...texts, envelope.ways, envelope.entries].flatMap((section) => [
    sizesOf(section),
    section,
  ]);
  const plain = Buffer.concat([Buffer.of(VERSION), ...sections]);
  const compressed = zstd.compress(plain);
  return Buffer.concat([bytes, compressed, sizesOf(bytes, compressed, plain)]);
}

/** It goes by the end of the stretch, since a file's first begins with Parquet's magic number. */
export function decodeStretch(stretch: Buffer, zstd: Codec): { group: StoredGroup; envelope: Envelope } {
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
  const placing: { rowCount: number; chunks: ChunkPlace[] } = JSON.parse(section().toString());
  return {
    group: { ...placing, bytes: stretch.subarray(envelopeAt - sizeAt(0), envelopeAt) },
    envelope: { legend: section().toString(), ways: section(), entries: section() },
  };
}

function sizesOf(...parts: Buffer[]): Buffer {
  const sizes = Buffer.alloc(parts.length * SIZE_BYTES);
  for (const [index, { length }] of parts.entries()) sizes.writeUInt32BE(length, index * SIZE_BYTES);
  return sizes;
}
