import { z } from 'zod';
import { type SourceCopy, sourceCopySchema } from '../source-table/source-records.ts';

/** A block's ledger entry id, its end offset, and the segment's greatest timestamp through it. */
const pointSchema = z.tuple([z.int(), z.int(), z.int()]);
export type Point = z.infer<typeof pointSchema>;

const ledgerCopySchema = z.object({
  kind: z.literal('ledger'),
  ledgerId: z.int(),
  blocks: z.int().positive(),
  /** A sparse index, in rising order. It only shortens a search, and may be empty. */
  points: z.array(pointSchema),
});
export type LedgerCopy = z.infer<typeof ledgerCopySchema>;

const objectCopySchema = z.object({
  kind: z.literal('object'),
  key: z.string(),
  bytes: z.int().positive(),
  /** Where in the object its index starts, and that index's checksum. */
  indexAt: z.int().nonnegative(),
  checksum: z.int().nonnegative(),
  /** Set if it is a Parquet file, which describes these. */
  parquet: z.object({ footerAt: z.int(), rowCount: z.int(), omittedCount: z.int() }).optional(),
  /** A restore found it, and cannot tell whether it was ever read back. */
  isUnverified: z.boolean().optional(),
});
export type ObjectCopy = z.infer<typeof objectCopySchema>;

export const segmentSchema = z.object({
  firstOffset: z.int().nonnegative(),
  endOffset: z.int().nonnegative(),
  bytes: z.int().nonnegative(),
  greatestTimestamp: z.int(),
  /** A restore does not always find it. */
  firstAppendTime: z.int().optional(),
  lastAppendTime: z.int(),
  /** At most one of each kind. */
  copies: z
    .array(z.discriminatedUnion('kind', [ledgerCopySchema, objectCopySchema, sourceCopySchema]))
    .min(1),
});
/** A run of entries, never empty, and the places that hold it. */
export type Segment = z.infer<typeof segmentSchema>;

/** Lower than any record's timestamp. */
export const NO_TIMESTAMP = -1;

export function ledgerCopyOf({ copies }: Segment): LedgerCopy | undefined {
  return copies.find((copy) => copy.kind === 'ledger');
}

export function objectCopyOf({ copies }: Segment): ObjectCopy | undefined {
  return copies.find((copy) => copy.kind === 'object');
}

export function sourceCopyOf({ copies }: Segment): SourceCopy | undefined {
  return copies.find((copy) => copy.kind === 'source');
}

/** Tells a copy from any other. */
export function nameOfCopy(copy: Segment['copies'][number]): string {
  if (copy.kind === 'ledger') return String(copy.ledgerId);
  return copy.kind === 'object' ? copy.key : copy.url;
}

export function bytesOf(segments: readonly Pick<Segment, 'bytes'>[]): number {
  return segments.reduce((sum, { bytes }) => sum + bytes, 0);
}

export function withCopy(segment: Segment, copy: LedgerCopy | ObjectCopy): Segment {
  return { ...segment, copies: [...withoutCopy(segment, copy.kind).copies, copy] };
}

export function withoutCopy<Kept extends Segment>(segment: Kept, kind: 'ledger' | 'object'): Kept {
  return { ...segment, copies: segment.copies.filter((copy) => copy.kind !== kind) };
}
