import { type Deferred, deferred, hasCode, type Timer, toError } from '@varve/runtime';
import Denque from 'denque';
import type { BookieId } from '../registry/bookie-records.ts';
import type { LedgerContext } from './ledger-context.ts';
import { LedgerError } from './ledger-error.ts';
import type { LedgerView } from './ledger-view.ts';
import { MarkPublisher } from './mark-publisher.ts';
import { unavailable } from './poll.ts';
import { blockingCount, type Quorums } from './quorums.ts';
import { stripesOf } from './striping.ts';

const RETRY_INTERVAL_MS = 100;

interface Replica {
  readonly bookie: BookieId;
  /** Its bit in `Unconfirmed.toResend`. */
  readonly bit: number;
  readonly marks: MarkPublisher;
  /** Why it will never take another entry of this ledger. */
  lostTo: string | undefined;
}

interface Unconfirmed {
  readonly entryId: number;
  readonly entry: Buffer;
  readonly sentAtMs: number;
  readonly confirmed: Deferred<number>;
  /** A replica has at most one request for an entry under way, so none is counted twice. */
  acks: number;
  toResend: number;
}

/** Sends entries to their write sets, many at a time, and confirms them in order. */
export class WritePipeline {
  /** Invariant: every entry through this one has been fsynced by an ack quorum (L7). */
  lastConfirmed = -1;
  unconfirmedBytes = 0;
  /** Once set, nothing more is confirmed. */
  failure: LedgerError | undefined;

  private readonly replicas: Replica[];
  private readonly writeSets: Replica[][];
  private readonly unconfirmed = new Denque<Unconfirmed>();
  private retryTimer: Timer | undefined;
  private lastRefusal = 'no bookie has answered';

  constructor(
    private readonly context: LedgerContext,
    private readonly ledgerId: number,
    ensemble: readonly BookieId[],
    private readonly quorums: Quorums,
    private readonly timeoutMs: number,
    private readonly view: LedgerView,
  ) {
    this.replicas = ensemble.map((bookie, position) => ({
      bookie,
      bit: 1 << position,
      marks: new MarkPublisher(context, ledgerId, bookie),
      lostTo: undefined,
    }));
    this.writeSets = stripesOf(this.replicas, quorums.write);
  }

  /** Entries must come in the order of their ids. */
  send(entryId: number, entry: Buffer): Promise<number> {
    const sentAtMs = this.context.runtime.clock.monotonic();
    const pending: Unconfirmed = { entryId, entry, sentAtMs, confirmed: deferred(), acks: 0, toResend: 0 };
    this.unconfirmed.push(pending);
    this.unconfirmedBytes += entry.length;
    for (const replica of this.writeSets[entryId % this.writeSets.length] ?? [])
      this.sendTo(replica, pending);
    this.scheduleRetries();
    return pending.confirmed.promise;
  }

  /** Rejects whatever is unconfirmed, and leaves no timer. */
  stop(failure: LedgerError): void {
    if (this.failure) return;
    this.failure = failure;
    this.retryTimer?.cancel();
    for (const replica of this.replicas) replica.marks.stop();
    for (const pending of this.unconfirmed.toArray()) pending.confirmed.reject(failure);
    this.unconfirmed.clear();
    this.unconfirmedBytes = 0;
  }

  private sendTo(replica: Replica, pending: Unconfirmed): void {
    if (replica.lostTo !== undefined) return;
    const { name, incarnation } = replica.bookie;
    this.context.bookies
      .service(name)
      .add({ incarnation, entry: pending.entry, recovery: false })
      .then(
        () => this.acknowledged(pending),
        (error: unknown) => this.refused(replica, pending, toError(error)),
      );
  }

  private acknowledged(pending: Unconfirmed): void {
    pending.acks++;
    const before = this.lastConfirmed;
    for (let first = this.unconfirmed.peekFront(); first && first.acks >= this.quorums.ack; ) {
      this.unconfirmed.shift();
      this.unconfirmedBytes -= first.entry.length;
      this.lastConfirmed = first.entryId;
      first.confirmed.resolve(first.entryId);
      first = this.unconfirmed.peekFront();
    }
    if (this.lastConfirmed === before) return;
    this.view.confirm(this.lastConfirmed);
    for (const replica of this.replicas) replica.marks.confirmed(this.lastConfirmed);
  }

  private refused(replica: Replica, pending: Unconfirmed, error: Error): void {
    if (hasCode(error, 'FENCED')) {
      const message = `ledger ${this.ledgerId} has been fenced or deleted by another client`;
      this.stop(new LedgerError('LEDGER_FENCED', message, { cause: error }));
    } else if (hasCode(error, 'SUSPECT', 'WRONG_INCARNATION', 'CLIENT_CLOSED')) {
      this.lose(replica, error.message);
    } else {
      this.lastRefusal = error.message;
      pending.toResend |= replica.bit;
    }
  }

  private lose(replica: Replica, reason: string): void {
    replica.lostTo = reason;
    for (const writeSet of this.writeSets) {
      const reasons = writeSet.flatMap(({ lostTo }) => lostTo ?? []);
      if (reasons.length < blockingCount(this.quorums)) continue;
      this.stop(unavailable(`go on writing ledger ${this.ledgerId}`, reasons));
    }
  }

  private scheduleRetries(): void {
    this.retryTimer ??= this.context.runtime.clock.after(RETRY_INTERVAL_MS, () => this.retry());
  }

  /** Only unconfirmed entries are sent again: a bookie that lags must not hold memory here (C6). */
  private retry(): void {
    this.retryTimer = undefined;
    const oldest = this.unconfirmed.peekFront();
    if (!oldest) return;
    if (this.context.runtime.clock.monotonic() - oldest.sentAtMs >= this.timeoutMs) {
      const goal = `confirm entry ${oldest.entryId} of ledger ${this.ledgerId} within ${this.timeoutMs} ms`;
      this.stop(unavailable(goal, [this.lastRefusal]));
      return;
    }
    for (const pending of this.unconfirmed.toArray()) {
      if (pending.toResend === 0) continue;
      const replicas = this.replicas.filter(({ bit }) => (pending.toResend & bit) !== 0);
      pending.toResend = 0;
      for (const replica of replicas) this.sendTo(replica, pending);
    }
    this.scheduleRetries();
  }
}
