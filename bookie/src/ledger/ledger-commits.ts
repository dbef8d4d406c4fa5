import { type Change, ConflictError, change, type Records, versionAfter } from '@varve/metadata';
import { AGENDA_PATH } from '../registry/agenda.ts';
import type { BookieId } from '../registry/bookie-records.ts';
import { repairRequestPath, repairRequestRecord } from '../registry/repair-requests.ts';
import { isSameBookie } from './bookies.ts';
import { readDepartures } from './departures.ts';
import { LedgerError } from './ledger-error.ts';
import {
  type Fragment,
  holdersOf,
  type LedgerEnd,
  type LedgerRecord,
  ledgerPath,
  ledgerRecord,
} from './ledger-record.ts';
import type { LedgerView } from './ledger-view.ts';
import { lastFragment } from './striping.ts';

/** Makes `fragment` the last of an open ledger, whatever repair has done to the earlier ones meanwhile. */
export async function addFragment(records: Records, view: LedgerView, fragment: Fragment): Promise<void> {
  for (;;) {
    const { ledger } = view;
    if (ledger.state !== 'open') throw beingRecovered(view);
    // A commit whose reply was lost looks like a conflict once repair has written over it (M2).
    if (isSameFragment(lastFragment(ledger), fragment)) return;
    const { leavers, guard } = await readDepartures(records);
    if (view.ledger !== ledger) continue;
    const holders = holdersOf(ledger);
    const sealed = fragment.ensemble.find(
      ({ name }) => leavers.get(name)?.leaving === 'sealed' && !holders.has(name),
    );
    if (sealed) {
      const message = `ledger ${view.ledgerId} was moving to bookie ${sealed.name}, which has been decommissioned`;
      throw new LedgerError('LEDGER_FENCED', message);
    }
    await tryUpdate(
      records,
      view,
      { ...ledger, fragments: [...ledger.fragments, fragment] },
      undefined,
      guard,
    );
  }
}

/** Done before recovery writes to these bookies, so that deletion finds them even if it never finishes (M3). */
export async function noteSpares(
  records: Records,
  view: LedgerView,
  ensemble: readonly BookieId[],
): Promise<void> {
  while (!view.end) {
    const { ledger } = view;
    // A member's next incarnation is a spare too, since repair may yet swap that member out.
    const members = ledger.fragments.flatMap((fragment) => fragment.ensemble);
    const spares = ensemble.filter((id) => !members.some((member) => isSameBookie(member, id)));
    const unnamed = spares.map(({ name }) => name).filter((name) => !ledger.spares?.includes(name));
    if (unnamed.length === 0) return;
    await tryUpdate(records, view, { ...ledger, spares: [...(ledger.spares ?? []), ...unnamed] });
  }
}

/** Closes a ledger for its writer. Recovery keeps every confirmed entry, so one that has finished agrees. */
export async function closeAsWriter(
  records: Records,
  view: LedgerView,
  end: LedgerEnd,
  repairReason: string | undefined,
): Promise<LedgerEnd> {
  while (!view.end) {
    if (view.ledger.state !== 'open') throw beingRecovered(view);
    await tryUpdate(records, view, { ...view.ledger, state: 'closed', end }, repairReason);
  }
  return view.end;
}

/**
 * Replaces the record that `view` shows now, unless it has changed. Either way, `view` then shows the outcome.
 * A request for repair goes in the same commit, so that neither a crash nor an earlier repair can lose it.
 */
export async function tryUpdate(
  records: Records,
  view: LedgerView,
  value: LedgerRecord,
  repairReason?: string,
  guard: readonly Change[] = [],
): Promise<void> {
  const { ledgerId, version } = view;
  const changes = [change.put(ledgerRecord, ledgerPath(ledgerId), value, version)];
  if (repairReason !== undefined && value.quorums.write > 1) {
    changes.push(await repairRequest(records, ledgerId, repairReason));
  }
  try {
    await records.commit([...changes, ...guard]);
    view.adopt({ value, version: versionAfter(version) });
  } catch (error) {
    const contested = [ledgerPath(ledgerId), repairRequestPath(ledgerId), AGENDA_PATH];
    if (!(error instanceof ConflictError && contested.includes(error.path))) throw error;
    await view.reload();
  }
}

async function repairRequest(records: Records, ledgerId: number, reason: string): Promise<Change> {
  const path = repairRequestPath(ledgerId);
  // A stale read costs a conflict, after which the reload has caught up.
  const existing = await records.get(repairRequestRecord, path);
  return change.put(repairRequestRecord, path, { reason }, existing?.version);
}

function isSameFragment(a: Fragment, b: Fragment): boolean {
  const isSameAt = (id: BookieId, position: number): boolean => isSameBookie(id, b.ensemble[position] ?? id);
  return a.firstEntryId === b.firstEntryId && a.ensemble.every(isSameAt);
}

function beingRecovered({ ledgerId }: LedgerView): LedgerError {
  return new LedgerError('LEDGER_FENCED', `ledger ${ledgerId} is being recovered by another client`);
}
