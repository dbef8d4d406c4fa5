import { BookieError, type BookieId, type BookieService, encodeEntry, headerOf } from '@varve/bookie';
import { hasCode, MiB } from '@varve/runtime';
import type { BookieChecker } from '../checker/bookie-checker.ts';
import type { Coverage } from '../coverage.ts';
import { WatchedBookie } from './watched-bookie.ts';

/** Past anything that a workload writes. */
const PROBE_ENTRY_ID = 1e9;

/** Asks a bookie for every entry that it has acknowledged, and tries every fence. The checker hears it all. */
export async function audit(
  bookie: BookieService & { readonly id: BookieId },
  checker: BookieChecker,
  coverage: Coverage,
): Promise<void> {
  const { name, incarnation } = bookie.id;
  const watched = new WatchedBookie(name, bookie, checker);
  for (const [ledgerId, pledge] of [...checker.pledgesOf(name)]) {
    const unseen = new Set([...pledge.entryIds].sort((a, b) => a - b));
    for (const firstEntryId of unseen) {
      const range = { ledgerId, firstEntryId, lastEntryId: PROBE_ENTRY_ID, maxBytes: MiB };
      const reply = await watched.read({ ...range, incarnation, fence: false }).catch(refusal);
      if (hasCode(reply, 'COLLECTED')) break;
      if (reply instanceof BookieError || reply.kind !== 'found') continue;
      for (const entry of reply.entries) unseen.delete(headerOf(entry).entryId);
      coverage.count('entry audited', reply.entries.length);
    }
    if (!pledge.fenced) continue;
    await watched.add({ incarnation, entry: probeOf(ledgerId), recovery: false }).catch(refusal);
    coverage.count('fence audited');
  }
}

function probeOf(ledgerId: number): Buffer {
  const header = { ledgerId, entryId: PROBE_ENTRY_ID, lastConfirmed: -1, ledgerBytes: 0, essential: false };
  return encodeEntry(header, 0, () => {});
}

function refusal(error: unknown): BookieError {
  if (error instanceof BookieError) return error;
  throw error;
}
