import { MiB } from '@varve/runtime';
import { noteSpares, tryUpdate } from './ledger-commits.ts';
import type { LedgerContext } from './ledger-context.ts';
import type { Fragment, LedgerEnd, LedgerRecord } from './ledger-record.ts';
import type { LedgerView } from './ledger-view.ts';
import { poll } from './poll.ts';
import { blockingCount } from './quorums.ts';
import {
  type ReplicaRead,
  readCopy,
  readReplica,
  requestForEntry,
  type VerifiedEntry,
} from './replica-read.ts';
import { lastFragment, stripesOf, writeSetOf } from './striping.ts';
import { WriteBack } from './write-back.ts';

/**
 * Stops a ledger's writer for good, and closes the ledger after every entry that it may have confirmed.
 * Any number of clients may do this at once: the first to close decides, and the others adopt its end.
 */
export async function recoverLedger(context: LedgerContext, view: LedgerView): Promise<void> {
  const { records } = context;
  // From here on the writer can neither close the ledger nor change its ensemble.
  while (view.ledger.state === 'open')
    await tryUpdate(records, view, { ...view.ledger, state: 'recovering' });
  if (view.end) return;
  const { end, fragments } = await new Recovery(context, view).run();
  while (!view.end) {
    const { ledger } = view;
    const closed: LedgerRecord = {
      ...ledger,
      state: 'closed',
      end,
      fragments: [...ledger.fragments, ...fragments],
    };
    // Only the writer knew which bookies missed which entries.
    await tryUpdate(records, view, closed, 'it was recovered');
  }
}

class Recovery {
  private readonly ledgerId: number;
  /** As it was when the writer lost it. Only its bookies can say what was written. */
  private readonly ledger: LedgerRecord;

  constructor(
    private readonly context: LedgerContext,
    private readonly view: LedgerView,
  ) {
    this.ledgerId = view.ledgerId;
    this.ledger = view.ledger;
  }

  /** Resolves to the end, and to one more fragment if the last entries had to be written back to spares. */
  async run(): Promise<{ end: LedgerEnd; fragments: Fragment[] }> {
    const last = lastFragment(this.ledger);
    // Entries before the last fragment were confirmed when it began (L5).
    const firstEntryId = Math.max((await this.fence()) + 1, last.firstEntryId);
    const writeBack = new WriteBack(this.context, this.ledger.quorums, last.ensemble);
    for (;;) {
      const { ensemble } = writeBack;
      try {
        const end = await this.findEnd(firstEntryId, writeBack);
        return { end, fragments: ensemble === last.ensemble ? [] : [{ firstEntryId, ensemble }] };
      } catch (error) {
        if (!writeBack.bringInSpares()) throw error;
      }
      await noteSpares(this.context.records, this.view, writeBack.ensemble);
      if (this.view.end) return { end: this.view.end, fragments: [] };
    }
  }

  private async findEnd(firstEntryId: number, writeBack: WriteBack): Promise<LedgerEnd> {
    let next = firstEntryId;
    let last: VerifiedEntry | undefined;
    for (let run = await this.readRun(next); run.length > 0; run = await this.readRun(next)) {
      await writeBack.writeAll(run);
      next += run.length;
      last = run.at(-1);
    }
    if (!last && next > 0) last = await this.readConfirmed(next - 1);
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

  /** Asks all of its replicas at once, so that a frozen one costs nothing. */
  private readConfirmed(entryId: number): Promise<VerifiedEntry> {
    const { ledgerId } = this;
    const request = requestForEntry(ledgerId, entryId);
    return poll({
      goal: `read entry ${entryId} of ledger ${ledgerId}`,
      bookies: writeSetOf(this.ledger, entryId),
      ask: (bookie): Promise<readonly VerifiedEntry[]> => readCopy(this.context.bookies, bookie, request),
      decide: (answers) => [...answers.values()][0]?.[0],
    });
  }
}
