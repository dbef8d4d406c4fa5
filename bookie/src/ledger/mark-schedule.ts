import type { Clock, Timer } from '@varve/runtime';

const QUIET_MS = 5;
/** A mark costs each bookie a journal write, which a writer of one entry at a time must not pay for each. */
const SHORTEST_INTERVAL_MS = 100;

/**
 * Each entry tells a bookie what was confirmed before it, so the last confirmations of a burst have nothing
 * to travel on. This decides when to send them by themselves (L7).
 */
export class MarkSchedule {
  private timer: Timer | undefined;
  private publishedAtMs = Number.NEGATIVE_INFINITY;
  /** Since when every entry has been confirmed, if every entry is. */
  private quietSinceMs: number | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly publish: () => void,
  ) {}

  busy(): void {
    this.quietSinceMs = undefined;
  }

  quiet(): void {
    this.quietSinceMs = this.clock.monotonic();
    if (!this.timer) this.publishWhenDue();
  }

  stop(): void {
    this.timer?.cancel();
  }

  private publishWhenDue(): void {
    this.timer = undefined;
    if (this.quietSinceMs === undefined) return;
    const nowMs = this.clock.monotonic();
    const leftMs = Math.max(this.quietSinceMs + QUIET_MS, this.publishedAtMs + SHORTEST_INTERVAL_MS) - nowMs;
    if (leftMs >= 1) {
      this.timer = this.clock.after(leftMs, () => this.publishWhenDue());
      return;
    }
    this.publishedAtMs = nowMs;
    this.publish();
  }
}
