import { type Clock, deferred } from '@varve/runtime';
import type { JournalRecord } from './journal/journal-record.ts';

const MAX_WAITERS = 16 * 1024;

export interface MarkWait {
  /** Resolves to the mark that ended the wait, or to -1 if something else did. */
  readonly over: Promise<number>;
  end(): void;
}

interface Waiter {
  readonly pastEntryId: number;
  finish(mark: number): void;
}

const NO_WAIT: MarkWait = { over: Promise.resolve(-1), end: () => {} };

/** The long polls of tailing readers. */
export class MarkWaiters {
  private readonly byLedger = new Map<number, Set<Waiter>>();
  private count = 0;

  constructor(private readonly clock: Clock) {}

  /** Past the bound, the wait is over at once. */
  begin(ledgerId: number, pastEntryId: number, timeoutMs: number): MarkWait {
    if (this.count >= MAX_WAITERS) return NO_WAIT;
    const waiters = this.byLedger.get(ledgerId) ?? new Set();
    const { promise, resolve } = deferred<number>();
    const timer = this.clock.after(timeoutMs, () => finish(-1));
    const finish = (mark: number): void => {
      if (!waiters.delete(waiter)) return;
      if (waiters.size === 0) this.byLedger.delete(ledgerId);
      this.count--;
      timer.cancel();
      resolve(mark);
    };
    const waiter = { pastEntryId, finish };
    this.byLedger.set(ledgerId, waiters.add(waiter));
    this.count++;
    return { over: promise, end: () => finish(-1) };
  }

  /** Takes records that are durable, so that no reader hears of a mark that a crash could take back (L7). */
  notice(records: readonly JournalRecord[]): void {
    if (this.count === 0) return;
    // Newest first, so that a reader hears the highest mark of the group.
    for (const record of records.toReversed()) {
      const waiters = this.byLedger.get(record.ledgerId);
      if (!waiters) continue;
      for (const { pastEntryId, finish } of waiters) {
        if (record.kind === 'fence') finish(-1);
        else if (record.lastConfirmed > pastEntryId) finish(record.lastConfirmed);
      }
    }
  }

  release(ledgerIds: Iterable<number> = this.byLedger.keys()): void {
    for (const ledgerId of ledgerIds)
      for (const waiter of this.byLedger.get(ledgerId) ?? []) waiter.finish(-1);
  }
}
