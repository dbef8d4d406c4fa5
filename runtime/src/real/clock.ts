import type { Clock, Timer } from '../clock.ts';

/** Node runs a timer with a longer delay than this at once. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

function after(delayMs: number, callback: () => void): Timer {
  let timeout: NodeJS.Timeout;
  const wait = (remainingMs: number) => {
    timeout =
      remainingMs > LONGEST_TIMEOUT_MS
        ? setTimeout(wait, LONGEST_TIMEOUT_MS, remainingMs - LONGEST_TIMEOUT_MS)
        : setTimeout(callback, Math.max(0, Math.ceil(remainingMs)));
  };
  wait(delayMs);
  return { cancel: () => clearTimeout(timeout) };
}

export const realClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  after,
  defer: (callback) => void setImmediate(callback),
};
