import { deferred } from '@varve/runtime';
import { Simulation } from '@varve/runtime/simulated';
import { expect } from 'vitest';
import type { BookieTuning } from '../../src/node/index.ts';
import { Rig } from './rig.ts';
import { crashingDisk } from './watched-disk.ts';

export interface CrashStory {
  readonly tuning?: Partial<BookieTuning>;
  prepare(rig: Rig): Promise<void>;
  /** The part to interrupt. */
  act(rig: Rig): Promise<unknown>;
  /** Runs with the bookie dead. */
  check(rig: Rig): Promise<void>;
}

/** A test body that kills the bookie, and cuts its power, before each change that `act` makes to the disks. */
export function atEveryCrashPoint(story: CrashStory): () => Promise<void> {
  return async () => {
    for (const ending of ['kill', 'power cut'] as const) {
      let step = 0;
      while (await crashAt(step, ending, story)) step++;
      expect(step).toBeGreaterThan(3);
    }
  };
}

/** Resolves to false if the act was over before that step. */
function crashAt(step: number, ending: 'kill' | 'power cut', story: CrashStory): Promise<boolean> {
  const simulation = new Simulation(step + 1);
  return simulation.run(async () => {
    const rig = new Rig(simulation, story.tuning ?? {});
    const crashed = deferred<boolean>();
    const crash = (): void => (ending === 'kill' ? rig.process.kill() : rig.machine.powerOff());
    let changesLeft = Number.POSITIVE_INFINITY;
    rig.wrapDisk = crashingDisk(
      () => changesLeft-- === 0,
      () => {
        crash();
        crashed.resolve(true);
      },
    );
    await story.prepare(rig);
    changesLeft = step;
    const interrupted = await Promise.race([crashed.promise, story.act(rig).then(() => false)]);
    changesLeft = Number.POSITIVE_INFINITY;
    if (!interrupted) crash();
    await story.check(rig);
    return interrupted;
  });
}
