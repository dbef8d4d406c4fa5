import type { Clock } from '@varve/runtime';

/** An absence is looked at this many times before it is overdue. */
const LOOKS_PER_GRACE = 20;

/**
 * Times how long bookies have been unlisted. Only time during which this process was watching counts: an
 * outage of the metadata store, or a pause of its own, says nothing about the others.
 */
export class Absences {
  readonly lookEveryMs: number;
  private watchedMs = new Map<string, number>();
  private lookedAtMs: number | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly graceMs: number,
  ) {
    this.lookEveryMs = graceMs / LOOKS_PER_GRACE;
  }

  /** The time since the last look is not to count. */
  interrupt(): void {
    this.lookedAtMs = undefined;
  }

  /** Takes in who is away now, and returns those whose grace is over. */
  look(away: readonly string[]): Set<string> {
    const nowMs = this.clock.monotonic();
    const stepMs = Math.min(nowMs - (this.lookedAtMs ?? nowMs), 2 * this.lookEveryMs);
    this.lookedAtMs = nowMs;
    const watched = (name: string): number => (this.watchedMs.get(name) ?? -stepMs) + stepMs;
    this.watchedMs = new Map(away.map((name) => [name, watched(name)]));
    return new Set(away.filter((name) => (this.watchedMs.get(name) ?? 0) >= this.graceMs));
  }
}
