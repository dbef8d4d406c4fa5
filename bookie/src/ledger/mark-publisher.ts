import { Backoff, hasCode, type Timer } from '@varve/runtime';
import type { BookieId } from '../registry/bookie-records.ts';
import type { LedgerContext } from './ledger-context.ts';

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 5000;

/** Tells one bookie the last confirmed entry until it has heard (L7), so that a slow one delays no other. */
export class MarkPublisher {
  private readonly backoff: Backoff;
  private retry: Timer | undefined;
  private lastConfirmed = -1;
  private isBusy = false;
  private stopped = false;

  constructor(
    private readonly context: LedgerContext,
    private readonly ledgerId: number,
    private readonly bookie: BookieId,
  ) {
    this.backoff = new Backoff(context.runtime.random, FIRST_RETRY_MS, LONGEST_RETRY_MS);
  }

  publish(entryId: number): void {
    if (entryId <= this.lastConfirmed) return;
    this.lastConfirmed = entryId;
    if (!this.isBusy) void this.send();
  }

  stop(): void {
    this.stopped = true;
    this.retry?.cancel();
  }

  private async send(): Promise<void> {
    if (this.stopped) return;
    const { ledgerId, lastConfirmed } = this;
    const { name, incarnation } = this.bookie;
    this.isBusy = true;
    try {
      await this.context.bookies.service(name).publishConfirmed({ incarnation, ledgerId, lastConfirmed });
    } catch (error) {
      if (this.stopped || !hasCode(error, 'UNAVAILABLE')) return;
      this.retry = this.context.runtime.clock.after(this.backoff.nextDelayMs(), () => void this.send());
      return;
    }
    this.backoff.reset();
    this.isBusy = false;
    if (this.lastConfirmed > lastConfirmed) void this.send();
  }
}
