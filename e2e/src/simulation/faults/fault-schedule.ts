import { sleep } from '@varve/runtime';
import type { World } from '../world.ts';

export type Fault = () => void;

/** Decides when faults strike, and when each ends. */
export class FaultSchedule {
  active = true;
  /** How to end each fault that is still in force. */
  private readonly cures = new Set<() => void>();

  constructor(private readonly world: World) {}

  /** Ends by curing every fault. */
  async run(repertoire: readonly Fault[], durationMs: number, meanGapMs: number): Promise<void> {
    const { dice, simulation } = this.world;
    // Each seed has its own mix, since some bugs show only when another kind of fault is absent.
    const faults = repertoire.flatMap((fault) => Array<Fault>(dice.pick([0, 1, 1, 3])).fill(fault));
    for (let leftMs = durationMs; leftMs > 0; ) {
      const gapMs = dice.between(0, 2 * meanGapMs);
      await sleep(simulation.clock, gapMs);
      leftMs -= gapMs;
      if (faults.length > 0) dice.pick(faults)();
    }
    this.active = false;
    for (const cure of this.cures) cure();
    this.cures.clear();
  }

  cureLater(cure: () => void, delayMs = this.world.dice.spread(10, 5000)): void {
    this.cures.add(cure);
    this.world.simulation.clock.after(delayMs, () => {
      if (this.cures.delete(cure)) cure();
    });
  }
}
