const QUIET_MS = 10_000;
const MOST_REMEMBERED = 1000;

/** Lets the same line through once in a while, since an outage fails every retry of every client alike. */
export class Repeats {
  /** In the order in which they were last let through. */
  private readonly lines = new Map<string, { readonly passedAtMs: number; withheld: number }>();

  /** Undefined if the line is to be withheld, and otherwise how often it has been since it last passed. */
  pass(line: string, nowMs: number): number | undefined {
    const last = this.lines.get(line);
    if (last && nowMs - last.passedAtMs < QUIET_MS) {
      last.withheld++;
      return undefined;
    }
    this.lines.delete(line);
    this.lines.set(line, { passedAtMs: nowMs, withheld: 0 });
    const [oldest = line] = this.lines.keys();
    if (this.lines.size > MOST_REMEMBERED) this.lines.delete(oldest);
    return last?.withheld ?? 0;
  }
}
