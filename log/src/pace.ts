import { type Clock, sleep } from '@varve/runtime';

/** Resolves when so many more bytes may be moved. */
export type Pace = (bytes: number) => Promise<void>;

export interface Schedule {
  /** By the monotonic clock. */
  readonly startMs: number;
  readonly bytesPerMs: number;
  /** Whatever is left by then goes at full speed. */
  readonly longestMs: number;
}

/** Spreads bulk work evenly. Work that has fallen behind its schedule goes at full speed. */
export function spread(clock: Clock, { startMs, bytesPerMs, longestMs }: Schedule): Pace {
  let movedBytes = 0;
  return async (bytes) => {
    const waitMs = startMs + Math.min(movedBytes / bytesPerMs, longestMs) - clock.monotonic();
    movedBytes += bytes;
    if (waitMs >= 1) await sleep(clock, waitMs);
  };
}
