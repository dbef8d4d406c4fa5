import type { BookieTuning } from '@varve/bookie/node';
import { KiB } from '@varve/runtime';
import type { Dice } from '../../dice.ts';

/** Small enough that a few dozen entries wrap the journal, fill the caches and roll the entry log. */
export function tinyTuning(dice: Dice): BookieTuning {
  return {
    journalFileBytes: dice.pick([8, 16, 64]) * KiB,
    journalFileCount: dice.whole(2, 4),
    maxWaitingBytes: dice.pick([8, 256, 256]) * KiB,
    writeCacheBytes: dice.pick([4, 16, 64]) * KiB,
    readCacheBytes: dice.pick([0, 16]) * KiB,
    readAheadBytes: dice.pick([1, 4]) * KiB,
    entryLogBytes: dice.pick([8, 32]) * KiB,
    maxOpenEntryLogs: dice.whole(1, 4),
    indexPageEntries: dice.pick([4, 32]),
    checkpointIntervalMs: dice.pick([50, 500, 5000]),
    compactionThreshold: dice.pick([0, 0.5, 0.9]),
  };
}
