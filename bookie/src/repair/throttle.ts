import { type Clock, MiB } from '@varve/runtime';
import type { Shift } from './shift.ts';

/** Paces all the copying of one bookie. Idle time earns no credit. */
export class Throttle {
  /** A tenth of a second's worth, so that a low rate is also a smooth one. */
  readonly runBytes: number;
  /** Counted by those who copy, once the copies are durable. */
  copiedBytes = 0;
  private freeAtMs = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly clock: Clock,
    private readonly shift: Shift,
    private readonly bytesPerSecond: number,
  ) {
    this.runBytes = Math.min(MiB, Math.ceil(bytesPerSecond / 10));
  }

  /** Resolves once all that passed earlier has been paid for. */
  async pass(bytes: number): Promise<void> {
    const nowMs = this.clock.monotonic();
    const turnAtMs = Math.max(nowMs, this.freeAtMs);
    this.freeAtMs = turnAtMs + (1000 * bytes) / this.bytesPerSecond;
    await this.shift.sleep(turnAtMs - nowMs);
  }
}
