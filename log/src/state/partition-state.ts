import { KiB } from '@varve/runtime';
import { LogError } from '../log-error.ts';
import type { Head } from '../segments/index-records.ts';
import type { SegmentIndex } from '../segments/segment-index.ts';
import type { StateLog } from './state-log.ts';
import type { StateChange } from './state-table.ts';

/** Values past this much, together, stay in the state log when the partition is unloaded. */
const MAX_FOLDED_BYTES = 16 * KiB;
const NO_BYTES = Buffer.alloc(0);

/** A name and all of its value, or nothing if it no longer needs one. */
export type WholeValue = readonly [name: string, bytes: Buffer | undefined];

/**
 * One partition's named values. Each is in the bundle's state log, or folded into the partition's record, and
 * the state log's copy is the newer. So the first write after a load must be a `put`.
 */
export class PartitionState {
  private stopped = false;

  constructor(
    private readonly state: StateLog,
    private readonly scope: string,
    private readonly index: SegmentIndex,
  ) {}

  /** Each value as a base and its patches. */
  read(): Map<string, readonly Buffer[]> {
    return storedValuesOf(this.index.head, this.state, this.scope);
  }

  async write(kind: 'put' | 'patch', name: string, bytes: Buffer): Promise<void> {
    this.checkRunning();
    await this.state.write({ kind, scope: this.scope, name, bytes });
  }

  async erase(names: readonly string[]): Promise<void> {
    // The folded copies go first: left alone, they would pass for the latest state.
    await this.index.fold((folded) => folded.filter(([name]) => !names.includes(name)));
    this.checkRunning();
    await this.state.write(...names.map((name) => this.removalOf(name)));
  }

  /** Copies small values to the partition's record, and returns the changes that drop them from the state log. */
  async fold(values: Iterable<WholeValue>): Promise<StateChange[]> {
    const folded: [string, string][] = [];
    const removals: StateChange[] = [];
    let foldedBytes = 0;
    for (const [name, bytes] of values) {
      const isLogged = this.state.table.valuesIn(this.scope).has(name);
      if (bytes && foldedBytes + name.length + bytes.length > MAX_FOLDED_BYTES) {
        // If it was folded last time and has not changed, the record has its only copy.
        if (!isLogged) await this.write('put', name, bytes);
        continue;
      }
      if (isLogged) removals.push(this.removalOf(name));
      if (!bytes) continue;
      foldedBytes += name.length + bytes.length;
      folded.push([name, bytes.toString('base64')]);
    }
    this.checkRunning();
    await this.index.fold(() => folded);
    return removals;
  }

  stop(): void {
    this.stopped = true;
  }

  checkRunning(): void {
    if (this.stopped) throw new LogError('STOPPED', 'the partition has been unloaded');
  }

  private removalOf(name: string): StateChange {
    return { kind: 'delete', scope: this.scope, name, bytes: NO_BYTES };
  }
}

/** What `PartitionState.read` gives, for a partition that need not be loaded. */
export function storedValuesOf(
  { folded }: Head,
  state: StateLog,
  scope: string,
): Map<string, readonly Buffer[]> {
  const stored = new Map<string, readonly Buffer[]>();
  for (const [name, base64] of folded) stored.set(name, [Buffer.from(base64, 'base64')]);
  for (const [name, parts] of state.table.valuesIn(scope)) stored.set(name, parts);
  return stored;
}
