import { hasCode } from '@varve/runtime';
import type { BookieId } from '../registry/bookie-records.ts';
import { listingOf, zoneOf } from './bookies.ts';
import type { LedgerContext } from './ledger-context.ts';
import { MarkPublisher } from './mark-publisher.ts';

/** Trouble is counted in ticks and not in time, so that a pause of this process is not blamed on a bookie. */
export const TICK_MS = 100;
const TICKS_TO_REPLACE = 10;
/** By now an ensemble change would have brought another bookie, if one could. */
const TICKS_TO_DESPAIR = 30;
/** A refusal this old says less than the client's latest probe. */
const STALE_REFUSAL_MS = 300;

/** One bookie of a writer's ensemble, and how it is keeping up. */
export class Replica {
  /** Stands for its position, in the masks of an unconfirmed entry. */
  readonly bit: number;
  readonly marks: MarkPublisher;
  zone: string | undefined;
  unanswered = 0;
  /** It lacks a confirmed entry of the last fragment. */
  hasMissed = false;
  /** An ensemble change that replaces it has begun. */
  isRetired = false;
  /** Why it will never take another entry of this ledger. */
  lostTo: string | undefined;
  /** Set from a refusal until it takes entries again. */
  refusal: { readonly error: Error; readonly atMs: number } | undefined;

  /** For how long it has taken no entries. */
  private outTicks: number;
  private hasAcknowledged = false;
  private greatestAcknowledged = -1;
  /** An entry that the others had confirmed `behindTicks` ago. */
  private milestone = -1;
  private behindTicks = 0;

  constructor(
    private readonly context: LedgerContext,
    ledgerId: number,
    readonly id: BookieId,
    readonly position: number,
  ) {
    this.bit = 1 << position;
    this.marks = new MarkPublisher(context, ledgerId, id);
    this.zone = zoneOf(context.bookies, id.name);
    this.outTicks = listingOf(context.bookies, id.name) ? 0 : TICKS_TO_DESPAIR;
  }

  get isOut(): boolean {
    return this.outTicks >= TICKS_TO_REPLACE;
  }

  get isLagging(): boolean {
    return this.behindTicks >= TICKS_TO_REPLACE;
  }

  get isDespairedOf(): boolean {
    return this.outTicks >= TICKS_TO_DESPAIR;
  }

  /** Whether more ticks would tell anything, with nothing to confirm. */
  get needsWatching(): boolean {
    return !this.isDespairedOf && (this.unanswered > 0 || this.outTicks > 0 || this.refusal !== undefined);
  }

  /** One that is refusing or frozen is sent a single entry at a time, as a probe, and so costs nothing (C6). */
  accepts(nowMs: number): boolean {
    if (this.isRetired || this.lostTo !== undefined) return false;
    if (this.refusal) return this.unanswered === 0 && nowMs - this.refusal.atMs >= TICK_MS / 2;
    return !this.isOut || this.unanswered === 0;
  }

  /** True if it has just come back into use. */
  acknowledged(entryId: number): boolean {
    this.unanswered--;
    this.hasAcknowledged = true;
    this.greatestAcknowledged = Math.max(this.greatestAcknowledged, entryId);
    // One that refused for overload gets nothing more until it has worked off its backlog.
    if (this.refusal && this.unanswered > 0) return false;
    const wasSkipped = this.refusal !== undefined || this.isOut;
    this.refusal = undefined;
    this.outTicks = 0;
    return wasSkipped;
  }

  refused(error: Error): void {
    this.unanswered--;
    this.refusal = { error, atMs: this.context.runtime.clock.monotonic() };
    if (hasCode(error, 'SUSPECT', 'WRONG_INCARNATION')) this.lostTo = error.message;
    if (hasCode(error, 'UNAVAILABLE')) this.context.bookies.health.failed(this.id);
  }

  /** @param due an entry that a bookie which keeps up has passed by now */
  tick(due: number): void {
    const isSilent = this.unanswered > 0 && !this.hasAcknowledged;
    const isGone = this.isRetired || this.lostTo !== undefined;
    this.hasAcknowledged = false;
    this.outTicks = isSilent || isGone || this.refusal ? this.outTicks + 1 : 0;
    if (this.unanswered > 0 && this.greatestAcknowledged < this.milestone) {
      this.behindTicks++;
    } else {
      this.milestone = due;
      this.behindTicks = 0;
    }
    if (this.isLagging || (isSilent && this.isOut)) this.context.bookies.health.failed(this.id);
  }

  /** Takes in what the client has learned of the bookie, which is all that an idle writer has to go by. */
  reconsider(): void {
    const { bookies, runtime } = this.context;
    const listing = listingOf(bookies, this.id.name);
    if (!listing) return;
    this.zone = listing.zone;
    if (this.isRetired || this.lostTo !== undefined || this.unanswered > 0) return;
    this.behindTicks = 0;
    if (this.refusal && runtime.clock.monotonic() - this.refusal.atMs < STALE_REFUSAL_MS) return;
    if (bookies.health.isFailing(this.id.name)) return;
    this.refusal = undefined;
    this.outTicks = 0;
  }
}
