import { BLOCK_BYTES, KiB, MiB } from '@varve/runtime';
import { z } from 'zod';
import { withOverrides } from '../overrides.ts';

/** Any of these may change between runs. None limits the size of an entry. */
export interface BookieTuning {
  readonly journalFileBytes: number;
  readonly journalFileCount: number;
  /** Requests past this many bytes waiting for the journal are refused with `UNAVAILABLE`. */
  readonly maxWaitingBytes: number;
  /** One half fills while the other is flushed. */
  readonly writeCacheBytes: number;
  readonly readCacheBytes: number;
  /** Smaller reads fetch, and cache, this much of an entry log. */
  readonly readAheadBytes: number;
  readonly entryLogBytes: number;
  /** Entry logs held open for reading. */
  readonly maxOpenEntryLogs: number;
  /** The most entries that one index record lists. */
  readonly indexPageEntries: number;
  /** The longest that a journal record waits for a checkpoint to start. */
  readonly checkpointIntervalMs: number;
  /** An entry log is compacted once less than this share of it is live. At 0, only dead logs go. */
  readonly compactionThreshold: number;
}

export interface ScrubTuning {
  readonly scrubBytesPerSecond: number;
  /** From the start of one pass to the start of the next. */
  readonly scrubIntervalMs: number;
}

export type Tuning = BookieTuning & ScrubTuning;

export const DEFAULT_TUNING: Tuning = {
  journalFileBytes: 16 * MiB,
  journalFileCount: 6,
  maxWaitingBytes: 64 * MiB,
  writeCacheBytes: 32 * MiB,
  readCacheBytes: 16 * MiB,
  readAheadBytes: 64 * KiB,
  entryLogBytes: 256 * MiB,
  maxOpenEntryLogs: 64,
  indexPageEntries: 256,
  checkpointIntervalMs: 5000,
  compactionThreshold: 0.5,
  scrubBytesPerSecond: 16 * MiB,
  scrubIntervalMs: 7 * 24 * 3600 * 1000,
};

const positive = z.int().positive();
const tuningSchema: z.ZodType<Tuning> = z.object({
  journalFileBytes: positive.min(BLOCK_BYTES).max(1024 * MiB),
  // The file that holds the checkpoint cannot be reused, so there must be another to write to.
  journalFileCount: positive.min(2),
  maxWaitingBytes: positive,
  writeCacheBytes: positive,
  readCacheBytes: z.int().nonnegative(),
  readAheadBytes: positive,
  entryLogBytes: positive,
  maxOpenEntryLogs: positive,
  indexPageEntries: positive,
  checkpointIntervalMs: z.number().nonnegative(),
  compactionThreshold: z.number().min(0).max(1),
  scrubBytesPerSecond: positive,
  scrubIntervalMs: positive,
});

export function resolveTuning(overrides: Partial<Tuning> = {}): Tuning {
  return withOverrides("the bookie's tuning", tuningSchema, DEFAULT_TUNING, overrides);
}
