import { sleep } from '@varve/runtime';
import type { World } from './world.ts';

/** Longer than every timeout and backoff put together. */
const PATIENCE_MS = 120_000;
const LOOK_INTERVAL_MS = 100;
const LONGEST_LOOK_INTERVAL_MS = 2000;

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

/** Waits until `findFlaw` finds none, and reports the last one that it found if that takes too long. */
export async function demandFlawless(
  world: World,
  rule: string,
  findFlaw: () => Promise<string | undefined> | string | undefined,
): Promise<void> {
  const { clock } = world.simulation;
  let flaw: string | undefined = 'a look at the cluster has not ended';
  const deadline = clock.after(PATIENCE_MS, () =>
    world.report(rule, `after ${PATIENCE_MS} ms with no faults, ${flaw}`),
  );
  // A look may read every ledger, so they grow rare.
  for (let waitMs = LOOK_INTERVAL_MS; ; waitMs = Math.min(2 * waitMs, LONGEST_LOOK_INTERVAL_MS)) {
    flaw = await findFlaw();
    if (flaw === undefined) return deadline.cancel();
    await sleep(clock, waitMs);
  }
}

export async function until(world: World, holds: () => boolean | Promise<boolean>): Promise<void> {
  while (!(await holds())) await sleep(world.simulation.clock, LOOK_INTERVAL_MS);
}
