import type { Clock } from '../clock.ts';
import { invariant } from '../errors.ts';
import type { Owner, Scheduler } from './scheduler.ts';

const START_OF_TIME_MS = Date.UTC(2025, 0, 1);

/** How one machine's clock is wrong. It outlives processes and power cuts. */
export class ClockSkew {
  /** Added to `now` alone. A scenario may change it at any moment, in either direction. */
  offsetMs = 0;
  private currentRate = 1;
  private since = { trueMs: 0, localMs: 0 };

  constructor(private readonly scheduler: Scheduler) {}

  /** The machine's milliseconds for each true one. It drives `now`, `monotonic`, and timers set from now on. */
  get rate(): number {
    return this.currentRate;
  }

  set rate(rate: number) {
    invariant(rate > 0 && Number.isFinite(rate), 'a clock runs forwards');
    this.since = { trueMs: this.scheduler.nowMs, localMs: this.elapsedMs };
    this.currentRate = rate;
  }

  get elapsedMs(): number {
    return this.since.localMs + (this.scheduler.nowMs - this.since.trueMs) * this.currentRate;
  }
}

export function simulatedClock(scheduler: Scheduler, owner: Owner, skew = new ClockSkew(scheduler)): Clock {
  return {
    now: () => START_OF_TIME_MS + Math.floor(skew.elapsedMs + skew.offsetMs),
    monotonic: () => skew.elapsedMs,
    after: (delayMs, callback) => scheduler.schedule(owner, delayMs / skew.rate, callback),
    defer: (callback) => void scheduler.schedule(owner, 0, callback),
  };
}
