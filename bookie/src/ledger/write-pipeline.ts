import { type Deferred, deferred, hasCode, type Timer, toError } from '@varve/runtime';
import Denque from 'denque';
import type { BookieId } from '../registry/bookie-records.ts';
import type { Ensemble } from './ensemble.ts';
import type { LedgerContext } from './ledger-context.ts';
import { LedgerError } from './ledger-error.ts';
import type { LedgerView } from './ledger-view.ts';
import { MarkSchedule } from './mark-schedule.ts';
import { unavailable } from './poll.ts';
import { type Replica, TICK_MS } from './replica.ts';

interface Unconfirmed {
  readonly entryId: number;
  readonly entry: Buffer;
  readonly sentAtMs: number;
  readonly confirmed: Deferred<number>;
  /** The bits of the replicas that have fsynced it. */
  acks: number;
  /** The bits of those that refused it or were skipped. */
  owed: number;
  /** Sends that have not succeeded. One that failed may still be reading the entry, so it counts for ever. */
  lent: number;
}

export interface PipelineEvents {
  /** There may be something to decide about the ensemble. */
  review(): void;
  answered(): void;
  stopped(): void;
}

/** Sends entries to their write sets, many at a time, and confirms them in order. */
export class WritePipeline {
  /** Invariant: every entry through this one has been fsynced by an ack quorum (L7). */
  lastConfirmed = -1;
  unconfirmedBytes = 0;
  /** Once set, nothing more is confirmed. */
  failure: LedgerError | undefined;

  /** Only these are ever sent again: a bookie that lags must not hold memory here (C6). */
  private readonly unconfirmed = new Denque<Unconfirmed>();
  private readonly marks: MarkSchedule;
  private ticker: Timer | undefined;
  private confirmedAtLastTick = -1;

  constructor(
    private readonly context: LedgerContext,
    private readonly view: LedgerView,
    private readonly ensemble: Ensemble,
    private readonly timeoutMs: number,
    private readonly events: PipelineEvents,
  ) {
    this.marks = new MarkSchedule(context.runtime.clock, () => this.publishMark());
  }

  /** Entries must come in the order of their ids. Each is given back to the runtime's buffers in the end. */
  send(entryId: number, entry: Buffer): Promise<number> {
    const sentAtMs = this.context.runtime.clock.monotonic();
    const pending: Unconfirmed = {
      entryId,
      entry,
      sentAtMs,
      confirmed: deferred(),
      acks: 0,
      owed: 0,
      lent: 0,
    };
    this.unconfirmed.push(pending);
    this.unconfirmedBytes += entry.length;
    for (const replica of this.ensemble.writeSetOf(entryId)) {
      if (replica.accepts(sentAtMs)) this.sendTo(replica, pending);
      else pending.owed |= replica.bit;
    }
    this.marks.busy();
    this.scheduleTick();
    return pending.confirmed.promise;
  }

  /**
   * Begins an ensemble change, and returns its first entry. From there on the leavers' acknowledgements are
   * forgotten and their successors have none, so what is confirmed is safe whichever way the change goes (L8).
   */
  retire(leavers: readonly Replica[]): number {
    for (const replica of leavers) {
      replica.isRetired = true;
      replica.marks.stop();
      for (const pending of this.unconfirmed.toArray()) {
        pending.acks &= ~replica.bit;
        if (this.ensemble.writeSetOf(pending.entryId).includes(replica)) pending.owed |= replica.bit;
      }
    }
    return this.lastConfirmed + 1;
  }

  /** Ends an ensemble change that is known to be committed. */
  admit(ids: readonly BookieId[], firstEntryId: number): void {
    for (const replica of this.ensemble.moveTo(ids)) {
      replica.hasMissed = this.lastConfirmed >= firstEntryId;
      replica.marks.publish(this.lastConfirmed);
    }
    this.sendOwed();
    this.scheduleTick();
  }

  /** Rejects whatever is unconfirmed, and leaves no timer. */
  stop(failure: LedgerError): void {
    if (this.failure) return;
    this.failure = failure;
    this.ticker?.cancel();
    this.marks.stop();
    for (const replica of this.ensemble.replicas) replica.marks.stop();
    for (const pending of this.unconfirmed.toArray()) pending.confirmed.reject(failure);
    this.unconfirmed.clear();
    this.unconfirmedBytes = 0;
    this.events.stopped();
  }

