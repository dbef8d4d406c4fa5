import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { KiB } from '@varve/runtime';

const INTERVAL_MS = 250;
const PAGE = Buffer.alloc(4 * KiB, 1);

/** The longest that a small synced write takes until `signal`, which tells a stalled disk from a stalled server. */
export async function longestSyncMs(directory: string, signal: AbortSignal): Promise<number> {
  const file = await open(join(directory, 'disk-probe'), 'w');
  let longestMs = 0;
  try {
    do {
      const startMs = performance.now();
      await file.write(PAGE, 0, PAGE.length, 0);
      await file.datasync();
      longestMs = Math.max(longestMs, performance.now() - startMs);
      await sleep(INTERVAL_MS);
    } while (!signal.aborted);
    return longestMs;
  } finally {
    await file.close();
  }
}
