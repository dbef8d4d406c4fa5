import { Compactor, DEFAULT_COMPACTOR_TUNING } from '@varve/log';
import type { Teardown } from '@varve/runtime';
import { cacheShare } from '../memory-plan.ts';
import { openWorker } from './workers.ts';

/** It starts no thread until a partition needs compacting. */
export function openCompactor(memoryBytes: number | undefined, teardown: Teardown): Compactor {
  const tableBytes = Math.floor(DEFAULT_COMPACTOR_TUNING.tableBytes * cacheShare(memoryBytes));
  return new Compactor(openWorker(teardown), { ...DEFAULT_COMPACTOR_TUNING, tableBytes });
}
