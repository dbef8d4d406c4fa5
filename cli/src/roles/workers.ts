import type { Teardown, Workers } from '@varve/runtime';
import { WorkerThread } from '@varve/runtime/real';

/** The bundle has all its modules in one folder. */
const WORKER_ENTRY = new URL('./worker.js', import.meta.url);

/** It has a thread only while it has jobs. */
export function openWorker(teardown: Teardown, youngGenerationMiB?: number): Workers {
  const thread = new WorkerThread(WORKER_ENTRY, youngGenerationMiB);
  teardown.add(() => thread.close());
  return thread;
}
