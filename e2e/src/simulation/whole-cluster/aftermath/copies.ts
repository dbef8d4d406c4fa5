import { type ClosedLedgerRecord, headerOf } from '@varve/bookie';
import type { Bookie } from '@varve/bookie/node';
import { MiB, toError } from '@varve/runtime';
import { writeSetOf } from '../../checker/ensemble-checker.ts';
import { demand, demandFlawless } from '../../demands.ts';
import { readLedgers, recordsUnder } from '../../stored-records.ts';
import type { Deployment } from '../deployment.ts';

/** The entries of a closed ledger that are striped to one bookie. */
interface Share {
  readonly ledgerId: number;
  readonly name: string;
  readonly entryIds: readonly number[];
}

/** Repair comes to an end, with every entry of every closed ledger on all the bookies of its write set. */
export async function demandFullCopies(deployment: Deployment): Promise<void> {
  const { world, bookies } = deployment;
  await demand(world, 'a scrub', Promise.all(bookies.map(({ role }) => role?.scrub())));
  await demandFlawless(world, 'repair', async () => {
    const { records } = deployment.console;
    const [request] = await recordsUnder(records, '/repairs');
    if (request) return `${request} is still asked for: ${(await records.store.get(request))?.value}`;
    for (const [ledgerId, ledger] of await readLedgers(records)) {
      const flaw = ledger.state === 'closed' && (await findMissingCopy(deployment, ledgerId, ledger));
      if (flaw) return `${flaw}, in ${JSON.stringify(ledger)}`;
    }
    return undefined;
  });
}

async function findMissingCopy(
  { world, bookies }: Deployment,
  ledgerId: number,
  { fragments, quorums, end }: ClosedLedgerRecord,
): Promise<string | undefined> {
  const allIds = Array.from({ length: end.lastEntryId + 1 }, (_, entryId) => entryId);
  const members = fragments.flatMap(({ ensemble }) => ensemble);
  const checks = [...new Set(members.map(({ name }) => name))].map(async (name) => {
    const bookie = bookies.find((node) => node.name === name)?.role;
    const isCurrent = members.every((id) => id.name !== name || id.incarnation === bookie?.id.incarnation);
    if (!bookie || !isCurrent) return `ledger ${ledgerId} names disks that ${name} no longer has`;
    const entryIds = allIds.filter((entryId) => writeSetOf(fragments, quorums.write, entryId).includes(name));
    world.coverage.count('copy verified', entryIds.length);
    return findUnreadable(bookie, { ledgerId, name, entryIds });
  });
  return (await Promise.all(checks)).find(Boolean);
}

async function findUnreadable(
  bookie: Bookie,
  { ledgerId, name, entryIds }: Share,
): Promise<string | undefined> {
  const unseen = new Set(entryIds);
  const { incarnation } = bookie.id;
  for (const firstEntryId of unseen) {
    const range = { ledgerId, firstEntryId, lastEntryId: Math.max(...entryIds), maxBytes: MiB };
    const reply = await bookie.read({ ...range, incarnation, fence: false }).catch(toError);
    if (reply instanceof Error || reply.kind !== 'found') {
      const answer = reply instanceof Error ? reply.message : reply.kind;
      return `${name} does not give entry ${firstEntryId} of ledger ${ledgerId} (${answer})`;
    }
    for (const entry of reply.entries) unseen.delete(headerOf(entry).entryId);
  }
  return undefined;
}
