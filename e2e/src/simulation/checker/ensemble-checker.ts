import type { Fragment, LedgerRecord } from '@varve/bookie';
import type { BookieChecker } from './bookie-checker.ts';
import type { Report } from './violation.ts';

/** What the metadata store holds of a closed ledger. */
export interface ClosedRecord {
  readonly ledger: Extract<LedgerRecord, { state: 'closed' }>;
  /** The fragments that its writer made, which leaves out one that recovery may have added. */
  readonly written: readonly Fragment[];
  readonly isRepairRequested: boolean;
}

/** Holds the copies of one ledger's entries against its fragments. A copy that no fragment names is of no use. */
export class EnsembleChecker {
  /** For each confirmed entry, the bookies that had it at that moment. */
  private readonly holdersWhenConfirmed = new Map<number, readonly string[]>();

  constructor(
    private readonly report: Report,
    private readonly bookies: BookieChecker,
    private readonly ledgerId: number,
  ) {}

  confirmed(entryId: number): void {
    this.holdersWhenConfirmed.set(entryId, this.bookies.holdersOf({ ledgerId: this.ledgerId, entryId }));
  }

  /** For when the ledger has just been closed, before any repair. */
  recorded({ ledger, isRepairRequested }: ClosedRecord): void {
    const { write, ack } = ledger.quorums;
    for (let entryId = 0; entryId <= ledger.end.lastEntryId; entryId++) {
      const holders = this.bookies.holdersOf({ ledgerId: this.ledgerId, entryId });
      const copies = countAmong(holders, writeSetOf(ledger.fragments, write, entryId));
      const story = `entry ${entryId} is on ${copies} bookies of its write set`;
      if (copies < ack) this.report('L5 or L8', story);
      else if (copies < write && !isRepairRequested)
        this.report('repair', `${story}, with no repair requested`);
    }
  }

  /** For when the writer can confirm nothing more. */
  settled({ ledger, written }: ClosedRecord): void {
    const { write, ack } = ledger.quorums;
    for (const [entryId, holders] of this.holdersWhenConfirmed) {
      const copies = countAmong(holders, writeSetOf(written, write, entryId));
      if (copies < ack)
        this.report('L8', `entry ${entryId} was confirmed on ${copies} bookies of its write set`);
    }
    const next = { ledgerId: this.ledgerId, entryId: ledger.end.lastEntryId + 1 };
    // Whether the writer hears these acknowledgements before it hears of the fence is mere luck.
    if (countAmong(this.bookies.takersFromWriterOf(next), writeSetOf(written, write, next.entryId)) >= ack) {
      this.report(
        'L1, L3, L4 or D5',
        `it was closed before entry ${next.entryId}, which reached an ack quorum`,
      );
    }
    const fenced = this.bookies.fencedBeforeRecoveryReads(this.ledgerId);
    const last = written.at(-1);
    if (!fenced || !last) return;
    for (const offset of last.ensemble.keys()) {
      const unfenced = writeSetOf(written, write, last.firstEntryId + offset).filter(
        (name) => !fenced.has(name),
      );
      if (unfenced.length >= ack) this.report('L2', `recovery read with ${unfenced} unfenced`);
    }
  }
}

/** Worked out afresh, so that a slip in the product's own striping cannot hide. */
export function writeSetOf(fragments: readonly Fragment[], write: number, entryId: number): string[] {
  const ensemble = fragments.findLast(({ firstEntryId }) => firstEntryId <= entryId)?.ensemble ?? [];
  const start = entryId % ensemble.length;
  return [...ensemble, ...ensemble].slice(start, start + write).map(({ name }) => name);
}

function countAmong(holders: readonly string[], writeSet: readonly string[]): number {
  return writeSet.filter((name) => holders.includes(name)).length;
}
