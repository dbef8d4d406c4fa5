import { invariant } from '@varve/runtime';
import { SeededRandom } from '@varve/runtime/simulated';

/** Seeded choices, for workloads and their faults. */
export class Dice extends SeededRandom {
  pick<T>(items: readonly T[]): T {
    const item = items[this.below(items.length)];
    invariant(item !== undefined, 'there is something to pick');
    return item;
  }

  /** Both bounds are included. */
  whole(least: number, most: number): number {
    return least + this.below(most - least + 1);
  }

  /** Each order of magnitude is as likely as the next, so both the brief and the long are common. */
  spread(least: number, most: number): number {
    return least * (most / least) ** this.fraction();
  }
}
