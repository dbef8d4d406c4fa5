import type { LogUsage } from './entry-log-catalog.ts';

/** What a full bookie compacts at least, even when that cannot make it writable. */
const FULL_THRESHOLD = 0.9;

/** What compaction needs to know of the disk (D8). */
export interface CompactionSpace {
  /** How much must be given back for a full bookie to be writable, or 0. */
  readonly shortfallBytes: number;
  /** How much may be copied before anything is given back. */
  readonly copyableBytes: number;
  /** Brings both up to date. */
  measure(): Promise<void>;
}

export interface Candidate extends Readonly<LogUsage> {
  readonly logId: number;
  /** Its count of live bytes is known to be too high. */
  readonly miscounted: boolean;
}

/** The sparsest log that is worth compacting, and whose live entries there is room to copy. */
export function chooseLog(
  candidates: readonly Candidate[],
  usualThreshold: number,
  { shortfallBytes, copyableBytes }: CompactionSpace,
): number | undefined {
  const threshold =
    shortfallBytes > 0 ? thresholdWhenFull(candidates, usualThreshold, shortfallBytes) : usualThreshold;
  let sparsest: { logId: number; liveShare: number } | undefined;
  for (const { logId, liveBytes, storedBytes, miscounted } of candidates) {
    if (liveBytes === 0) return logId;
    const liveShare = liveBytes / storedBytes;
    if (liveBytes > copyableBytes || (liveShare >= threshold && !miscounted)) continue;
    if (!sparsest || liveShare < sparsest.liveShare) sparsest = { logId, liveShare };
  }
  return sparsest?.logId;
}

/** Any dead byte is worth a copy if together they end the shortfall. Otherwise that would only wear the disk. */
function thresholdWhenFull(candidates: readonly Candidate[], usual: number, shortfallBytes: number): number {
  const deadBytes = candidates.reduce((sum, log) => sum + log.storedBytes - log.liveBytes, 0);
  return deadBytes >= shortfallBytes ? 1 : Math.max(usual, FULL_THRESHOLD);
}
