import { invariant } from '@varve/runtime';
import { isSameBookie } from '../ledger/bookies.ts';
import { type EntryRun, isInRuns, type LedgerRecord } from '../ledger/ledger-record.ts';
import type { BookieId } from '../registry/bookie-records.ts';

/** The confirmed entries of one fragment. There may be none. */
export interface Span {
  readonly ledgerId: number;
  readonly fragment: number;
  readonly ensemble: readonly BookieId[];
  readonly writeQuorum: number;
  readonly first: number;
  readonly last: number;
  /** The last fragment of a ledger that is not closed, whose ensemble only its writer may change (L9). */
  readonly isLive: boolean;
  readonly writtenOff: readonly EntryRun[];
}

/** @param mark the last confirmed entry, if the ledger is not closed */
export function spanOf(ledgerId: number, ledger: LedgerRecord, fragment: number, mark = -1): Span {
  const [own, next] = ledger.fragments.slice(fragment, fragment + 2);
  invariant(own, 'the ledger has the fragment');
  const end = ledger.state === 'closed' ? ledger.end.lastEntryId : undefined;
  return {
    ledgerId,
    fragment,
    ensemble: own.ensemble,
    writeQuorum: ledger.quorums.write,
    first: own.firstEntryId,
    last: next ? Math.min(next.firstEntryId - 1, end ?? next.firstEntryId) : (end ?? mark),
    isLive: !next && end === undefined,
    writtenOff: (ledger.state === 'closed' && ledger.writtenOff) || [],
  };
}

/** Whether the entry's write set includes the ensemble's `position`. One that is written off has none. */
export function isStripedTo(span: Span, position: number, entryId: number): boolean {
  const { ensemble, writeQuorum, writtenOff } = span;
  if (writtenOff.length > 0 && isInRuns(writtenOff, entryId)) return false;
  const size = ensemble.length;
  return (position - (entryId % size) + size) % size < writeQuorum;
}

export function membersOf(ledger: LedgerRecord): BookieId[] {
  return ledger.fragments.flatMap(({ ensemble }) => ensemble);
}

export function hasMember(ledger: LedgerRecord, bookie: BookieId): boolean {
  return membersOf(ledger).some((member) => isSameBookie(member, bookie));
}
