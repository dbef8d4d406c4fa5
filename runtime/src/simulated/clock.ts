import type { Clock } from '../clock.ts';
import type { Owner, Scheduler } from './scheduler.ts';

const START_OF_TIME_MS = Date.UTC(2025, 0, 1);

export function simulatedClock(scheduler: Scheduler, owner: Owner): Clock {
  return {
    now: () => START_OF_TIME_MS + Math.floor(scheduler.nowMs),
    monotonic: () => scheduler.nowMs,
    after: (delayMs, callback) => scheduler.schedule(owner, delayMs, callback),
    defer: (callback) => void scheduler.schedule(owner, 0, callback),
  };
}
