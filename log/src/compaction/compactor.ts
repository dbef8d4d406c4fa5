import { ByteGate, inThisThread, KiB, MiB, type RunningJob, type Workers } from '@varve/runtime';
import { SIEVE_JOB, type Sieve } from './sieve.ts';

export interface CompactorTuning {
  /** For the keys of all the passes that a process has under way. One with more keys than fit takes several. */
  readonly tableBytes: number;
  readonly blockBytes: number;
}

export const DEFAULT_COMPACTOR_TUNING: CompactorTuning = { tableBytes: 60 * MiB, blockBytes: 128 * KiB };

/** A pass also has blocks on their way in and out, and perhaps an upload. */
const MAX_PASSES_AT_ONCE = 3;

/** What the partitions of a process share for compaction: a worker, and a budget of memory. */
export class Compactor {
  private readonly gate: ByteGate;

  constructor(
    private readonly workers: Workers = inThisThread,
    readonly tuning: CompactorTuning = DEFAULT_COMPACTOR_TUNING,
  ) {
    this.gate = new ByteGate(tuning.tableBytes);
  }

  /** Runs the task once there is room for a table of this size. */
  inTurn<T>(tableBytes: number, task: () => Promise<T>): Promise<T> {
    return this.gate.run(Math.max(tableBytes, Math.floor(this.tuning.tableBytes / MAX_PASSES_AT_ONCE)), task);
  }

  async withSieve<T>(task: (sieve: RunningJob<Sieve>) => Promise<T>): Promise<T> {
    const sieve = this.workers.start(SIEVE_JOB);
    try {
      return await task(sieve);
    } finally {
      // A worker that has failed holds nothing any more.
      await sieve.call('finish', undefined).catch(() => {});
      sieve.end();
    }
  }
}
