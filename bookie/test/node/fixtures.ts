import { encodeEntry } from '../../src/ledger-entry.ts';
import type { BookieTuning } from '../../src/node/index.ts';

/** Small enough that a few dozen entries reuse the journal, fill the caches and span several logs. */
export const TINY: BookieTuning = {
  journalFileBytes: 16 * 1024,
  journalFileCount: 3,
  maxWaitingBytes: 1024 * 1024,
  writeCacheBytes: 8 * 1024,
  readCacheBytes: 4 * 1024,
  readAheadBytes: 512,
  entryLogBytes: 16 * 1024,
  maxOpenEntryLogs: 2,
  indexPageEntries: 4,
  checkpointIntervalMs: 100,
  compactionThreshold: 0.5,
};

/** Leaves a short story's entries in the journal, four groups to a file, with no checkpoint. */
export const JOURNAL_ONLY: Partial<BookieTuning> = {
  journalFileCount: 8,
  writeCacheBytes: 1024 * 1024,
  checkpointIntervalMs: 1e9,
};

/** The same arguments always give the same bytes. The entry confirms the one before it. */
export function entryOf(ledgerId: number, entryId: number, payloadBytes = 100, essential = false): Buffer {
  const header = { ledgerId, entryId, lastConfirmed: entryId - 1, ledgerBytes: 0, essential };
  return encodeEntry(header, payloadBytes, (payload) => payload.fill(`<${ledgerId}:${entryId}>`));
}

export function idsBelow(count: number): number[] {
  return Array.from({ length: count }, (_, id) => id);
}
