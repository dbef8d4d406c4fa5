import { isAcknowledged, type LogEntry, type Span } from '@varve/log';
import { sleep } from '@varve/runtime';
import { recordOf } from '../messages/batches.ts';
import { Blame } from './blame.ts';
import type { Consumer, Departure } from './consumer.ts';
import type { DispatchContext, Dispatcher } from './dispatcher.ts';
import { type Holdups, REPORTED_HOLDUPS } from './holdups.ts';
import { Intake } from './intake.ts';
import { Outstanding } from './outstanding.ts';
import { Pump } from './pump.ts';
import type { Match, Router } from './router.ts';
import type { Tracked } from './tracked.ts';
import { Undertaker } from './undertaker.ts';

/** Reading stops while this many entries are out or waiting. */
const MAX_TRACKED_ENTRIES = 1_000_000;
/** How far reading goes past the entries of a slow consumer, to find work for the others. */
const MAX_WAITING_ENTRIES = 200_000;

/** Compaction can empty any number of offsets, which are then not looked up one by one. */
const LONGEST_WALK = 4096;

/** Shared and Key_Shared: each entry is out at one consumer, until it is acknowledged or given back. */
export class SharedDispatcher implements Dispatcher {
  unackedLimit: number;
  /** By first offset: all that has been read, is not delayed, and is not acknowledged. */
  private readonly tracked = new Map<number, Tracked>();
  private readonly out: Outstanding;
  private readonly pump: Pump;
  private readonly intake: Intake;
  private readonly blame: Blame;
  private readonly undertaker: Undertaker;

  constructor(
    private readonly context: DispatchContext,
    private readonly router: Router,
  ) {
    this.out = new Outstanding(context.runtime.clock);
    this.pump = new Pump(context, () => this.step());
    this.intake = new Intake(context, this.pump, router.routesByKey);
    this.blame = new Blame(context.cursor.failures, () => context.rules().maxDeliveries, context.partition);
    this.undertaker = new Undertaker(
      context,
      (tracked) => this.failureCount(tracked),
      (tracked) => this.takeBack(tracked),
    );
    this.unackedLimit = context.rules().consumerMaxUnacked;
  }

  added(consumer: Consumer): void {
    this.out.join(consumer);
    this.router.added(consumer);
    this.pump.wake();
  }

  leaving(consumer: Consumer, how: Departure): void {
    const held = this.out.heldBy(consumer).filter((tracked) => !isAcknowledged(this.context.cursor, tracked));
    this.awaitCounts(this.blame.leftBehind(held, how));
  }

  removed(consumer: Consumer): void {
    for (const tracked of this.out.heldBy(consumer)) this.takeBack(tracked);
    this.out.leave(consumer);
    this.router.removed(consumer);
    this.pump.wake();
  }

  consumerReady(consumer: Consumer): void {
    this.router.consumerReady(consumer);
    this.pump.wake();
  }

  spanAt(offset: number): Span | undefined {
    const tracked = this.tracked.get(offset);
    return tracked?.form === 'apart' ? undefined : tracked;
  }

  acknowledged({ firstOffset, endOffset }: Span): void {
    if (endOffset - firstOffset > Math.max(this.tracked.size, LONGEST_WALK)) {
      this.skipped();
      return;
    }
    for (let offset = firstOffset; offset < endOffset; ) {
      const tracked = this.tracked.get(offset);
      if (tracked && isAcknowledged(this.context.cursor, tracked)) this.complete(tracked);
      offset = tracked?.endOffset ?? offset + 1;
    }
  }

  skipped(): void {
    for (const tracked of this.tracked.values()) {
      if (isAcknowledged(this.context.cursor, tracked)) this.complete(tracked);
    }
    this.intake.skipped();
  }

  rulesChanged(): void {
    for (const tracked of this.tracked.values()) this.blame.assess(tracked);
    this.undertaker.followPolicy();
    this.updateLimit();
    this.pump.rest(0);
  }

  redeliver(consumer: Consumer, offsets: readonly number[]): void {
    const named = offsets.flatMap((offset) => this.tracked.get(offset) ?? []);
    const wanted = offsets.length > 0 ? this.withFellowChunks(named, consumer) : this.out.heldBy(consumer);
    const asked = [...new Set(wanted)].filter(({ holder }) => holder === consumer);
    if (asked.length > 0) this.awaitCounts(this.blame.nacked(asked));
    for (const tracked of asked) this.takeBack(tracked);
  }

  pauseUntil(event: Promise<void>): void {
    this.pump.pauseUntil(event);
  }

  rest(delayMs: number): void {
    this.pump.rest(delayMs);
  }

  holdups(): Holdups {
    const nowMs = this.context.runtime.clock.monotonic();
    const blockers = this.router.blockers();
    const held = this.out
      .longestHeld(blockers.keys())
      .slice(0, REPORTED_HOLDUPS)
      .map((tracked) => ({
        offset: tracked.firstOffset,
        consumer: tracked.holder?.title ?? '',
        heldMs: nowMs - tracked.sentAtMs,
        failures: this.failureCount(tracked),
        blocking: blockers.get(tracked.keyHash) ?? 0,
      }));
    const { window } = this.blame;
    return {
      held,
      delayed: this.intake.delayed.waitingCount,
      nextDeliveryTime: this.intake.delayed.nextTime,
      unassigned: this.router.unassigned(),
      probationWindow: window < this.context.rules().consumerMaxUnacked ? window : undefined,
      deadLetterTrouble: this.undertaker.trouble,
      limit: this.limitReached(),
      readTrouble: this.pump.trouble,
    };
  }

  stop(): void {
    this.pump.stop();
    this.intake.delayed.stop();
    this.undertaker.stop();
  }

