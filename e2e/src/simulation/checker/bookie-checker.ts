import type { Report } from './violation.ts';

export interface EntryName {
  readonly ledgerId: number;
  readonly entryId: number;
}

/** What one bookie has vouched for about one ledger. */
export interface Pledge {
  readonly entryIds: Set<number>;
  /** Those of them that it took from the writer. */
  readonly fromWriter: Set<number>;
  fenced: boolean;
  /** The entries that it has called absent, or doubtful, since it was fenced. */
  readonly denied: Record<'absent' | 'doubtful', Set<number>>;
}

export type Denial = 'absent' | 'doubtful' | 'damaged';

/** Holds each bookie, by itself, to what it has answered. Replication would hide most such breaches. */
export class BookieChecker {
  private readonly pledges = new Map<string, Map<number, Pledge>>();
  private readonly rotten = new Set<string>();
  private readonly doomedLedgers = new Set<number>();
  private readonly fencedAtFirstRecoveryRead = new Map<number, ReadonlySet<string>>();

  constructor(private readonly report: Report) {}

  /** From now on the bookie may have lost entries, though it must still never call them absent. */
  rotted(bookie: string): void {
    this.rotten.add(bookie);
  }

  deletionProposed(ledgerId: number): void {
    this.doomedLedgers.add(ledgerId);
  }

  added(bookie: string, { ledgerId, entryId }: EntryName, source: 'writer' | 'recovery'): void {
    const pledge = this.pledgeOf(bookie, ledgerId);
    pledge.entryIds.add(entryId);
    if (source === 'recovery') return;
    pledge.fromWriter.add(entryId);
    if (pledge.fenced) this.report('L6', `${bookie} took entry ${entryId} of fenced ledger ${ledgerId}`);
  }

  fenced(bookie: string, ledgerId: number): void {
    this.pledgeOf(bookie, ledgerId).fenced = true;
  }

  collected(bookie: string, ledgerId: number): void {
    if (!this.doomedLedgers.has(ledgerId)) {
      this.report('M3', `${bookie} collected ledger ${ledgerId}, which nobody deleted`);
    }
    this.fenced(bookie, ledgerId);
  }

  recoveryReadArrived(ledgerId: number): void {
    if (this.fencedAtFirstRecoveryRead.has(ledgerId)) return;
    const fenced = this.bookiesWhere(ledgerId, (pledge) => pledge.fenced);
    this.fencedAtFirstRecoveryRead.set(ledgerId, new Set(fenced));
  }

  /** Call it as a read begins, and the result if the read finds nothing. */
  reading(bookie: string, { ledgerId, entryId }: EntryName): (denial: Denial) => void {
    const pledge = this.pledgeOf(bookie, ledgerId);
    const acknowledged = pledge.entryIds.has(entryId);
    return (denial) => {
      if (pledge.fenced && denial !== 'damaged') pledge.denied[denial].add(entryId);
      const story = `${bookie} called entry ${entryId} of ledger ${ledgerId} ${denial}`;
      if (this.rotten.has(bookie)) {
        if (acknowledged && denial === 'absent') this.report('D5', `${story}, after losing it to damage`);
      } else if (acknowledged) {
        this.report('D1, D2 or D6', `${story}, after acknowledging it`);
      } else if (denial === 'damaged') {
        this.report('D4', `${story}, though nothing has damaged its disk`);
      }
    };
  }

  pledgesOf(bookie: string): ReadonlyMap<number, Readonly<Pledge>> {
    return this.pledges.get(bookie) ?? new Map();
  }

  holdersOf({ ledgerId, entryId }: EntryName): string[] {
    return this.bookiesWhere(ledgerId, (pledge) => pledge.entryIds.has(entryId));
  }

  takersFromWriterOf({ ledgerId, entryId }: EntryName): string[] {
    return this.bookiesWhere(ledgerId, (pledge) => pledge.fromWriter.has(entryId));
  }

  isFencedAnywhere(ledgerId: number): boolean {
    return this.bookiesWhere(ledgerId, (pledge) => pledge.fenced).length > 0;
  }

  /** How many bookies have, while fenced, answered a read of the entry in one of these ways. */
  deniersOf({ ledgerId, entryId }: EntryName, ...denials: (keyof Pledge['denied'])[]): number {
    const denies = ({ denied }: Pledge): boolean => denials.some((denial) => denied[denial].has(entryId));
    return this.bookiesWhere(ledgerId, denies).length;
  }

  /** The bookies that had answered a fence when the first recovery read arrived, if one has. */
  fencedBeforeRecoveryReads(ledgerId: number): ReadonlySet<string> | undefined {
    return this.fencedAtFirstRecoveryRead.get(ledgerId);
  }

  private bookiesWhere(ledgerId: number, holds: (pledge: Pledge) => boolean): string[] {
    return [...this.pledges.keys()].filter((bookie) => {
      const pledge = this.pledges.get(bookie)?.get(ledgerId);
      return pledge !== undefined && holds(pledge);
    });
  }

  private pledgeOf(bookie: string, ledgerId: number): Pledge {
    const ledgers = this.pledges.get(bookie) ?? new Map<number, Pledge>();
    const pledge = ledgers.get(ledgerId) ?? {
      entryIds: new Set(),
      fromWriter: new Set(),
      fenced: false,
      denied: { absent: new Set(), doubtful: new Set() },
    };
    this.pledges.set(bookie, ledgers.set(ledgerId, pledge));
    return pledge;
  }
}
