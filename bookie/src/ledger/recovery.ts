import { change, type Versioned, versionAfter } from '@varve/metadata';
import { MiB } from '@varve/runtime';
import { EntryFetcher } from './entry-fetcher.ts';
import type { LedgerContext } from './ledger-context.ts';
import {
  type ClosedLedgerRecord,
  type LedgerEnd,
  type LedgerRecord,
  ledgerPath,
  ledgerRecord,
  loadLedger,
} from './ledger-record.ts';
import { poll } from './poll.ts';
import { blockingCount } from './quorums.ts';
import { type ReplicaRead, readReplica, type VerifiedEntry } from './replica-read.ts';
import { lastFragment, stripesOf, writeSetOf } from './striping.ts';

/**
 * Stops a ledger's writer for good, and closes the ledger after every entry that it may have confirmed.
 * Any number of clients may do this at once: the first to close decides, and the others adopt its end.
 */
export async function recoverLedger(
  context: LedgerContext,
  ledgerId: number,
): Promise<Versioned<ClosedLedgerRecord>> {
  const { records } = context;
  const path = ledgerPath(ledgerId);
  for (;;) {
    const { value: ledger, version } = await loadLedger(records, ledgerId);
    if (ledger.state === 'closed') return { value: ledger, version };
    if (ledger.state === 'open') {
      // From here on the writer can neither close the ledger nor change its ensemble.
      await records.tryCommit(path, [
        change.put(ledgerRecord, path, { ...ledger, state: 'recovering' }, version),
      ]);
      continue;
    }
    const end = await new Recovery(context, ledgerId, ledger).findEnd();
    const closed: ClosedLedgerRecord = { ...ledger, state: 'closed', end };
    if (await records.tryCommit(path, [change.put(ledgerRecord, path, closed, version)]))
      return { value: closed, version: versionAfter(version) };
  }
}

class Recovery {
  constructor(
    private readonly context: LedgerContext,
    private readonly ledgerId: number,
    private readonly ledger: LedgerRecord,
  ) {}

  async findEnd(): Promise<LedgerEnd> {
    const lastConfirmed = await this.fence();
    // Entries before the last fragment were confirmed when it began (L5).
    let next = Math.max(lastConfirmed + 1, lastFragment(this.ledger).firstEntryId);
    let last: VerifiedEntry | undefined;
    for (let run = await this.readRun(next); run.length > 0; run = await this.readRun(next)) {
      await this.writeBackAll(run);
      next += run.length;
      last = run.at(-1);
    }
    if (!last && next > 0) {
      [last] = await new EntryFetcher(this.context, this.ledgerId).fetch(this.ledger, next - 1, next - 1, 0);
    }
    return { lastEntryId: next - 1, bytes: last?.ledgerBytes ?? 0 };
  }

  /** Resolves, to the greatest mark heard, once no write set has an ack quorum of unfenced bookies (L2). */
  private fence(): Promise<number> {
    const { ensemble } = lastFragment(this.ledger);
    const { quorums } = this.ledger;
    return poll({
      goal: `fence ledger ${this.ledgerId}`,
      bookies: ensemble,
      ask: ({ name, incarnation }): Promise<number> =>
        this.context.bookies
          .service(name)
          .lastConfirmed({ incarnation, ledgerId: this.ledgerId, fence: true }),
      decide: (marks) => {
        const fenced = stripesOf(ensemble, quorums.write).map((set) =>
          set.filter((bookie) => marks.has(bookie)),
        );
        const blocked = fenced.every((set) => set.length >= blockingCount(quorums));
        return blocked ? Math.max(...marks.values()) : undefined;
      },
    });
  }

  /** Consecutive entries from `firstEntryId`, or none if that entry cannot have been confirmed. */
  private readRun(firstEntryId: number): Promise<VerifiedEntry[]> {
    const { ledgerId } = this;
    const { quorums } = this.ledger;
    // The read fences too, or a bookie that missed the fence could say "absent" and then accept (L1).
    const request = {
      ledgerId,
      firstEntryId,
      lastEntryId: Number.MAX_SAFE_INTEGER,
      maxBytes: MiB,
      fence: true,
    };
    return poll({
      goal: `tell whether entry ${firstEntryId} of ledger ${ledgerId} was written`,
      bookies: writeSetOf(this.ledger, firstEntryId),
      ask: (bookie): Promise<ReplicaRead> => readReplica(this.context.bookies, bookie, request),
      decide: (answers) => {
        const reads = [...answers.values()];
        const found = reads.find((read) => typeof read !== 'string');
        if (found) return found.filter((entry, index) => entry.entryId === firstEntryId + index);
        const surelyAbsent = reads.filter((read) => read === 'absent').length;
        // L3, and D5: a doubtful bookie's word counts only when no replica at all has a copy.
        return surelyAbsent >= blockingCount(quorums) || reads.length === quorums.write ? [] : undefined;
      },
    });
  }

  /** The burst itself may overload a bookie, and would on every attempt, so what fails goes again singly. */
  private async writeBackAll(run: readonly VerifiedEntry[]): Promise<void> {
    const outcomes = await Promise.allSettled(run.map((entry) => this.writeBack(entry)));
    const failed = run.filter((_, index) => outcomes[index]?.status === 'rejected');
    for (const entry of failed) await this.writeBack(entry);
  }

  /** An entry that recovery keeps must be as safe as a confirmed one before the ledger closes (L5). */
  private async writeBack(entry: VerifiedEntry): Promise<void> {
    await poll({
      goal: `write back entry ${entry.entryId} of ledger ${this.ledgerId}`,
      bookies: writeSetOf(this.ledger, entry.entryId),
      ask: ({ name, incarnation }): Promise<void> =>
        this.context.bookies.service(name).add({ incarnation, entry: entry.bytes, recovery: true }),
      decide: (acks) => (acks.size >= this.ledger.quorums.ack ? true : undefined),
    });
  }
}
