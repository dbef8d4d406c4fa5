import { Backoff, hasCode, type Timer } from '@varve/runtime';
import type { BookieId } from '../registry/bookie-records.ts';
import type { LedgerContext } from './ledger-context.ts';

const QUIET_MS = 100;
const LONGEST_RETRY_MS = 5000;

/**
 * Each entry tells a bookie what was confirmed before it, so the last confirmations of a burst have nothing
 * to travel on. This sends them by themselves (L7), to one bookie, so that a slow one delays no other.
 */
export class MarkPublisher {
  private readonly backoff: Backoff;
  /** Set from when a mark is due until its request has been answered. */
  private timer: Timer | undefined;
  private lastConfirmed = -1;
  private stopped = false;

  constructor(
    private readonly context: LedgerContext,
    private readonly ledgerId: number,
    private readonly bookie: BookieId,
  ) {
    this.backoff = new Backoff(context.runtime.random, QUIET_MS, LONGEST_RETRY_MS);
  }

  confirmed(entryId: number): void {
    this.lastConfirmed = entryId;
    if (!this.timer) this.publishAfter(QUIET_MS);
  }

  stop(): void {
    this.stopped = true;
    this.timer?.cancel();
  }

  private publishAfter(delayMs: number): void {
    if (!this.stopped) this.timer = this.context.runtime.clock.after(delayMs, () => void this.publish());
  }

  private async publish(): Promise<void> {
    const { ledgerId, lastConfirmed } = this;
    const { name, incarnation } = this.bookie;
    try {
      await this.context.bookies.service(name).publishConfirmed({ incarnation, ledgerId, lastConfirmed });
    } catch (error) {
      if (hasCode(error, 'UNAVAILABLE')) this.publishAfter(this.backoff.nextDelayMs());
      return;
    }
    this.backoff.reset();
    this.timer = undefined;
    if (this.lastConfirmed > lastConfirmed) this.publishAfter(QUIET_MS);
  }
}
