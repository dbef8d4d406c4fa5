import type { LedgerReader } from '@varve/bookie';
import type { Head } from './index-records.ts';
import type { LedgerCopy } from './segment.ts';

export type EntrySource = Pick<LedgerReader, 'read'>;

/** A segment's ledger as if its lost blocks had never been in it. A read stops short of each run of them. */
export function withoutLostBlocks(
  copy: LedgerCopy,
  ledger: EntrySource,
  lostBlocks: Head['lostBlocks'] = [],
): { copy: LedgerCopy; ledger: EntrySource } {
  const lost = lostBlocks.filter(([ledgerId]) => ledgerId === copy.ledgerId);
  if (lost.length === 0) return { copy, ledger };

  const entryIdOf = (blockId: number): number =>
    lost.reduce(
      (entryId, [, first, last]) => (first <= entryId ? entryId + last - first + 1 : entryId),
      blockId,
    );
  const read: EntrySource['read'] = (blockId, options = {}) => {
    const entryId = entryIdOf(blockId);
    const [, nextLost = copy.blocks] = lost.find(([, first]) => first > entryId) ?? [];
    const lastEntryId = Math.min(nextLost - 1, entryIdOf(options.lastEntryId ?? copy.blocks));
    return ledger.read(entryId, { ...options, lastEntryId });
  };
  const lostCount = lost.reduce((sum, [, first, last]) => sum + last - first + 1, 0);
  return { copy: { ...copy, blocks: copy.blocks - lostCount, points: [] }, ledger: { read } };
}
