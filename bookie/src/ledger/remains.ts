import { type Change, change, type Records } from '@varve/metadata';
import { MiB } from '@varve/runtime';
import { payloadOf } from '../ledger-entry.ts';
import { repairRequestPath, repairRequestRecord } from '../registry/repair-requests.ts';
import { EntryFetcher } from './entry-fetcher.ts';
import type { LedgerContext } from './ledger-context.ts';
import type { LedgerEntry } from './ledger-reader.ts';
import { type ClosedLedgerRecord, type EntryRun, ledgerPath, ledgerRecord } from './ledger-record.ts';

const READ_BYTES = MiB;

export interface Findings {
  readonly ledgerId: number;
  /** Closed after the last entry that is known of. */
  readonly ledger: ClosedLedgerRecord;
  /** Of the record that was examined, if the store has one. */
  readonly version?: number;
  /** The entries up to that end which no bookie gave, in rising order. Some may be written off already. */
  readonly holes: readonly EntryRun[];
  /** False if later entries may have been confirmed, and be gone. */
  readonly isEndCertain: boolean;
  /** Bookies that did not answer, and may have what is missing. */
  readonly silent: readonly string[];
}

/** What is left of a ledger, and a way to read that whatever its stored record says. */
export interface Remains extends Findings {
  /** Consecutive entries from one that is left: at least that one. */
  read(firstEntryId: number, lastEntryId: number): Promise<LedgerEntry[]>;
}

export function remainsOf(context: LedgerContext, findings: Findings): Remains {
  const fetcher = new EntryFetcher(context, findings.ledgerId);
  return {
    ...findings,
    async read(first, last) {
      const entries = await fetcher.fetch(findings.ledger, first, last, READ_BYTES);
      return entries.map(({ entryId, bytes }) => ({ entryId, payload: payloadOf(bytes) }));
    },
  };
}

/** The same ledger, ending at an earlier entry. */
export function cutShort(remains: Remains, lastEntryId: number, bytes: number): Remains {
  const holes = remains.holes
    .filter(([first]) => first <= lastEntryId)
    .map(([first, last]): EntryRun => [first, Math.min(last, lastEntryId)]);
  return { ...remains, holes, ledger: { ...remains.ledger, end: { lastEntryId, bytes } } };
}

/** The changes that make `ledger` the record of one that was examined, and have repair look at it afresh. */
export async function settlement(
  records: Records,
  { ledgerId, version }: Findings,
  ledger: ClosedLedgerRecord,
): Promise<Change[]> {
  const path = repairRequestPath(ledgerId);
  const request = { reason: 'what it has lost was written off' };
  return [
    change.put(ledgerRecord, ledgerPath(ledgerId), ledger, version),
    change.put(repairRequestRecord, path, request, await records.latestVersion(path)),
  ];
}
