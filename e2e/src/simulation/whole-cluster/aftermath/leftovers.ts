import { holdersOf, type LedgerRecord } from '@varve/bookie';
import { readLedgers, readRecords, recordsUnder } from '../../stored-records.ts';
import type { Deployment } from '../deployment.ts';

/** How a segment, a partition's open ledgers and a state log name ledgers. */
const REFERENCES = /"(?:ledgerId":|openLedgers":\[|ledgers":\[)([\d,]+)/g;
const MOST_LEDGERS = 10_000;

/** A ledger that nothing refers to, a copy that no ledger accounts for, or a chore that nobody does. */
export async function findLeak(deployment: Deployment): Promise<string | undefined> {
  const ledgers = await readLedgers(deployment.console.records);
  return (await findNeedlessLedger(deployment, ledgers)) ?? findNeedlessCopy(deployment, ledgers);
}

async function findNeedlessLedger(
  { console, plan, bookies }: Deployment,
  ledgers: ReadonlyMap<number, LedgerRecord>,
): Promise<string | undefined> {
  const folders = await Promise.all(
    ['/partitions', '/tenants'].map((folder) => readRecords(console.records, folder)),
  );
  const text = folders.flatMap((records) => [...records.values()]).join();
  const referenced = [...text.matchAll(REFERENCES)].flatMap(([, ids = '']) => ids.split(','));
  for (const [ledgerId, { label, state }] of ledgers) {
    if (!referenced.includes(String(ledgerId))) return `nothing refers to ledger ${ledgerId}, of ${label}`;
    if (!plan.deletesOnAck || !label.startsWith('partition')) continue;
    // A partition that was written to lately has an empty ledger ready.
    const isReady = state === 'open' && !(await isWrittenTo(bookies, ledgerId));
    if (!isReady) return `ledger ${ledgerId}, of ${label}, is kept though all is acknowledged`;
  }
  return undefined;
}

async function isWrittenTo(bookies: Deployment['bookies'], ledgerId: number): Promise<boolean> {
  const holdings = await Promise.all(
    bookies.map(({ role }) => role?.holdings(ledgerId, 0, 0).catch(() => {})),
  );
  return holdings.some((held) => held?.runs.length);
}

async function findNeedlessCopy(
  { console, bookies }: Deployment,
  ledgers: ReadonlyMap<number, LedgerRecord>,
): Promise<string | undefined> {
  for (const folder of ['/bookies/strays', '/bookies/deletions']) {
    const [chore] = await recordsUnder(console.records, folder);
    if (chore) return `nobody acts on ${chore}`;
  }
  for (const { name, role } of bookies) {
    for (const ledgerId of (await role?.ledgerIds(-1, MOST_LEDGERS)) ?? []) {
      const ledger = ledgers.get(ledgerId);
      if (!ledger || !holdersOf(ledger).has(name)) return `${name} keeps ledger ${ledgerId} for nobody`;
    }
  }
  return undefined;
}
