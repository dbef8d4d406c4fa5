import { hasCode, toError } from '@varve/runtime';
import { BookieError, type LastConfirmedRequest, MAX_WAIT_MS, type ReadRequest } from '../bookie-service.ts';
import { type EntryHeader, MAX_ENTRY_BYTES, verifyEntry } from '../ledger-entry.ts';
import type { JournalRecord } from './journal/journal-record.ts';
import type { BoundedRange } from './storage/entry-range.ts';

/** The index stores ids plus one, which must still be exact. */
const HIGHEST_ID = Number.MAX_SAFE_INTEGER - 1;

export function checkId(name: string, value: number, lowest = 0): void {
  if (Number.isInteger(value) && lowest <= value && value <= HIGHEST_ID) return;
  throw new BookieError('BAD_REQUEST', `${name} cannot be ${value}`);
}

export type CheckedEntry = Extract<JournalRecord, { kind: 'entry' }> & { readonly essential: boolean };

/** Verifies an entry on its way in (D3). */
export function checkedEntry(entry: Buffer): CheckedEntry {
  const { ledgerId, entryId, lastConfirmed, essential } = verifiedHeader(entry);
  checkId('a ledger id', ledgerId);
  checkId('an entry id', entryId);
  checkId('a last confirmed entry', lastConfirmed, -1);
  return { kind: 'entry', ledgerId, entryId, lastConfirmed, entry, essential };
}

export function checkedWait({ wait }: LastConfirmedRequest): LastConfirmedRequest['wait'] {
  if (!wait) return undefined;
  checkId('the entry to wait past', wait.pastEntryId, -1);
  if (!(wait.timeoutMs >= 0)) throw new BookieError('BAD_REQUEST', `a wait cannot last ${wait.timeoutMs} ms`);
  return { pastEntryId: wait.pastEntryId, timeoutMs: Math.min(wait.timeoutMs, MAX_WAIT_MS) };
}

export function checkSpan(firstEntryId: number, lastEntryId: number): void {
  checkId('a first entry id', firstEntryId);
  if (lastEntryId >= firstEntryId) return;
  throw new BookieError('BAD_REQUEST', `a range cannot run from ${firstEntryId} to ${lastEntryId}`);
}

/** No reply is larger than the largest entry, whatever the request allows. */
export function checkedRange({ ledgerId, firstEntryId, lastEntryId, maxBytes }: ReadRequest): BoundedRange {
  checkSpan(firstEntryId, lastEntryId);
  if (!(maxBytes >= 0))
    throw new BookieError('BAD_REQUEST', `a reply cannot be limited to ${maxBytes} bytes`);
  return { ledgerId, firstEntryId, lastEntryId, maxBytes: Math.min(maxBytes, MAX_ENTRY_BYTES) };
}

function verifiedHeader(entry: Buffer): EntryHeader {
  try {
    return verifyEntry(entry);
  } catch (cause) {
    throw new BookieError(
      hasCode(cause, 'BAD_CHECKSUM') ? 'DAMAGED' : 'BAD_REQUEST',
      toError(cause).message,
      {
        cause,
      },
    );
  }
}
