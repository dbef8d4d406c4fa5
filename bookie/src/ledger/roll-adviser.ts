import type { Timer } from '@varve/runtime';
import { isSameBookie, listingOf } from './bookies.ts';
import { type Candidate, candidatesOf, isReady, isUsable } from './candidates.ts';
import type { Ensemble } from './ensemble.ts';
import type { EnsembleKeeper } from './ensemble-keeper.ts';
import type { Invitations } from './invitations.ts';
import type { LedgerContext } from './ledger-context.ts';
import { couldSpanMoreZones, shortageOf } from './placement.ts';
import type { Replica } from './replica.ts';

/** From the ledger's creation to the first request, and between requests. */
const SHORTEST_INTERVAL_MS = 3000;

export interface RollOptions {
  readonly essential: boolean;
  readonly invitations: Invitations;
  /** The new bookie that the ledger was meant to use. If it was not ready then, the writer moves once it is. */
  readonly invited: string | undefined;
  readonly rollWanted: () => void;
}

/** Tells a writer's owner when a new ledger would be better than this one. */
export class RollAdviser {
  /** The bookies that this ledger has had its chance to use. */
  private readonly seen: Set<string>;
  /** The new bookie that this writer has been drawn to move to. */
  private newcomer: string | undefined;
  /** One was called for during a change of the ensemble. */
  private isReviewOwed = false;
  private askedAtMs: number;
  private postponed: Timer | undefined;

  constructor(
    private readonly context: LedgerContext,
    private readonly ensemble: Ensemble,
    private readonly keeper: EnsembleKeeper,
    private readonly options: RollOptions,
  ) {
    const usable = candidatesOf(context.bookies, options.essential).filter(isUsable);
    this.seen = new Set([...usable, ...ensemble.replicas].map(({ id }) => id.name));
    if (options.invited !== undefined) this.seen.delete(options.invited);
    this.askedAtMs = context.runtime.clock.monotonic();
  }

  /** Cheap while all is well, so it can be called often. */
  reviewReplicas(): void {
    const isAmiss = (replica: Replica): boolean => replica.hasMissed || this.isAiling(replica);
    if (this.isReviewOwed || this.ensemble.replicas.some(isAmiss)) this.review();
  }

  review(): void {
    this.isReviewOwed = this.keeper.isChanging;
    if (this.postponed || this.isReviewOwed) return;
    const { bookies, runtime } = this.context;
    const candidates = candidatesOf(bookies, this.options.essential);
    const ready = candidates.filter(isReady);
    this.drawForNewcomers(ready);
    if (!this.wouldGain(ready) || shortageOf(candidates, this.ensemble.quorums)) return;

    const leftMs = this.askedAtMs + SHORTEST_INTERVAL_MS - runtime.clock.monotonic();
    if (leftMs >= 1) {
      this.postponed = runtime.clock.after(leftMs, () => {
        this.postponed = undefined;
        this.review();
      });
      return;
    }
    this.askedAtMs = runtime.clock.monotonic();
    this.newcomer = undefined;
    this.options.rollWanted();
  }

  stop(): void {
    this.postponed?.cancel();
  }

  /**
   * Each writer moves with the chance that an ensemble has of including any one bookie. The first to meet it always
   * does, or a few writers could all stay and leave it idle.
   */
  private drawForNewcomers(ready: readonly Candidate[]): void {
    const { replicas } = this.ensemble;
    for (const { id } of replicas) this.seen.add(id.name);
    for (const { id } of ready) {
      if (this.seen.has(id.name)) continue;
      this.seen.add(id.name);
      const isDrawn = this.context.runtime.random.fraction() < replicas.length / ready.length;
      const isFirst = this.options.invitations.meet(id) === 'first';
      if (!isDrawn && !isFirst && id.name !== this.options.invited) continue;
      this.newcomer = id.name;
      // At once, since the ledger may be rolled for another reason before this writer asks.
      this.options.invitations.add(id.name);
    }
  }

  private wouldGain(ready: readonly Candidate[]): boolean {
    const { replicas } = this.ensemble;
    const sound = replicas.filter((replica) => !this.isAiling(replica));
    const isBack = (replica: Replica): boolean =>
      replica.hasMissed && !replica.refusal && ready.some(({ id }) => isSameBookie(id, replica.id));
    return (
      Math.min(ready.length, replicas.length) > sound.length ||
      // Repair never edits an open ledger's last fragment (L9).
      sound.some(isBack) ||
      couldSpanMoreZones(replicas, ready) ||
      ready.some(({ id }) => id.name === this.newcomer)
    );
  }

  /** An idle writer has sent nothing that would show it a dead bookie. */
  private isAiling(replica: Replica): boolean {
    const { bookies } = this.context;
    const { name } = replica.id;
    return this.keeper.isUnfit(replica) || (!listingOf(bookies, name) && bookies.health.isFailing(name));
  }
}
