import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 10;

/**
 * Polls in real time until `condition` gives a truthy value, and resolves to it. A condition that throws
 * counts as not met yet. `what` finishes the sentence "gave up waiting for".
 */
export async function eventually<T>(
  condition: () => T | Promise<T>,
  what: string,
  timeoutMs = 20_000,
): Promise<NonNullable<Exclude<T, false>>> {
  const deadline = performance.now() + timeoutMs;
  let lastFailure: unknown;
  do {
    try {
      const result = await condition();
      if (result) return result as NonNullable<Exclude<T, false>>;
      lastFailure = undefined;
    } catch (failure) {
      lastFailure = failure;
    }
    await sleep(POLL_MS);
  } while (performance.now() < deadline);
  throw new Error(`gave up waiting for ${what} after ${timeoutMs} ms`, { cause: lastFailure });
}
