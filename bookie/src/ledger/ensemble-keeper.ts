import { hasCode, sleep } from '@varve/runtime';
import type { BookieId } from '../registry/bookie-records.ts';
import { requestRepair } from '../registry/repair-requests.ts';
import { isSameBookie, listingOf } from './bookies.ts';
import { candidatesOf, isReady, type Placed } from './candidates.ts';
import type { Ensemble } from './ensemble.ts';
import { addFragment } from './ledger-commits.ts';
import type { LedgerContext } from './ledger-context.ts';
import { LedgerError } from './ledger-error.ts';
import type { Fragment } from './ledger-record.ts';
import type { LedgerView } from './ledger-view.ts';
import { pickReplacement } from './placement.ts';
import type { Replica } from './replica.ts';
import type { WritePipeline } from './write-pipeline.ts';

/** Past this a ledger keeps its ensemble, and can only be succeeded by another. */
export const MAX_FRAGMENTS = 32;
/** Under overload some bookie always lags, and swapping it each second would help nobody. */
const CALM_BEFORE_REPLACING_A_LAGGARD_MS = 10_000;
const COMMIT_RETRY_MS = 1000;

/** Replaces the bookies that let a writer down (L8), and asks for the repair of what they missed. */
export class EnsembleKeeper {
  isChanging = false;
  private changedAtMs = Number.NEGATIVE_INFINITY;
  /** Those that will never take an entry of this ledger. */
  private readonly lost: BookieId[] = [];
  private hasChanged = false;
  private hasAskedForRepair = false;

  constructor(
    private readonly context: LedgerContext,
    private readonly view: LedgerView,
    private readonly ensemble: Ensemble,
    private readonly pipeline: WritePipeline,
    private readonly essential: boolean,
  ) {}

  /** Whether some entry may be on fewer bookies than the write quorum. */
  get mayLackCopies(): boolean {
    return this.hasChanged || this.ensemble.replicas.some(({ hasMissed }) => hasMissed);
  }

  review(): void {
    for (const replica of this.ensemble.replicas) replica.reconsider();
    if (!this.isChanging) this.replaceUnfit();
    if (this.mayLackCopies && !this.hasAskedForRepair) void this.askForRepair();
  }

  isUnfit(replica: Replica): boolean {
    if (replica.lostTo !== undefined || replica.isOut || replica.isLagging) return true;
    const listing = listingOf(this.context.bookies, replica.id.name);
    if (!listing) return false;
    const isFull = listing.readOnly === 'full' && !this.essential;
    return isFull || listing.readOnly === 'draining' || listing.id.incarnation > replica.id.incarnation;
  }

  private replaceUnfit(): void {
    const { clock } = this.context.runtime;
    const isCalm = clock.monotonic() - this.changedAtMs >= CALM_BEFORE_REPLACING_A_LAGGARD_MS;
    const unfit = this.ensemble.replicas.filter(
      (replica) => this.isUnfit(replica) && (isCalm || !replica.isLagging || replica.isOut),
    );
    if (unfit.length === 0) return;
    const successors = this.successorsOf(unfit);
    const leavers = unfit.filter((replica) => successors[replica.position] !== replica);
    if (leavers.length === 0) {
      const impasse = this.ensemble.impasse();
      if (impasse) this.pipeline.stop(impasse);
      return;
    }
    // A leaver's acknowledgements count for nothing until the change is settled, so begin none that cannot be.
    if (this.context.records.store.sessionState !== 'connected') return;
    this.lost.push(...leavers.filter(({ lostTo }) => lostTo !== undefined).map(({ id }) => id));
    void this.change({
      firstEntryId: this.pipeline.retire(leavers),
      ensemble: successors.map(({ id }) => id),
    });
  }

  /** The ensemble, with a spare for as many of these as have one. */
  private successorsOf(unfit: readonly Replica[]): Placed[] {
    const { bookies, runtime } = this.context;
    const members: Placed[] = [...this.ensemble.replicas];
    if (this.view.ledger.fragments.length >= MAX_FRAGMENTS) return members;
    const shunned = [...this.lost, ...members.map(({ id }) => id)];
    const spares = candidatesOf(bookies, this.essential).filter(
      (spare) => isReady(spare) && !shunned.some((id) => isSameBookie(id, spare.id)),
    );
    // When spares are short, those that take no entries at all need them most.
    const isWorking = (replica: Replica): number => Number(!replica.isOut && replica.lostTo === undefined);
    for (const { position } of unfit.toSorted((a, b) => isWorking(a) - isWorking(b))) {
      const spare = pickReplacement(runtime.random, spares, members, position, this.ensemble.quorums.write);
      if (spare) members[position] = spare;
    }
    return members;
  }

  private async change(fragment: Fragment): Promise<void> {
    const { clock, logger } = this.context.runtime;
    this.isChanging = true;
    this.hasChanged = true;
    while (!this.pipeline.failure && !(await this.commit(fragment))) await sleep(clock, COMMIT_RETRY_MS);
    if (this.pipeline.failure) return;
    logger.info({ ledgerId: this.view.ledgerId, ...fragment }, 'changed the ensemble of a ledger');
    this.isChanging = false;
    this.changedAtMs = clock.monotonic();
    this.hasAskedForRepair = false;
    this.pipeline.admit(fragment.ensemble, fragment.firstEntryId);
  }

  /** False leaves the outcome unknown. Only the same change may be tried again, as it may have been made (M2). */
  private async commit(fragment: Fragment): Promise<boolean> {
    try {
      await addFragment(this.context.records, this.view, fragment);
      return true;
    } catch (cause) {
      if (hasCode(cause, 'LEDGER_FENCED', 'NO_SUCH_LEDGER', 'METADATA_CONFLICT')) {
        const message = `ledger ${this.view.ledgerId} has been taken over or deleted by another client`;
        this.pipeline.stop(new LedgerError('LEDGER_FENCED', message, { cause }));
      } else {
        this.warn(cause, 'could not change the ensemble of a ledger');
      }
      return false;
    }
  }

  /** It may fail, since whoever closes the ledger asks again. */
  private async askForRepair(): Promise<void> {
    this.hasAskedForRepair = true;
    if (this.ensemble.quorums.write === 1) return;
    try {
      await requestRepair(this.context.records, this.view.ledgerId, 'a bookie missed writes');
    } catch (error) {
      this.warn(error, 'could not ask for the repair of a ledger');
    }
  }

  private warn(err: unknown, message: string): void {
    if (hasCode(err, 'METADATA_CLOSED', 'METADATA_CONFLICT')) return;
    this.context.runtime.logger.warn({ err, ledgerId: this.view.ledgerId }, message);
  }
}
