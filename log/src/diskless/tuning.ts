import { MiB } from '@varve/runtime';

export interface DisklessTuning {
  /** An object is cut this long after its first entry came, or once it is this large. */
  readonly flushMs: number;
  readonly flushBytes: number;
  /** For the newest shared objects, whole. */
  readonly cacheBytes: number;
  /** The longest that a slice waits to be filed in a segment. */
  readonly filingMs: number;
  /** A checkpoint is taken after this many commits, unless it would be larger than they are. */
  readonly checkpointCommits: number;
  /** A writer that has committed nothing for this long is taken for dead. If it is not, that costs it a retry. */
  readonly silentMs: number;
}

export const DEFAULT_DISKLESS_TUNING: DisklessTuning = {
  flushMs: 250,
  flushBytes: 4 * MiB,
  cacheBytes: 96 * MiB,
  filingMs: 60_000,
  checkpointCommits: 500,
  silentMs: 90_000,
};
