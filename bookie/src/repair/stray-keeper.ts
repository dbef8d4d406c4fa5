import { type Change, change } from '@varve/metadata';
import { Backoff } from '@varve/runtime';
import { isSameBookie } from '../ledger/bookies.ts';
import { type LedgerRecord, ledgerPath, ledgerRecord } from '../ledger/ledger-record.ts';
import type { BookieId } from '../registry/bookie-records.ts';
import { deletionPath, deletionRecord } from '../registry/deletion-records.ts';
import { numbersUnder, pagesOf } from '../registry/ledger-scan.ts';
import { repairRequestPath, requestRepair } from '../registry/repair-requests.ts';
import { strayFolders, strayPath, strayRecord } from '../registry/stray-records.ts';
import { Chore } from './chore.ts';
import type { RepairContext } from './repair-context.ts';
import { hasMember, membersOf } from './span.ts';
import { zoneMovesOf } from './spares.ts';

const LONGEST_RETRY_OVER_FIRST = 60;
/** However many strays there are, looking at them comes to no more than five hundred a second. */
const REST_MS_PER_STRAY = 2;

/**
 * Turns this bookie's stray records into deletion records (M3). That is put off while the copy may be of
 * use, and a bookie that returns from a long absence often finds it is.
 */
export class StrayKeeper {
  private readonly unsettledFolders = new Set<string>();
  private readonly backoff: Backoff;

  constructor(
    private readonly context: RepairContext,
    private readonly self: BookieId,
  ) {
    const { runtime, shift, tuning } = context;
    this.backoff = new Backoff(runtime.random, tuning.retryMs, LONGEST_RETRY_OVER_FIRST * tuning.retryMs);
    const chore = new Chore(shift, 'release stray copies', tuning.retryMs, () => this.settleAll());
    for (const folder of strayFolders(self.name)) {
      shift.watch(folder, () => {
        this.unsettledFolders.add(folder);
        this.backoff.reset();
        chore.wake();
      });
    }
  }

  private async settleAll(): Promise<number | undefined> {
    const { lookout, shift, tuning } = this.context;
    // Most new records are intents, which their swaps are about to remove.
    await shift.sleep(tuning.retryMs);
    await lookout.refresh();
    for (const folder of [...this.unsettledFolders]) {
      this.unsettledFolders.delete(folder);
      const isSettled = await this.settleFolder(folder).catch((error: unknown) =>
        shift.report(error, 'list strays'),
      );
      if (!isSettled) this.unsettledFolders.add(folder);
    }
    return this.unsettledFolders.size > 0 ? this.backoff.nextDelayMs() : undefined;
  }

  private async settleFolder(folder: string): Promise<boolean> {
    const { records, shift } = this.context;
    const trySettle = (ledgerId: number): Promise<boolean | undefined> =>
      this.settle(ledgerId).catch(
        (error: unknown) => void shift.report(error, 'release a copy', { ledgerId }),
      );
    let isSettled = true;
    for (const page of pagesOf(await numbersUnder(records, folder))) {
      const outcomes = await Promise.all(page.map(trySettle));
      isSettled &&= outcomes.every(Boolean);
      await shift.sleep(page.length * REST_MS_PER_STRAY);
    }
    return isSettled;
  }

  /** False if the record has to stay for now. */
  private async settle(ledgerId: number): Promise<boolean> {
    const { records } = this.context;
    const path = strayPath(this.self.name, ledgerId);
    const stray = await records.get(strayRecord, path);
    if (!stray || stray.value.incarnation > this.self.incarnation) return true;
    const changes = stray.value.incarnation < this.self.incarnation ? [] : await this.releaseOf(ledgerId);
    if (changes) await records.commit([change.delete(path, stray.version), ...changes]);
    return changes !== undefined;
  }

  /** What goes with the removal of the stray record, or nothing while the copy is to be kept. */
  private async releaseOf(ledgerId: number): Promise<Change[] | undefined> {
    const { records } = this.context;
    const known = await records.getLatest(ledgerRecord, ledgerPath(ledgerId));
    if (known && hasMember(known.value, this.self))
      return [change.check(ledgerPath(ledgerId), known.version)];
    if (known && (await this.mayBeWanted(ledgerId, known.value))) return undefined;

    const path = deletionPath(this.self.name, ledgerId);
    const changes = (await records.get(deletionRecord, path))
      ? []
      : [change.create(deletionRecord, path, { ledgerId })];
    if (!known) return changes;
    // Writing the ledger fails any swap that counts on this copy, and keeps its deletion from coming here again.
    const spares = known.value.spares?.filter((name) => name !== this.self.name);
    return [
      ...changes,
      change.put(ledgerRecord, ledgerPath(ledgerId), { ...known.value, spares }, known.version),
    ];
  }

  private async mayBeWanted(ledgerId: number, ledger: LedgerRecord): Promise<boolean> {
    const { records, lookout } = this.context;
    // A writer or a recovery may yet pick this bookie, and would take its refusal for a fence.
    if (ledger.state !== 'closed') return true;
    const members = membersOf(ledger);
    // The ledger's deletion has a record of its own for an earlier incarnation, and there cannot be two.
    if (members.some(({ name }) => name === this.self.name)) return true;
    if ((await records.latestVersion(repairRequestPath(ledgerId))) !== undefined) return true;

    const { roster } = lookout;
    if (members.some((member) => !['writable', 'full'].includes(roster.conditionOf(member)))) return true;
    const moves = zoneMovesOf(roster, ledger);
    if (!moves.some(({ candidates }) => candidates.some(({ id }) => isSameBookie(id, this.self))))
      return false;
    await requestRepair(records, ledgerId, `bookie ${this.self.name} has a copy in another zone`);
    return true;
  }
}
