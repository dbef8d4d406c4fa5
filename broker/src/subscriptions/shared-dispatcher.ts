import type { LogEntry } from '@varve/log';
import type { Consumer } from './consumer.ts';
import { DelayLine } from './delay-line.ts';
import { type DispatchContext, type Dispatcher, nextUnacknowledged, type Span } from './dispatcher.ts';
import { Pump } from './pump.ts';
import type { Match, Router, Tracked } from './router.ts';
import type { Routing } from './routing.ts';

/** Reading stops while this many entries are out, waiting or delayed. */
export const MAX_TRACKED_ENTRIES = 1_000_000;
/** How far reading goes past the entries of a slow consumer, to find work for the others. */
export const MAX_WAITING_ENTRIES = 200_000;

/** Shared and Key_Shared: each entry is out at one consumer, until it is acknowledged or given back. */
export class SharedDispatcher implements Dispatcher {
  /** By first offset: every unacknowledged entry below `readOffset`. */
  private readonly tracked = new Map<number, Tracked>();
  private readonly delayed: DelayLine<Tracked>;
  private readonly pump: Pump;
  private readOffset = 0;
  private outCount = 0;

  /** @param redeliveries by first offset. It outlives the dispatcher, and is forgotten on acknowledgement. */
  constructor(
    private readonly context: DispatchContext,
    private readonly router: Router,
    private readonly routingOf: (entry: LogEntry) => Routing,
    private readonly redeliveries: Map<number, number>,
  ) {
    this.pump = new Pump(context, () => this.step());
    this.delayed = new DelayLine(context.runtime.clock, (tracked) => {
      router.enqueue(tracked);
      this.pump.wake();
    });
  }

  added(consumer: Consumer): void {
    this.router.added(consumer);
    this.pump.wake();
  }

  removed(consumer: Consumer): void {
    for (const tracked of this.heldBy(consumer)) this.takeBack(tracked);
    this.router.removed(consumer);
    this.pump.wake();
  }

  consumerReady(consumer: Consumer): void {
    this.router.consumerReady(consumer);
    this.pump.wake();
  }

  spanAt(offset: number): Span | undefined {
    return this.tracked.get(offset);
  }

  completed(offset: number): void {
    const tracked = this.tracked.get(offset);
    if (!tracked) return;
    this.tracked.delete(offset);
    tracked.completed = true;
    if (tracked.holder) this.release(tracked);
    this.pump.wake();
  }

  redeliver(consumer: Consumer, offsets: readonly number[]): void {
    const named = offsets.flatMap((offset) => this.tracked.get(offset) ?? []);
    const asked = offsets.length > 0 ? this.withFellowChunks(named, consumer) : this.heldBy(consumer);
    for (const tracked of asked) {
      if (tracked.holder !== consumer) continue;
      this.redeliveries.set(tracked.firstOffset, (this.redeliveries.get(tracked.firstOffset) ?? 0) + 1);
      this.takeBack(tracked);
    }
    this.pump.wake();
  }

  pauseUntil(event: Promise<void>): void {
    this.pump.pauseUntil(event);
  }

  stop(): void {
    this.pump.stop();
    this.delayed.stop();
  }

  private step(): boolean {
    const match = this.router.match();
    return match ? this.deliver(match) : this.readFurther();
  }

  private deliver(match: Match): boolean {
    const { tracked, consumer } = match;
    if (tracked.firstOffset < this.context.log.startOffset) {
      // Retention has passed it, which happens only to a subscription that is not durable.
      this.completed(tracked.firstOffset);
      return true;
    }
    const entry = this.pump.entryAt(tracked.firstOffset);
    if (!entry) return false;
    this.router.take(match);
    tracked.holder = consumer;
    this.outCount++;
    consumer.send(entry, this.context.cursor.acknowledged, this.redeliveries.get(tracked.firstOffset) ?? 0);
    return true;
  }

  private readFurther(): boolean {
    const waiting = this.tracked.size - this.outCount - this.delayed.size;
    if (this.tracked.size >= MAX_TRACKED_ENTRIES || waiting >= MAX_WAITING_ENTRIES) return false;
    if (!this.router.hasAppetite()) return false;
    const offset = nextUnacknowledged(this.context, this.readOffset);
    const entry = offset === undefined ? undefined : this.pump.entryAt(offset);
    if (!entry) return false;

    const { firstOffset, endOffset, deliverAt } = entry;
    const { keyHash, chunk } = this.routingOf(entry);
    const tracked: Tracked = { firstOffset, endOffset, keyHash, chunk, holder: undefined, completed: false };
    this.readOffset = endOffset;
    this.tracked.set(firstOffset, tracked);
    if (deliverAt === undefined) this.router.enqueue(tracked);
    else this.delayed.hold(tracked, deliverAt);
    return true;
  }

  /** The C++ client asks for a chunked message by its last chunk, which is of no use without the others. */
  private withFellowChunks(named: Tracked[], consumer: Consumer): Tracked[] {
    const messages = new Set(named.flatMap(({ chunk }) => chunk?.messageUuid ?? []));
    if (messages.size === 0) return named;
    return [
      ...this.heldBy(consumer).filter(({ chunk }) => chunk && messages.has(chunk.messageUuid)),
      ...named,
    ];
  }

  private heldBy(consumer: Consumer): Tracked[] {
    return [...this.tracked.values()].filter(({ holder }) => holder === consumer);
  }

  private takeBack(tracked: Tracked): void {
    this.release(tracked);
    this.router.enqueue(tracked);
  }

  private release(tracked: Tracked): void {
    tracked.holder = undefined;
    this.outCount--;
    this.router.released(tracked);
  }
}
