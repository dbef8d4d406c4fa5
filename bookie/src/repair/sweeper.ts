import type { LedgerRecord } from '../ledger/ledger-record.ts';
import type { SweepCause } from '../registry/agenda.ts';
import { type ScannedLedger, scanLedgers } from '../registry/ledger-scan.ts';
import { requestRepair } from '../registry/repair-requests.ts';
import { Chore } from './chore.ts';
import type { RepairContext } from './repair-context.ts';
import { amendAgenda, type Roster } from './roster.ts';
import { membersOf } from './span.ts';
import { zoneMovesOf } from './spares.ts';

/** Makes the sweeps that the agenda owes, all in one pass. It reads ledgers' records, and asks no bookie. */
export function startSweeping(context: RepairContext): void {
  const { shift, lookout, tuning } = context;
  const chore = new Chore(shift, 'look for ledgers to repair', tuning.retryMs, () => sweep(context));
  shift.keep(lookout.watch(chore.wake));
  chore.wake();
}

export function describeCause({ kind, name }: SweepCause): string {
  const descriptions = {
    wiped: `bookie ${name} has new disks`,
    overdue: `bookie ${name} has stayed away`,
    leaving: `bookie ${name} is being decommissioned`,
    doubt: `bookie ${name} has had its journal cut or damaged`,
    zone: `zone ${name} has a writable bookie`,
  };
  return descriptions[kind];
}

async function sweep({ records, lookout, shift }: RepairContext): Promise<undefined> {
  const { roster } = lookout;
  const { sweeps } = roster.agenda;
  if (sweeps.length === 0 || !lookout.isMine('sweep')) return;

  const examine = async ({ ledgerId, ledger }: ScannedLedger): Promise<void> => {
    const owed = sweeps.find(({ cause }) => !ledger || concerns(roster, cause, ledgerId, ledger));
    if (owed) await requestRepair(records, ledgerId, describeCause(owed.cause));
  };
  for await (const page of scanLedgers(records)) {
    if (shift.isOver) return;
    await Promise.all(page.map(examine));
  }
  const made = new Set(sweeps.map(({ serial }) => serial));
  await amendAgenda(records, ({ agenda }) => ({
    ...agenda,
    sweeps: agenda.sweeps.filter(({ serial }) => !made.has(serial)),
  }));
  await lookout.refresh();
}

function concerns(roster: Roster, cause: SweepCause, ledgerId: number, ledger: LedgerRecord): boolean {
  if (cause.kind === 'zone') return zoneMovesOf(roster, ledger).length > 0;
  const named = membersOf(ledger).filter(({ name }) => name === cause.name);
  if (cause.kind === 'doubt') return named.length > 0 && ledgerId < cause.horizon;
  return named.some((member) => roster.isWrittenOff(member));
}
