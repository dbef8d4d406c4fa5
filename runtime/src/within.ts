import type { Clock } from './clock.ts';

/** Settles as `work` does, or resolves to nothing if that takes longer than `timeoutMs`. The work goes on. */
export function within<T>(clock: Clock, timeoutMs: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const deadline = clock.after(timeoutMs, () => resolve(undefined));
    work.finally(() => deadline.cancel()).then(resolve, reject);
  });
}
