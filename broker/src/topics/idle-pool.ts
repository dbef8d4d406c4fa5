import type { Clock, Timer } from '@varve/runtime';

/** How long a partition stays loaded after its last client has left. */
export const IDLE_UNLOAD_MS = 60_000;
export const MAX_IDLE_PARTITIONS = 2048;

/** A broker's loaded partitions that have no client. When there are too many, the longest idle goes early. */
export class IdlePool {
  /** What unloads each, oldest first. */
  private readonly unloads = new Set<() => void>();

  constructor(private readonly clock: Clock) {}

  /** Calls `unload` when the partition's time has come, unless the result is cancelled first. */
  add(unload: () => void): Timer {
    const cancel = (): void => {
      timer.cancel();
      this.unloads.delete(unloadNow);
    };
    const unloadNow = (): void => {
      cancel();
      unload();
    };
    const timer = this.clock.after(IDLE_UNLOAD_MS, unloadNow);
    this.unloads.add(unloadNow);
    const [unloadOldest] = this.unloads;
    if (this.unloads.size > MAX_IDLE_PARTITIONS) unloadOldest?.();
    return { cancel };
  }
}
