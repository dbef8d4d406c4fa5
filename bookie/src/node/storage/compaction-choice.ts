import type { LogUsage } from './entry-log-catalog.ts';

/** What a full bookie compacts at least, even when that cannot make it writable. */
const FULL_THRESHOLD = 0.9;

/** What compaction needs to know of the disk (D8). */
export interface CompactionSpace {
  /** How much must be given back for a full bookie to be writable, or 0. */
  readonly shortfallBytes: number;
  /** How much the file system lets it copy before anything is given back. */
  readonly copyableBytes: number;
  readonly roomUnderCap: number;
  /** Brings these up to date. */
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
  { shortfallBytes, copyableBytes, roomUnderCap }: CompactionSpace,
): number | undefined {
  const dead = candidates.find(({ liveBytes }) => liveBytes === 0);
  if (dead) return dead.logId;
  const isFull = shortfallBytes > 0;
  const threshold = isFull ? thresholdWhenFull(candidates, usualThreshold, shortfallBytes) : usualThreshold;
  const worthwhile = candidates
    .filter((log) => log.liveBytes <= copyableBytes && (log.miscounted || liveShareOf(log) < threshold))
    .sort((a, b) => liveShareOf(a) - liveShareOf(b));
  const withinCap = worthwhile.find(({ liveBytes }) => liveBytes <= roomUnderCap);
  // A log from before the cap may be larger than the reserve. Passing the cap briefly beats staying full for ever.
  return (withinCap ?? (isFull ? worthwhile[0] : undefined))?.logId;
}

function liveShareOf({ liveBytes, storedBytes }: LogUsage): number {
  return liveBytes / storedBytes;
}

/** Any dead byte is worth a copy if together they end the shortfall. Otherwise that would only wear the disk. */
function thresholdWhenFull(candidates: readonly Candidate[], usual: number, shortfallBytes: number): number {
  const deadBytes = candidates.reduce((sum, log) => sum + log.storedBytes - log.liveBytes, 0);
  return deadBytes >= shortfallBytes ? 1 : Math.max(usual, FULL_THRESHOLD);
}
