import type { Lifetime } from '../lifetime.ts';
import type { SimulatedDisk } from './simulated-disk.ts';

/**
 * Runs one process's disk operations. Each takes effect at one random moment and completes at a later one, so
 * operations overtake each other, and a crash can fall on either side of the effect.
 */
export class IoQueue {
  constructor(
    readonly disk: SimulatedDisk,
    readonly lifetime: Lifetime,
  ) {}

  /** Never settles if the process ends first. */
  submit<T>(effect: () => T): Promise<T> {
    return new Promise((resolve, reject) => {
      const takeEffect = () => {
        const remainingMs = this.latencyMs() + this.disk.extraLatencyMs;
        try {
          const result = effect();
          this.lifetime.after(remainingMs, () => resolve(result));
        } catch (error) {
          this.lifetime.after(remainingMs, () => reject(error));
        }
      };
      if (!this.lifetime.alive) return;
      // Taking effect at once lets even a crash in the same instant find the operation done.
      if (!this.lifetime.paused && this.lifetime.scheduler.random.chance(1 / 4)) takeEffect();
      else this.lifetime.after(this.latencyMs(), takeEffect);
    });
  }

  private latencyMs(): number {
    const { random } = this.lifetime.scheduler;
    return random.chance(1 / 100) ? random.between(1, 10) : random.between(0.01, 0.4);
  }
}
