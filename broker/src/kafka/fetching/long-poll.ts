import type { RequestOf } from '@varve/protocol/kafka';
import { type Clock, deferred, KiB, MiB, within } from '@varve/runtime';
import type { Call } from '../call.ts';
import type { Holdings } from '../holdings.ts';
import type { Gathering, PartitionFetch } from './partition-fetch.ts';

/** Whatever the client allows. Its first batch can be larger. */
const MAX_RESPONSE_BYTES = 8 * MiB;
/** The same, while other responses take much memory. */
const TIGHT_RESPONSE_BYTES = 256 * KiB;
export const MAX_WAIT_MS = 60_000;
const READS_AT_ONCE = 16;
/** After this long the event loop gets a turn, since converting a small entry can take much work. */
const TURN_MS = 50;
const READ_COMMITTED = 1;
/** A response that has something waits this long for reads from the bookies. They go on, and serve the next. */
const READ_GRACE_MS = 100;
/** One that has nothing waits this long, which is short of every client's timeout. */
const READ_PATIENCE_MS = 5000;

/** Gathers one fetch's response until it has enough, or its time is up. */
export class LongPoll implements Gathering {
  private readonly clock: Clock;
  private readonly beganAtMs: number;
  private bytes = 0;
  private reads = 0;
  private isUrgent = false;
  private enoughSinceMs: number | undefined;
  private nextLookMs = Number.POSITIVE_INFINITY;
  private news = deferred();

  constructor(
    private readonly request: RequestOf<'fetch'>,
    readonly call: Call,
    private readonly holdings: Holdings,
  ) {
    this.clock = call.runtime.clock;
    this.beganAtMs = this.clock.monotonic();
  }

  get readsCommitted(): boolean {
    return this.request.isolationLevel === READ_COMMITTED;
  }

  get gatheredBytes(): number {
    return this.bytes;
  }

  get mayRead(): boolean {
    return this.reads < READS_AT_ONCE && !this.isFull;
  }

  fits(bytes: number, roomInPartition: number): boolean {
    if (this.bytes === 0) return true;
    const isFull = this.bytes + bytes > this.maxBytes;
    // To wait for more would be to wait for nothing.
    if (isFull || bytes > roomInPartition) this.hurry();
    return !isFull && bytes <= roomInPartition;
  }

  took(bytes: number): void {
    this.bytes += bytes;
    this.holdings.addGathered(bytes);
  }

  waitFor(work: Promise<void>): void {
    this.reads++;
    void work.then(() => {
      this.reads--;
      this.wake();
    });
  }

  lookAgainIn(delayMs: number): void {
    this.nextLookMs = Math.min(this.nextLookMs, this.clock.monotonic() + delayMs);
  }

  hurry(): void {
    this.isUrgent = true;
  }

  wake(): void {
    this.news.resolve();
  }

  async gather(partitions: readonly PartitionFetch[]): Promise<void> {
    try {
      await this.fillUntilDue(partitions);
    } finally {
      this.holdings.addGathered(-this.bytes);
    }
  }

  private get maxBytes(): number {
    return Math.min(this.request.maxBytes, this.holdings.isTight ? TIGHT_RESPONSE_BYTES : MAX_RESPONSE_BYTES);
  }

  private get isFull(): boolean {
    return this.bytes > 0 && this.bytes >= this.maxBytes;
  }

  private async fillUntilDue(partitions: readonly PartitionFetch[]): Promise<void> {
    for (;;) {
      this.news = deferred();
      this.nextLookMs = Number.POSITIVE_INFINITY;
      this.fillForOneTurn(partitions);
      const nowMs = this.clock.monotonic();
      const dueAtMs = this.dueAtMs(nowMs);
      if (dueAtMs <= nowMs) return;
      await within(this.clock, Math.min(dueAtMs, this.nextLookMs) - nowMs, this.news.promise);
    }
  }

  /** While the response is empty, whatever is converted goes into it, so no work is wasted and none is put off. */
  private fillForOneTurn(partitions: readonly PartitionFetch[]): void {
    const endMs = this.clock.monotonic() + TURN_MS;
    for (const partition of partitions) {
      partition.fill(endMs);
      if (this.bytes === 0 || this.clock.monotonic() < endMs) continue;
      this.lookAgainIn(1);
      return;
    }
  }

  private dueAtMs(nowMs: number): number {
    const { minBytes, maxWaitMs } = this.request;
    const expiryMs = this.beganAtMs + Math.min(maxWaitMs, MAX_WAIT_MS);
    if (this.isUrgent || this.isFull || this.bytes >= minBytes || nowMs >= expiryMs)
      this.enoughSinceMs ??= nowMs;
    if (this.enoughSinceMs === undefined) return expiryMs;
    if (this.reads === 0) return nowMs;
    const isEmpty = this.bytes === 0 && !this.isUrgent;
    return this.enoughSinceMs + (isEmpty ? READ_PATIENCE_MS : READ_GRACE_MS);
  }
}
