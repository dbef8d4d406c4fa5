import { crc32c, FormatError, readInt64, unknownVersion, writeInt64 } from '@varve/runtime';
import { z } from 'zod';
import { type Block, readBlock } from '../block.ts';
import { type ObjectCopy, segmentSchema } from '../segments/segment.ts';
import { type TableFile, tableFileSchema } from '../table/table-file.ts';

// An object is its stretches, a description, an index of the stretches, and a trailer. A Parquet file has its own
// footer after those, and a row group in each stretch.
const MAGIC = Buffer.from('VARVESEG');
const VERSION = 1;
export const BLOCK_PREFIX_BYTES = 4;

const END_BYTE_AT = 0;
const END_OFFSET_AT = 8;
const TIMESTAMP_AT = 16;
const CHECKSUM_AT = 24;
const ROW_BYTES = 28;

const DESCRIPTION_BYTES_AT = 0;
const DESCRIPTION_CHECKSUM_AT = 4;
const INDEX_BYTES_AT = 8;
const INDEX_CHECKSUM_AT = 12;
const VERSION_AT = 16;
/** The version's complement, which tells a newer format from a damaged byte. */
const VERSION_CHECK_AT = 17;
const MAGIC_AT = 18;
export const TRAILER_BYTES = MAGIC_AT + MAGIC.length;
/** Parquet's footer ends with its size and a magic number. */
const FOOTER_TAIL_BYTES = 8;

/** A run of blocks, each after its size, under one checksum. It is the least that a reader fetches. */
export interface Stretch {
  readonly startByte: number;
  readonly endByte: number;
  /** Those of its last block. */
  readonly endOffset: number;
  readonly greatestTimestamp: number;
  readonly checksum: number;
}

const descriptionSchema = z.object({
  partitionKey: z.string(),
  /** The ledger that it was copied from, or a compacted segment's serial. It tells whether it is newer than a backup. */
  ledgerId: z.int(),
  segment: segmentSchema.omit({ copies: true }),
  /** Set if it is of the compacted list. */
  compacted: z.object({ isHistory: z.boolean() }).optional(),
  /** The offsets in it that were on record as lost. */
  gaps: z.array(z.object({ firstOffset: z.int(), endOffset: z.int() })),
  /** What had been deleted on request, which may be part of this segment. */
  truncatedOffset: z.int().optional(),
  /** As in a ledger's first entry: the records of its topic. */
  background: z.string(),
  table: tableFileSchema.optional(),
});

/** All that a restore needs to put the object back in its partition. */
export type Description = z.infer<typeof descriptionSchema>;

/** Where a part of the object is, and its checksum. */
export interface Part {
  readonly start: number;
  readonly end: number;
  readonly checksum: number;
}

export function blockPrefix(block: Buffer): Buffer {
  const prefix = Buffer.allocUnsafe(BLOCK_PREFIX_BYTES);
  prefix.writeUInt32BE(block.length);
  return prefix;
}

/** What follows the stretches. */
export function encodeEnding(description: Description, stretches: readonly Stretch[]): Buffer {
  const json = Buffer.from(JSON.stringify(description));
  const index = Buffer.alloc(stretches.length * ROW_BYTES);
  for (const [number, stretch] of stretches.entries()) {
    const at = number * ROW_BYTES;
    writeInt64(index, stretch.endByte, at + END_BYTE_AT);
    writeInt64(index, stretch.endOffset, at + END_OFFSET_AT);
    writeInt64(index, stretch.greatestTimestamp, at + TIMESTAMP_AT);
    index.writeUInt32BE(stretch.checksum, at + CHECKSUM_AT);
  }
  const trailer = Buffer.alloc(TRAILER_BYTES);
  trailer.writeUInt32BE(json.length, DESCRIPTION_BYTES_AT);
  trailer.writeUInt32BE(crc32c(json), DESCRIPTION_CHECKSUM_AT);
  trailer.writeUInt32BE(index.length, INDEX_BYTES_AT);
  trailer.writeUInt32BE(crc32c(index), INDEX_CHECKSUM_AT);
  trailer.writeUInt8(VERSION, VERSION_AT);
  trailer.writeUInt8(VERSION ^ 0xff, VERSION_CHECK_AT);
  trailer.set(MAGIC, MAGIC_AT);
  return Buffer.concat([json, index, trailer]);
}

