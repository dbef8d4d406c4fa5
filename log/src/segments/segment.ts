import { invariant } from '@varve/runtime';
import { z } from 'zod';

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

export const segmentSchema = z.object({
  firstOffset: z.int().nonnegative(),
  endOffset: z.int().nonnegative(),
  bytes: z.int().nonnegative(),
  greatestTimestamp: z.int(),
  lastAppendTime: z.int(),
  copies: z.array(z.discriminatedUnion('kind', [ledgerCopySchema])).min(1),
});
/** A run of entries, never empty, and the places that hold it. */
export type Segment = z.infer<typeof segmentSchema>;

/** Lower than any record's timestamp. */
export const NO_TIMESTAMP = -1;

export function ledgerCopyOf(segment: Segment): LedgerCopy {
  const copy = segment.copies.find(({ kind }) => kind === 'ledger');
  invariant(copy, 'every segment has a ledger copy');
  return copy;
}
