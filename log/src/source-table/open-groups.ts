import { type Clock, MiB, type Timer } from '@varve/runtime';
import type { SourceWorker } from './job.ts';

const MAX_GROUPS = 32;
const MAX_BYTES = 192 * MiB;
const IDLE_MS = 15_000;

/** A row group in a worker, which can only be read onwards. */
export interface OpenGroup {
  /** Tells its segment from any other, since two topics may read one file with different columns. */
  readonly key: string;
  readonly worker: SourceWorker;
  readonly bytes: number;
  readonly endRow: number;
  nextRow: number;
}

/** Keeps row groups between one window and the next, so that reading one in order fetches and decodes it once. */
export class OpenGroups {
  /** Oldest first. */
  private readonly resting = new Map<OpenGroup, Timer>();

  constructor(private readonly clock: Clock) {}

  /** The one that is nearest to the row and not past it. It is the caller's to put back, or to end. */
  take(key: string, row: number): OpenGroup | undefined {
    const leadsThere = (group: OpenGroup): boolean =>
      group.key === key && group.nextRow <= row && row < group.endRow;
    const [nearest] = [...this.resting.keys()].filter(leadsThere).sort((a, b) => b.nextRow - a.nextRow);
    if (nearest) this.remove(nearest);
    return nearest;
  }

  putBack(group: OpenGroup): void {
    this.resting.set(
      group,
      this.clock.after(IDLE_MS, () => this.close(group)),
    );
    let bytes = [...this.resting.keys()].reduce((sum, each) => sum + each.bytes, 0);
    for (const oldest of this.resting.keys()) {
      if (oldest === group || (bytes <= MAX_BYTES && this.resting.size <= MAX_GROUPS)) return;
      bytes -= oldest.bytes;
      this.close(oldest);
    }
  }

  private close(group: OpenGroup): void {
    this.remove(group);
    group.worker.end();
  }

  private remove(group: OpenGroup): void {
    this.resting.get(group)?.cancel();
    this.resting.delete(group);
  }
}
