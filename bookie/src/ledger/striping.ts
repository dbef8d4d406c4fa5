import { invariant } from '@varve/runtime';
import type { BookieId } from '../registry/bookie-records.ts';
import type { Fragment, LedgerRecord } from './ledger-record.ts';

export function fragmentOf(ledger: LedgerRecord, entryId: number): Fragment {
  const fragment = ledger.fragments.findLast(({ firstEntryId }) => firstEntryId <= entryId);
  invariant(fragment, 'the first fragment starts at entry 0');
  return fragment;
}

export function lastFragment(ledger: LedgerRecord): Fragment {
  return fragmentOf(ledger, Number.POSITIVE_INFINITY);
}

/** Entry `i` goes to `Qw` neighbours in the ensemble, starting at `i mod E`. */
export function stripe<T>(ensemble: readonly T[], writeQuorum: number, entryId: number): T[] {
  const start = entryId % ensemble.length;
  return [...ensemble.slice(start), ...ensemble.slice(0, start)].slice(0, writeQuorum);
}

export function writeSetOf(ledger: LedgerRecord, entryId: number): BookieId[] {
  return stripe(fragmentOf(ledger, entryId).ensemble, ledger.quorums.write, entryId);
}

/** All the write sets that an ensemble has. */
export function stripesOf<T>(ensemble: readonly T[], writeQuorum: number): T[][] {
  return ensemble.map((_, entryId) => stripe(ensemble, writeQuorum, entryId));
}
