import type { LedgerEnd, LedgerEntry, Quorums } from '@varve/bookie';
import type { BookieChecker } from './bookie-checker.ts';
import { EnsembleChecker } from './ensemble-checker.ts';
import type { Report } from './violation.ts';

/** Judges all that the writer, the readers and the recoverers of one ledger are told. */
export class LedgerChecker {
  lastConfirmed = -1;
  end: LedgerEnd | undefined;
  readonly ensembles: EnsembleChecker;
  private readonly payloads: Buffer[] = [];
  private firstNotWritten = Number.POSITIVE_INFINITY;

  constructor(
    private readonly report: Report,
    private readonly bookies: BookieChecker,
    readonly ledgerId: number,
    private readonly quorums: Quorums,
  ) {
    this.ensembles = new EnsembleChecker((rule, story) => this.broke(rule, story), bookies, ledgerId);
  }

  get submittedCount(): number {
    return this.payloads.length;
  }

  /** Returns the id that the entry must have, if it is ever seen. */
  submitted(payload: Buffer): number {
    return this.payloads.push(payload) - 1;
  }

  confirmed(expectedId: number, entryId: number): void {
    if (entryId !== expectedId) this.broke('C1', `append ${expectedId} was confirmed as entry ${entryId}`);
    if (entryId !== this.lastConfirmed + 1) {
      this.broke('L7', `entry ${entryId} was confirmed next after ${this.lastConfirmed}`);
    }
    this.lastConfirmed = entryId;
    this.checkCopies('L7', entryId);
    this.ensembles.confirmed(entryId);
    this.checkEnd();
  }

  rejected(entryId: number, outcome: 'not-written' | 'unknown'): void {
    if (outcome === 'not-written') this.firstNotWritten = Math.min(this.firstNotWritten, entryId);
    this.checkEnd();
  }

  /** A reader that knows the ledger's end must tell `closed` first. */
  read(firstEntryId: number, entries: readonly LedgerEntry[]): void {
    for (const [index, { entryId, payload }] of entries.entries()) {
      if (entryId !== firstEntryId + index) {
        this.broke('C1', `a reader got entry ${entryId} in place of ${firstEntryId + index}`);
      }
      if (entryId > (this.end?.lastEntryId ?? this.lastConfirmed)) {
        this.broke('L7', `a reader saw entry ${entryId}, which is not confirmed`);
      }
      if (!this.payloads[entryId]?.equals(payload)) {
        this.broke('C1 or D3', `entry ${entryId} was read with other bytes than were written`);
      }
    }
  }

  closed(end: LedgerEnd): void {
    if (this.end) {
      if (this.end.lastEntryId === end.lastEntryId && this.end.bytes === end.bytes) return;
      this.broke('C1', `it was closed at ${JSON.stringify(this.end)} and at ${JSON.stringify(end)}`);
      return;
    }
    this.end = end;
    const kept = this.payloads.slice(0, end.lastEntryId + 1);
    const bytes = kept.reduce((sum, payload) => sum + payload.length, 0);
    if (kept.length <= end.lastEntryId || bytes !== end.bytes) {
      this.broke('C1', `its end, ${JSON.stringify(end)}, is not that of anything written`);
    }
    for (const entryId of kept.keys()) this.checkCopies('L5', entryId);
    // Once there is a fence, only recovery can close the ledger.
    if (this.bookies.isFencedAnywhere(this.ledgerId)) this.checkProvenAbsent(end.lastEntryId + 1);
    this.checkEnd();
  }

  private checkCopies(rule: string, entryId: number): void {
    const copies = this.bookies.holdersOf({ ledgerId: this.ledgerId, entryId }).length;
    if (copies < this.quorums.ack) this.broke(rule, `entry ${entryId} is final with only ${copies} copies`);
  }

  /** Closing on too little evidence seldom loses an entry, so the evidence is checked as well as the result. */
  private checkProvenAbsent(entryId: number): void {
    const { write, ack } = this.quorums;
    const entry = { ledgerId: this.ledgerId, entryId };
    const absent = this.bookies.deniersOf(entry, 'absent');
    if (absent > write - ack || this.bookies.deniersOf(entry, 'absent', 'doubtful') === write) return;
    this.broke('L1, L3, L4 or D5', `it was closed when ${absent} fenced bookies had no entry ${entryId}`);
  }

  private checkEnd(): void {
    const lastKept = this.end?.lastEntryId ?? this.lastConfirmed;
    if (this.lastConfirmed > lastKept) {
      this.broke('C1', `entry ${this.lastConfirmed} was confirmed, and the ledger closed at ${lastKept}`);
    }
    if (this.firstNotWritten <= lastKept) {
      this.broke('C2', `entry ${this.firstNotWritten} was reported as not written, and is in the ledger`);
    }
  }

  private broke(rule: string, story: string): void {
    this.report(rule, `ledger ${this.ledgerId}: ${story}`);
  }
}
