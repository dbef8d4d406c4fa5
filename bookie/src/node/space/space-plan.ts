import { BLOCK_BYTES, MiB, SetupError } from '@varve/runtime';
import type { Tuning } from '../tuning.ts';

/** Below this, the key-value store's own files would outgrow the reserve. */
export const LEAST_DISK_BYTES = 16 * MiB;
const LARGEST_STEP_BYTES = 64 * MiB;

export interface SpaceLimits {
  /** A cap on all that the bookie stores in its data directory. Files and buffers shrink to suit it. */
  readonly maxDiskBytes?: number;
  /** What ordinary adds leave free on the data directory's file system, besides the bookie's reserve. */
  readonly minFreeBytes?: number;
}

/** How a bookie spends its disk (D8). The four levels are amounts of room left, from most to least. */
export interface SpacePlan {
  readonly tuning: Tuning;
  readonly maxDiskBytes: number;
  readonly minFreeBytes: number;
  /** A full bookie is writable again. */
  readonly resumeBytes: number;
  /** It lists itself as full. */
  readonly softBytes: number;
  /** It refuses ordinary adds. */
  readonly hardBytes: number;
  /** It refuses all adds. What is left is for compacting one log, for replay, and for the index. */
  readonly floorBytes: number;
  /** The unit of those levels, and the least change that is worth telling anyone. */
  readonly stepBytes: number;
  /** Enough for what a flush adds to the index, and twice what opening it or any other commit does. */
  readonly indexBytes: number;
  /** Enough to flush or replay all that can have been acknowledged. */
  readonly ballastBytes: number;
}

export function checkLimits({ maxDiskBytes, minFreeBytes }: SpaceLimits): void {
  if (maxDiskBytes !== undefined && !(maxDiskBytes >= LEAST_DISK_BYTES)) {
    throw new SetupError(
      `a bookie cannot work within ${maxDiskBytes} bytes of disk`,
      `allow it at least ${LEAST_DISK_BYTES} (${LEAST_DISK_BYTES / MiB} MiB)`,
    );
  }
  if (minFreeBytes !== undefined && !(Number.isFinite(minFreeBytes) && minFreeBytes >= 0)) {
    throw new SetupError(
      `a bookie cannot keep ${minFreeBytes} bytes free`,
      'give 0 or more, or leave it out',
    );
  }
}

export function planSpace(wanted: Tuning, limits: SpaceLimits, fileSystemBytes: number): SpacePlan {
  const maxDiskBytes = limits.maxDiskBytes ?? Number.POSITIVE_INFINITY;
  const capacityBytes = Math.min(maxDiskBytes, fileSystemBytes);
  const tuning: Tuning = {
    ...wanted,
    journalFileBytes: shareOf(capacityBytes, 8 * wanted.journalFileCount, wanted.journalFileBytes),
    writeCacheBytes: shareOf(capacityBytes, 16, wanted.writeCacheBytes),
    entryLogBytes: shareOf(capacityBytes, 32, wanted.entryLogBytes),
  };
  const stepBytes = shareOf(capacityBytes, 32, LARGEST_STEP_BYTES);
  const compactionBytes = Math.max(stepBytes, tuning.entryLogBytes);
  const floorBytes = compactionBytes + stepBytes;
  const hardBytes = floorBytes + stepBytes;
  const softBytes = hardBytes + 2 * stepBytes;
  const indexBytes = shareOf(fileSystemBytes, 64, 4 * MiB);
  return {
    tuning,
    maxDiskBytes,
    minFreeBytes: limits.minFreeBytes ?? shareOf(fileSystemBytes, 16, 256 * MiB),
    // Far enough up that the copy which a compaction makes does not turn the bookie full again.
    resumeBytes: softBytes + compactionBytes,
    softBytes,
    hardBytes,
    floorBytes,
    stepBytes,
    indexBytes,
    ballastBytes: shareOf(capacityBytes, 8, 2 * Math.max(tuning.writeCacheBytes, 16 * MiB)) + indexBytes,
  };
}

/** One of `parts` equal shares, in whole blocks, or `mostBytes` if that is less. */
function shareOf(bytes: number, parts: number, mostBytes: number): number {
  const blocks = Math.max(1, Math.floor(bytes / parts / BLOCK_BYTES));
  return Math.min(mostBytes, blocks * BLOCK_BYTES);
}