  private get isAtUnackedLimit(): boolean {
    return this.out.messages >= this.context.rules().subscriptionMaxUnacked;
  }

  private get isFull(): boolean {
    const { size } = this.tracked;
    return size >= MAX_TRACKED_ENTRIES || size - this.out.entries >= MAX_WAITING_ENTRIES;
  }

  private limitReached(): Holdups['limit'] {
    if (this.pump.isResting) return 'rate';
    if (this.isAtUnackedLimit) return 'subscription.max.unacked';
    return this.isFull ? 'memory' : undefined;
  }

  private step(): boolean {
    if (this.isAtUnackedLimit) return false;
    const match = this.router.match();
    if (match) return this.serve(match);
    const pieces = this.isFull || !this.router.hasAppetite() ? undefined : this.intake.next();
    for (const tracked of pieces ?? []) this.admit(tracked);
    return pieces !== undefined;
  }

  private admit(tracked: Tracked): void {
    this.tracked.set(tracked.firstOffset, tracked);
    this.blame.assess(tracked);
    this.updateLimit();
    this.router.enqueue(tracked);
  }

  private serve(match: Match): boolean {
    const { tracked } = match;
    if (this.isUseless(tracked)) {
      this.context.pass(tracked);
      return true;
    }
    if (this.isCondemned(tracked)) {
      this.router.take(match);
      this.router.released(tracked);
      this.undertaker.add(tracked);
      return true;
    }
    const waitMs = this.blame.takeWait(tracked);
    if (waitMs > 0) {
      this.pump.pauseUntil(sleep(this.context.runtime.clock, waitMs));
      return false;
    }
    const entry = this.pump.entryAt(tracked.firstOffset);
    if (!entry) return false;
    // Compaction may have removed it while it waited.
    return this.isUseless(tracked) || this.deliver(match, entry);
  }

  /** A later chunk shares the fate of its first, since to drop it alone would destroy the message. */
  private isCondemned(tracked: Tracked): boolean {
    const { chunk } = tracked;
    return chunk?.isFirst === false ? this.undertaker.hasMessageOf(chunk) : this.blame.isCondemned(tracked);
  }

  /** Retention can pass a message by only on a subscription that is not durable. */
  private isUseless(tracked: Tracked): boolean {
    if (tracked.endOffset <= this.context.log.startOffset) return true;
    if (tracked.chunk && this.intake.chunkStarts.isOrphan(tracked.chunk)) return true;
    return isAcknowledged(this.context.cursor, tracked);
  }

  private deliver(match: Match, entry: LogEntry): boolean {
    const { tracked, consumer } = match;
    const mustSplit = tracked.form === 'whole' && entry.recordCount > 1 && this.goesApart(match);
    const batch = mustSplit || tracked.form === 'apart' ? this.context.batches.open(entry) : undefined;
    if (batch instanceof Promise) {
      this.pump.pauseUntil(batch);
      return false;
    }
    if (mustSplit && batch) {
      this.complete(tracked);
      for (const record of this.intake.recordsOf(entry, batch)) this.admit(record);
      return true;
    }
    if (mustSplit) tracked.form = 'opaque';

    this.router.take(match);
    this.out.add(tracked, consumer);
    const sent = batch ? recordOf(entry, batch, tracked.firstOffset) : entry;
    consumer.send(sent, this.blame.failuresOf(tracked).nacks, tracked.form === 'apart');
    return true;
  }

  private goesApart({ tracked: { firstOffset, endOffset }, consumer }: Match): boolean {
    // Under a dead-letter policy each message answers for itself, so that none shares its neighbour's fate.
    if (this.context.rules().maxDeliveries !== undefined) return true;
    const isPartlyAcknowledged =
      this.context.cursor.acknowledged.nextPresent(firstOffset, endOffset) < endOffset;
    return isPartlyAcknowledged && consumer.client.needsWholeBatches === true;
  }

  private release(tracked: Tracked): void {
    const { holder } = tracked;
    if (!holder) return;
    this.out.remove(tracked, holder);
    this.router.released(tracked);
    holder.wake();
  }

  private takeBack(tracked: Tracked): void {
    this.release(tracked);
    this.router.enqueue(tracked);
    this.pump.wake();
  }

  private complete(tracked: Tracked): void {
    this.tracked.delete(tracked.firstOffset);
    tracked.completed = true;
    if (tracked.chunk?.isFirst) this.intake.chunkStarts.forget(tracked.chunk, tracked.firstOffset);
    this.release(tracked);
    this.blame.forget(tracked);
    this.updateLimit();
    this.pump.wake();
  }

  /** A consumer is never shown a count that a crash of the broker could take back. */
  private awaitCounts(saved: Promise<void> | undefined): void {
    this.updateLimit();
    if (saved) this.pump.pauseUntil(saved);
  }

  private updateLimit(): void {
    const before = this.unackedLimit;
    this.unackedLimit = Math.min(this.context.rules().consumerMaxUnacked, this.blame.window);
    if (this.unackedLimit > before) for (const consumer of this.out.consumers) consumer.wake();
  }

  private failureCount(tracked: Tracked): number {
    const { nacks, crashes } = this.blame.failuresOf(tracked);
    return nacks + crashes;
  }

  /** The C++ client asks for a chunked message by its last chunk, which is of no use without the others. */
  private withFellowChunks(named: Tracked[], consumer: Consumer): Tracked[] {
    const messages = new Set(named.flatMap(({ chunk }) => chunk?.messageUuid ?? []));
    if (messages.size === 0) return named;
    return [
      ...this.out.heldBy(consumer).filter(({ chunk }) => chunk && messages.has(chunk.messageUuid)),
      ...named,
    ];
  }
}
