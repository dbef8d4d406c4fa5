import type { Quorums } from '@varve/bookie';
import { sleep } from '@varve/runtime';
import type { Simulation } from '@varve/runtime/simulated';
import type { Report } from './checker/violation.ts';
import type { Coverage } from './coverage.ts';
import type { Dice } from './dice.ts';

/** What every part of one seed's run shares. */
export interface World {
  readonly simulation: Simulation;
  readonly dice: Dice;
  readonly coverage: Coverage;
  readonly quorums: Quorums;
  /** Ends the run. */
  readonly report: Report;
}

/** Longer than every timeout and backoff put together. */
const PATIENCE_MS = 120_000;
const LOOK_INTERVAL_MS = 100;

/** Reports a stall if the work is not done in good time. It is for use once the faults are healed. */
export async function demand<T>(world: World, goal: string, work: Promise<T>): Promise<T> {
  const deadline = world.simulation.clock.after(PATIENCE_MS, () =>
    world.report('progress', `waited ${PATIENCE_MS} ms with no faults for ${goal}`),
  );
  try {
    return await work;
  } finally {
    deadline.cancel();
  }
}

export async function until(world: World, holds: () => boolean | Promise<boolean>): Promise<void> {
  while (!(await holds())) await sleep(world.simulation.clock, LOOK_INTERVAL_MS);
}
