import type { BookieId } from '../registry/bookie-records.ts';
import { isSameBookie, zoneOf } from './bookies.ts';
import { candidatesOf, isReady, type Placed } from './candidates.ts';
import type { LedgerContext } from './ledger-context.ts';
import { pickReplacement } from './placement.ts';
import { poll } from './poll.ts';
import type { Quorums } from './quorums.ts';
import type { VerifiedEntry } from './replica-read.ts';
import { stripe } from './striping.ts';

/** An entry that recovery keeps must be as safe as a confirmed one before the ledger closes (L5). */
export class WriteBack {
  /** The bookies that have left an entry short of its ack quorum. */
  private readonly culprits = new Set<BookieId>();

  constructor(
    private readonly context: LedgerContext,
    private readonly quorums: Quorums,
    public ensemble: BookieId[],
  ) {}

  /** The burst itself may overload a bookie, and would on every attempt, so what fails goes again singly. */
  async writeAll(run: readonly VerifiedEntry[]): Promise<void> {
    const outcomes = await Promise.allSettled(run.map((entry) => this.write(entry, [])));
    for (const entry of run.filter((_, index) => outcomes[index]?.status === 'rejected')) {
      const refusers: BookieId[] = [];
      try {
        await this.write(entry, refusers);
      } catch (error) {
        for (const bookie of refusers) this.culprits.add(bookie);
        throw error;
      }
    }
  }

  /** False if no culprit could be replaced. Where Qa is Qw, a lost bookie would otherwise block recovery for ever. */
  bringInSpares(): boolean {
    const { bookies, runtime } = this.context;
    const spares = candidatesOf(bookies, true).filter((spare) => isReady(spare) && !this.isCulprit(spare.id));
    const members: Placed[] = this.ensemble.map((id) => ({ id, zone: zoneOf(bookies, id.name) }));
    for (const [position, id] of this.ensemble.entries()) {
      if (!this.isCulprit(id)) continue;
      const spare = pickReplacement(runtime.random, spares, members, position, this.quorums.write);
      if (spare) members[position] = spare;
    }
    if (members.every(({ id }, position) => id === this.ensemble[position])) return false;
    this.ensemble = members.map(({ id }) => id);
    return true;
  }

  private isCulprit(id: BookieId): boolean {
    return [...this.culprits].some((culprit) => isSameBookie(culprit, id));
  }

  private async write(entry: VerifiedEntry, refusers: BookieId[]): Promise<void> {
    await poll({
      goal: `write back entry ${entry.entryId} of ledger ${entry.ledgerId}`,
      bookies: stripe(this.ensemble, this.quorums.write, entry.entryId),
      ask: ({ name, incarnation }): Promise<void> =>
        this.context.bookies
          .service(name)
          .add({ incarnation, entry: entry.bytes, recovery: true })
          .catch((error: unknown) => {
            refusers.push({ name, incarnation });
            throw error;
          }),
      decide: (acks) => (acks.size >= this.quorums.ack ? true : undefined),
    });
  }
}
