import { hasCode } from '@varve/runtime';
import type { BookieId } from '../registry/bookie-records.ts';
import { isSameBookie } from './bookies.ts';
import type { LedgerContext } from './ledger-context.ts';
import { LedgerError } from './ledger-error.ts';
import type { LedgerView } from './ledger-view.ts';
import { unavailable } from './poll.ts';
import { blockingCount, type Quorums } from './quorums.ts';
import { Replica } from './replica.ts';
import { lastFragment, stripesOf } from './striping.ts';

/** With two zones, spanning both would make either one's failure stop the writes. */
const ZONES_FOR_SPANNING = 3;

/** The bookies that a writer is sending to, and the rules by which their answers confirm an entry. */
export class Ensemble {
  replicas: readonly Replica[];
  readonly quorums: Quorums;
  private writeSets: Replica[][];
  private mustSpanZones = false;

  constructor(
    private readonly context: LedgerContext,
    private readonly view: LedgerView,
  ) {
    this.quorums = view.ledger.quorums;
    this.replicas = lastFragment(view.ledger).ensemble.map((id, position) => this.replicaOf(id, position));
    this.writeSets = stripesOf(this.replicas, this.quorums.write);
    this.countZones();
  }

  writeSetOf(entryId: number): readonly Replica[] {
    return this.writeSets[entryId % this.writeSets.length] ?? [];
  }

  /**
   * An entry needs an ack quorum, which must span two zones unless the write set has no bookie in another zone
   * that could still answer.
   * @param acks the bits of the replicas that have fsynced it
   */
  confirms(entryId: number, acks: number): boolean {
    const writeSet = this.writeSetOf(entryId);
    let count = 0;
    let zone: string | undefined;
    for (const replica of writeSet) {
      if ((acks & replica.bit) === 0) continue;
      count++;
      zone = replica.zone;
    }
    if (count < this.quorums.ack) return false;
    if (!this.mustSpanZones) return true;
    const elsewhere = writeSet.filter((replica) => replica.zone !== zone);
    return elsewhere.some(({ bit }) => (acks & bit) !== 0) || elsewhere.every((other) => other.isDespairedOf);
  }

  /** Returns the replicas that are new. */
  moveTo(ids: readonly BookieId[]): Replica[] {
    const before = this.replicas;
    this.replicas = ids.map((id, position) => {
      const replica = before[position];
      return replica && isSameBookie(replica.id, id) ? replica : this.replicaOf(id, position);
    });
    this.writeSets = stripesOf(this.replicas, this.quorums.write);
    return this.replicas.filter((replica) => !before.includes(replica));
  }

  countZones(): void {
    const { listed, unlisted } = this.context.bookies;
    const zones = new Set([...listed, ...unlisted].map(({ zone }) => zone));
    this.mustSpanZones = this.quorums.ack >= 2 && zones.size >= ZONES_FOR_SPANNING;
  }

  /** Why there is no use in waiting for these bookies, if there is none. */
  impasse(): LedgerError | undefined {
    const goal = `go on writing ledger ${this.view.ledgerId}`;
    const blocking = blockingCount(this.quorums);
    for (const writeSet of this.writeSets) {
      const losses = writeSet.flatMap(({ lostTo }) => lostTo ?? []);
      if (losses.length >= blocking) return unavailable(goal, losses);
      const full = writeSet.filter((replica) => replica.isOut && isFull(replica));
      if (full.length >= blocking) return tooFull(goal, full);
    }
    return undefined;
  }

  /** The error for an entry that has run out of time. */
  blame(entryId: number, acks: number, goal: string): LedgerError {
    const missing = this.writeSetOf(entryId).filter(({ bit }) => (acks & bit) === 0);
    if (missing.some(isFull)) return tooFull(goal, missing.filter(isFull));
    return unavailable(goal, missing.map(excuseOf));
  }

  private replicaOf(id: BookieId, position: number): Replica {
    return new Replica(this.context, this.view.ledgerId, id, position);
  }
}

function isFull({ refusal }: Replica): boolean {
  return hasCode(refusal?.error, 'FULL');
}

function excuseOf({ id, isRetired, refusal }: Replica): string {
  if (isRetired) return `the metadata store has not confirmed the replacement of bookie ${id.name}`;
  return refusal?.error.message ?? `bookie ${id.name} has not answered`;
}

function tooFull(goal: string, full: readonly Replica[]): LedgerError {
  const names = full.map(({ id }) => id.name).join(', ');
  const message = `could not ${goal}: bookies are full (${names}); free some space, or add bookies`;
  return new LedgerError('BOOKIES_FULL', message);
}
