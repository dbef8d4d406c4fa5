import { hasCode, MiB } from '@varve/runtime';
import type { BookieId } from '../registry/bookie-records.ts';
import { EntryFetcher } from './entry-fetcher.ts';
import type { LedgerContext } from './ledger-context.ts';
import { LedgerError } from './ledger-error.ts';
import { loadLedger } from './ledger-record.ts';
import { poll } from './poll.ts';
import { readReplica, requestForEntry, type VerifiedEntry } from './replica-read.ts';
import { writeSetOf } from './striping.ts';

/** Gives every bookie of a closed ledger the entries that it missed or holds damaged. Counts the copies. */
export async function repairLedger(context: LedgerContext, ledgerId: number): Promise<number> {
  const { value: ledger } = await loadLedger(context.records, ledgerId);
  if (ledger.state !== 'closed') {
    throw new LedgerError(
      'INVALID_ARGUMENT',
      `ledger ${ledgerId} is open; close or recover it before repair`,
    );
  }
  const fetcher = new EntryFetcher(context, ledgerId);
  let copies = 0;
  for (let next = 0; next <= ledger.end.lastEntryId; ) {
    for (const entry of await fetcher.fetch(ledger, next, ledger.end.lastEntryId, MiB)) {
      const replicas = writeSetOf(ledger, entry.entryId);
      copies += await poll({
        goal: `repair entry ${entry.entryId} of ledger ${ledgerId}`,
        bookies: replicas,
        ask: (bookie): Promise<boolean> => restore(context, bookie, entry),
        decide: (copied) =>
          copied.size === replicas.length ? [...copied.values()].filter(Boolean).length : undefined,
      });
      next++;
    }
  }
  return copies;
}

/** True if the bookie had to be given the entry. */
async function restore(context: LedgerContext, bookie: BookieId, entry: VerifiedEntry): Promise<boolean> {
  const { ledgerId, entryId } = entry;
  const request = requestForEntry(ledgerId, entryId);
  try {
    if (typeof (await readReplica(context.bookies, bookie, request)) !== 'string') return false;
  } catch (error) {
    if (!hasCode(error, 'DAMAGED')) throw error;
  }
  const { name, incarnation } = bookie;
  await context.bookies.service(name).add({ incarnation, entry: entry.bytes, recovery: true });
  return true;
}