/** @param tail any number of the object's last bytes, from a trailer's up */
export function decodeTrailer(tail: Buffer, objectBytes: number): { description: Part; index: Part } {
  const trailer = tail.subarray(-TRAILER_BYTES);
  if (!trailer.subarray(MAGIC_AT).equals(MAGIC))
    throw new FormatError('MALFORMED', 'it does not end as a segment does');
  const version = trailer.readUInt8(VERSION_AT);
  if (trailer.readUInt8(VERSION_CHECK_AT) !== (version ^ 0xff))
    throw new FormatError('BAD_CHECKSUM', 'its version fails its check');
  if (version !== VERSION) throw unknownVersion('it', version, VERSION);
  const partEndingAt = (end: number, bytesAt: number, checksumAt: number): Part => ({
    start: end - trailer.readUInt32BE(bytesAt),
    end,
    checksum: trailer.readUInt32BE(checksumAt),
  });
  const index = partEndingAt(objectBytes - TRAILER_BYTES, INDEX_BYTES_AT, INDEX_CHECKSUM_AT);
  const description = partEndingAt(index.start, DESCRIPTION_BYTES_AT, DESCRIPTION_CHECKSUM_AT);
  if (description.start < 0 || description.start === description.end)
    throw new FormatError('MALFORMED', 'its trailer does not fit it');
  return { description, index };
}

/** @param tail any number of the file's last bytes, from eight up */
export function footerAtIn(tail: Buffer, fileBytes: number): number {
  const isLongEnough = tail.length >= FOOTER_TAIL_BYTES;
  const footerAt = isLongEnough
    ? fileBytes - FOOTER_TAIL_BYTES - tail.readUInt32LE(tail.length - FOOTER_TAIL_BYTES)
    : 0;
  if (footerAt <= 0) throw new FormatError('MALFORMED', 'it does not end as a Parquet file does');
  return footerAt;
}

/** How an index lists an object. @param ending its last bytes before `endAt`, where its trailer ends */
export function copyOf(
  { key, bytes }: Pick<ObjectCopy, 'key' | 'bytes'>,
  ending: Buffer,
  endAt: number,
  table?: TableFile,
): ObjectCopy {
  const { index } = decodeTrailer(ending, endAt);
  const copy: ObjectCopy = { kind: 'object', key, bytes, indexAt: index.start, checksum: index.checksum };
  return table
    ? { ...copy, parquet: { footerAt: endAt, rowCount: table.rowCount, omittedCount: table.omittedCount } }
    : copy;
}

export function decodeDescription(bytes: Buffer, checksum: number): Description {
  verify(bytes, checksum, 'its description');
  try {
    return descriptionSchema.parse(JSON.parse(bytes.toString()));
  } catch (cause) {
    throw new FormatError('MALFORMED', 'its description is malformed', { cause });
  }
}

/** The checksum comes from the segment index, so that no other object can pass for this one (D3). */
export function decodeIndex(index: Buffer, checksum: number): Stretch[] {
  verify(index, checksum, 'its index');
  const stretches: Stretch[] = [];
  for (let at = 0; at < index.length; at += ROW_BYTES) {
    stretches.push({
      startByte: stretches.at(-1)?.endByte ?? 0,
      endByte: readInt64(index, at + END_BYTE_AT),
      endOffset: readInt64(index, at + END_OFFSET_AT),
      greatestTimestamp: readInt64(index, at + TIMESTAMP_AT),
      checksum: index.readUInt32BE(at + CHECKSUM_AT),
    });
  }
  return stretches;
}

export function isSound(bytes: Buffer, { startByte, endByte, checksum }: Stretch): boolean {
  return bytes.length === endByte - startByte && crc32c(bytes) === checksum;
}

/** Of a stretch that `isSound`. They share its memory. */
export function blocksIn(bytes: Buffer): Block[] {
  const blocks: Block[] = [];
  for (let at = 0; at < bytes.length; ) {
    const start = at + BLOCK_PREFIX_BYTES;
    at = start + bytes.readUInt32BE(at);
    blocks.push(readBlock(bytes.subarray(start, at)));
  }
  return blocks;
}

function verify(bytes: Buffer, checksum: number, what: string): void {
  if (crc32c(bytes) !== checksum) throw new FormatError('BAD_CHECKSUM', `${what} fails its checksum`);
}
