import { type Runtime, toError } from '@varve/runtime';
import { BookieError } from '../bookie-service.ts';

/**
 * Every write to the disks passes through here. The first failure halts the process, and nothing is written
 * after it, since a retry can succeed with the data gone (D1).
 */
export class Fuse {
  private failure: BookieError | undefined;

  constructor(private readonly runtime: Pick<Runtime, 'halt'>) {}

  get blown(): boolean {
    return this.failure !== undefined;
  }

  /** Rejects with `UNAVAILABLE`, and only once the fuse has blown. */
  async guard<T>(write: () => Promise<T>): Promise<T> {
    if (this.failure) throw this.failure;
    try {
      return await write();
    } catch (cause) {
      if (!this.failure) {
        this.failure = new BookieError('UNAVAILABLE', 'the bookie halted after a disk failure', { cause });
        this.runtime.halt(toError(cause));
      }
      throw this.failure;
    }
  }
}
