import { type Clock, KiB } from '@varve/runtime';

// Load is counted in rough milliseconds of CPU, so that many small entries and a few large ones compare.
const BYTES_PER_MS = 256 * KiB;
const ENTRIES_PER_MS = 100;
const SMOOTHING_MS = 5000;

/** What publishing and delivering have cost lately, per second. */
export class Traffic {
  private unsettledCost = 0;
  private settledAtMs: number;

  constructor(
    private readonly clock: Clock,
    private smoothed = 0,
  ) {
    this.settledAtMs = clock.monotonic();
  }

  get load(): number {
    const elapsedMs = this.clock.monotonic() - this.settledAtMs;
    if (elapsedMs < 1) return this.smoothed;
    const latest = (1000 * this.unsettledCost) / elapsedMs;
    this.smoothed = latest + (this.smoothed - latest) * Math.exp(-elapsedMs / SMOOTHING_MS);
    this.unsettledCost = 0;
    this.settledAtMs += elapsedMs;
    return this.smoothed;
  }

  countEntry(bytes: number): void {
    this.unsettledCost += bytes / BYTES_PER_MS + 1 / ENTRIES_PER_MS;
  }
}
