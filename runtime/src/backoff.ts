import type { Random } from './random.ts';

/** Doubling delays, with jitter so that those who failed together do not retry together. */
export class Backoff {
  private ceilingMs: number;

  constructor(
    private readonly random: Random,
    private readonly firstMs: number,
    private readonly longestMs: number,
  ) {
    this.ceilingMs = firstMs;
  }

  nextDelayMs(): number {
    const delayMs = this.ceilingMs * (0.5 + this.random.fraction() / 2);
    this.ceilingMs = Math.min(this.ceilingMs * 2, this.longestMs);
    return delayMs;
  }

  reset(): void {
    this.ceilingMs = this.firstMs;
  }
}
