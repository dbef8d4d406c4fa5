import { clusterIdOf, type Records } from '@varve/metadata';
import { type Rpc, type Runtime, VarveError } from '@varve/runtime';
import { type LedgerRecord, ledgerPath } from '../ledger/ledger-record.ts';
import type { BookieId } from '../registry/bookie-records.ts';
import { scanLedgers } from '../registry/ledger-scan.ts';
import type { Roster } from '../repair/roster.ts';
import { membersOf } from '../repair/span.ts';
import { canHold } from '../repair/spares.ts';
import { ControlClients, reportOf } from './control-clients.ts';
import { STATUS_TIMEOUT_MS } from './status.ts';

export class DecommissionError extends VarveError<'UNKNOWN_BOOKIE' | 'TOO_FEW_BOOKIES' | 'NOT_DRAINING'> {}

export interface Surroundings {
  readonly runtime: Pick<Runtime, 'clock' | 'random'>;
  readonly records: Records;
  readonly rpc: Rpc;
}

/** Rejects unless the bookies that stay can take every ledger of this one, and of those already leaving. */
export async function checkDeparture(
  { runtime, records, rpc }: Surroundings,
  roster: Roster,
  name: string,
): Promise<void> {
  const others = roster.bookies.filter(({ id }) => id.name !== name);
  const reports = await Promise.all(others.map((bookie) => reportOf(rpc, bookie, STATUS_TIMEOUT_MS)));
  const standings = others.map(({ id }, index) => ({
    id,
    flaw: flawOf(roster, id, reports[index] !== undefined),
  }));
  const staying = standings.filter(({ flaw }) => !flaw).map(({ id }) => id);
  const flaws = standings.filter(({ flaw }) => flaw).map(({ id, flaw }) => `${id.name} is ${flaw}`);
  const isLeaving = (id: BookieId): boolean => id.name === name || roster.conditionOf(id) === 'leaving';
  const refusal = (problem: string): DecommissionError => {
    const context = flaws.length > 0 ? ` (${flaws.join(', ')})` : '';
    return new DecommissionError(
      'TOO_FEW_BOOKIES',
      `cannot decommission ${name}: ${problem}${context}; add a bookie first`,
    );
  };

  const control = new ControlClients(rpc, await clusterIdOf(records, runtime.random), STATUS_TIMEOUT_MS);
  const check = async (ledgerId: number, ledger: LedgerRecord | undefined): Promise<void> => {
    if (!ledger || !membersOf(ledger).some(isLeaving)) return;
    const needed = ledger.quorums.ensemble;
    if (staying.length < needed) {
      throw refusal(
        `ledger ${ledgerId} needs ${needed} writable bookies, and ${staying.length} would be left`,
      );
    }
    let able = 0;
    for (const bookie of staying) {
      if ((await canHold({ records, control }, roster, bookie, ledgerId)) && ++able === needed) return;
    }
    // A ledger that is deleted during the scan is one that nobody can hold.
    if (!(await isStillThere(records, ledgerId))) return;
    const barred = `${staying.length - able} of the ${staying.length} left dropped it earlier and cannot take it back`;
    throw refusal(`ledger ${ledgerId} needs ${needed} writable bookies, and ${barred}`);
  };
  try {
    for await (const page of scanLedgers(records)) {
      await Promise.all(page.map(({ ledgerId, ledger }) => check(ledgerId, ledger)));
    }
  } finally {
    control.close();
  }
}

async function isStillThere(records: Records, ledgerId: number): Promise<boolean> {
  return (await records.latestVersion(ledgerPath(ledgerId))) !== undefined;
}

function flawOf(roster: Roster, id: BookieId, answers: boolean): string | undefined {
  const condition = roster.conditionOf(id);
  if (condition === 'leaving') return 'draining';
  if (!answers) return 'down';
  return condition === 'full' ? 'full' : undefined;
}
