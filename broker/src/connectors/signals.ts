import { type Clock, deferred, within } from '@varve/runtime';

/** Runs it at once if the signal has fired already. */
export function onAbort(signal: AbortSignal, work: () => void): void {
  if (signal.aborted) work();
  else signal.addEventListener('abort', work, { once: true });
}

/** It ends early if the signal fires. */
export async function pause(clock: Clock, durationMs: number, signal: AbortSignal): Promise<void> {
  const { promise, resolve } = deferred();
  const end = (): void => resolve();
  onAbort(signal, end);
  await within(clock, durationMs, promise);
  signal.removeEventListener('abort', end);
}
