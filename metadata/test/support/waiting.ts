import { type Clock, sleep } from '@varve/runtime';
import type { MetadataStore, SessionState } from '../../src/index.ts';

const POLL_MS = 5;
const PATIENCE_MS = 25_000;

/** Polls by the given clock, so that it serves real and simulated time alike. */
export async function until(
  clock: Clock,
  condition: () => boolean | Promise<boolean>,
  what: string,
): Promise<void> {
  const deadline = clock.monotonic() + PATIENCE_MS;
  while (!(await condition())) {
    if (clock.monotonic() > deadline) throw new Error(`gave up waiting for ${what}`);
    await sleep(clock, POLL_MS);
  }
}

/** A list that grows by each state that the session enters from now on. */
export function recordStates(store: MetadataStore): SessionState[] {
  const states: SessionState[] = [];
  store.watchSession((state) => states.push(state));
  return states;
}
