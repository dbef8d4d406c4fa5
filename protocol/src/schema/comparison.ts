import { tooLarge } from '../format-errors.ts';
import { MAX_COMPARISON_STEPS } from './limits.ts';

/** What messages call the two schemas, and the path at which they start. */
export interface Roles {
  readonly reader: string;
  readonly writer: string;
  readonly path: string;
}

type Step = () => string | undefined;

/** Walks two schemas side by side, breadth first, so that long chains of types need no stack. */
export class Comparison {
  private readonly steps: Step[] = [];
  private readonly met = new Map<object, Set<object>>();
  private spent = 0;

  /** The step returns the obstacle that it finds, and may add further steps. */
  add(step: Step): void {
    this.spend(1);
    this.steps.push(step);
  }

  spend(steps: number): void {
    this.spent += steps;
    if (this.spent > MAX_COMPARISON_STEPS) {
      throw tooLarge(`comparing it takes more than ${MAX_COMPARISON_STEPS} steps`);
    }
  }

  /** True once for each pair, which is what ends the walk of a recursive type. */
  isFirstMeeting(reader: object, writer: object): boolean {
    const writers = this.met.get(reader) ?? new Set();
    if (writers.has(writer)) return false;
    this.met.set(reader, writers.add(writer));
    return true;
  }

  firstObstacle(): string | undefined {
    for (const step of this.steps) {
      const obstacle = step();
      if (obstacle !== undefined) return obstacle;
    }
    return undefined;
  }
}