  private sendTo(replica: Replica, pending: Unconfirmed): void {
    const { name, incarnation } = replica.id;
    replica.unanswered++;
    pending.lent++;
    this.context.bookies
      .service(name)
      .add({ incarnation, entry: pending.entry, recovery: false })
      .then(
        () => this.acknowledged(replica, pending),
        (error: unknown) => this.refused(replica, pending, toError(error)),
      );
  }

  private acknowledged(replica: Replica, pending: Unconfirmed): void {
    pending.lent--;
    this.giveBackIfDone(pending);
    const isBack = replica.acknowledged(pending.entryId);
    if (replica.isRetired) return;
    pending.acks |= replica.bit;
    if (isBack) this.sendOwed();
    this.confirmInOrder();
    this.events.answered();
  }

  private refused(replica: Replica, pending: Unconfirmed, error: Error): void {
    const wasLost = replica.lostTo !== undefined;
    replica.refused(error);
    pending.owed |= replica.bit;
    replica.hasMissed ||= pending.entryId <= this.lastConfirmed;
    if (hasCode(error, 'FENCED')) {
      const message = `ledger ${this.view.ledgerId} has been fenced or deleted by another client`;
      this.stop(new LedgerError('LEDGER_FENCED', message, { cause: error }));
    } else if (hasCode(error, 'CLIENT_CLOSED')) {
      this.stop(unavailable(`go on writing ledger ${this.view.ledgerId}`, [error.message]));
    }
    if (!wasLost && replica.lostTo !== undefined) this.events.review();
    this.events.answered();
    this.scheduleTick();
  }

  private confirmInOrder(): void {
    const { ensemble, unconfirmed } = this;
    const before = this.lastConfirmed;
    for (let first = unconfirmed.peekFront(); first; first = unconfirmed.peekFront()) {
      if (!ensemble.confirms(first.entryId, first.acks)) break;
      unconfirmed.shift();
      this.unconfirmedBytes -= first.entry.length;
      this.lastConfirmed = first.entryId;
      first.confirmed.resolve(first.entryId);
      this.giveBackIfDone(first);
      if (first.owed === 0) continue;
      for (const replica of ensemble.replicas) replica.hasMissed ||= (first.owed & replica.bit) !== 0;
    }
    if (this.lastConfirmed === before) return;
    if (unconfirmed.isEmpty()) this.marks.quiet();
    this.view.confirm(this.lastConfirmed);
  }

  private giveBackIfDone({ entryId, entry, lent }: Unconfirmed): void {
    if (lent === 0 && entryId <= this.lastConfirmed) this.context.runtime.buffers.giveBack(entry);
  }

  private sendOwed(): void {
    const nowMs = this.context.runtime.clock.monotonic();
    for (const pending of this.unconfirmed.toArray()) {
      if (pending.owed === 0) continue;
      for (const replica of this.ensemble.replicas) {
        if ((pending.owed & replica.bit) === 0 || !replica.accepts(nowMs)) continue;
        pending.owed &= ~replica.bit;
        this.sendTo(replica, pending);
      }
    }
  }

  private publishMark(): void {
    for (const replica of this.ensemble.replicas) replica.marks.publish(this.lastConfirmed);
  }

  private scheduleTick(): void {
    if (!this.failure) this.ticker ??= this.context.runtime.clock.after(TICK_MS, () => this.tick());
  }

  private tick(): void {
    const { ensemble } = this;
    this.ticker = undefined;
    for (const replica of ensemble.replicas) replica.tick(this.lastConfirmed - ensemble.quorums.ensemble);
    this.confirmInOrder();
    this.events.review();
    const oldest = this.unconfirmed.peekFront();
    if (oldest) this.pressOn(oldest);
    this.confirmedAtLastTick = this.lastConfirmed;
    if (oldest || ensemble.replicas.some((replica) => replica.needsWatching)) this.scheduleTick();
  }

  private pressOn({ entryId, acks, sentAtMs }: Unconfirmed): void {
    if (this.context.runtime.clock.monotonic() - sentAtMs >= this.timeoutMs) {
      const goal = `confirm entry ${entryId} of ledger ${this.view.ledgerId} within ${this.timeoutMs} ms`;
      this.stop(this.ensemble.blame(entryId, acks, goal));
      return;
    }
    this.sendOwed();
    // The entries that are stuck may have been sent before the last confirmations (L7).
    if (this.lastConfirmed === this.confirmedAtLastTick) this.publishMark();
  }
}
