import { type Clock, invariant, KiB } from '@varve/runtime';
import { LogError } from '../log-error.ts';
import type { PartitionLog } from '../partition-log.ts';
import type { StateLog } from '../state/state-log.ts';
import type { StateChange } from '../state/state-table.ts';
import type { Cursor } from './cursor.ts';
import { DurableCursor } from './durable-cursor.ts';
import { OffsetSet } from './offset-set.ts';
import { addEncodedOffsets, encodeOffsets } from './offset-set-format.ts';

const PREFIX = 'cursor/';
/** Cursors past this much, together, stay in the state log when the partition is unloaded. */
const MAX_FOLDED_BYTES = 16 * KiB;
const NO_BYTES = Buffer.alloc(0);

/** A partition's durable cursors, by name. */
export interface Cursors {
  readonly size: number;
  get(name: string): Cursor | undefined;
  /** It holds data back at once, and exists for good when its `flush` has resolved. */
  create(name: string, startOffset: number): Cursor;
  delete(name: string): Promise<void>;
}

/** Each cursor is in the state log, or folded into the partition's record. The state log's copy is the newer. */
export class StoredCursors implements Cursors {
  private readonly cursors = new Map<string, DurableCursor>();
  private readonly deletions = new Map<string, Promise<void>>();
  private stopped = false;

  constructor(
    private readonly clock: Clock,
    private readonly state: StateLog,
    private readonly scope: string,
    private readonly log: PartitionLog,
    private readonly moved: () => void,
  ) {
    const stored = new Map<string, readonly Buffer[]>();
    for (const [key, base64] of log.index.head.folded) stored.set(key, [Buffer.from(base64, 'base64')]);
    for (const [key, parts] of state.table.valuesIn(scope)) stored.set(key, parts);
    for (const [key, parts] of stored) {
      if (!key.startsWith(PREFIX)) continue;
      const acknowledged = new OffsetSet();
      for (const part of parts) addEncodedOffsets(acknowledged, part, log.endOffset);
      this.hold(key.slice(PREFIX.length), acknowledged);
    }
  }

  get size(): number {
    return this.cursors.size;
  }

  get heldOffset(): number {
    let lowest = Number.POSITIVE_INFINITY;
    for (const cursor of this.cursors.values()) lowest = Math.min(lowest, cursor.heldOffset);
    return lowest;
  }

  get(name: string): Cursor | undefined {
    return this.cursors.get(name);
  }

  create(name: string, startOffset: number): Cursor {
    this.checkRunning();
    invariant(!this.cursors.has(name), 'a cursor is created only once');
    const offset = Math.max(startOffset, this.log.startOffset);
    const cursor = this.hold(name, new OffsetSet(offset));
    cursor.seek(offset);
    return cursor;
  }

  /** The cursor keeps its name, and holds its data, until this resolves (C4). */
  async delete(name: string): Promise<void> {
    this.checkRunning();
    const cursor = this.cursors.get(name);
    if (!cursor) return;
    cursor.retire();
    // Callers share one deletion: a second would end later, and could remove a new cursor of the same name.
    const deletion = this.deletions.get(name) ?? this.erase(name);
    this.deletions.set(name, deletion);
    await deletion;
  }

  async flush(): Promise<void> {
    await Promise.all([...this.cursors.values()].map((cursor) => cursor.flush()));
  }

  /** Copies small cursors to the partition's record, and returns the changes that drop them from the state log. */
  async fold(): Promise<StateChange[]> {
    const folded: [string, string][] = [];
    let foldedBytes = 0;
    for (const [name, cursor] of this.cursors) {
      const key = PREFIX + name;
      const bytes = encodeOffsets(cursor.acknowledged);
      if (foldedBytes + key.length + bytes.length <= MAX_FOLDED_BYTES) {
        foldedBytes += key.length + bytes.length;
        folded.push([key, bytes.toString('base64')]);
      } else if (!this.state.table.valuesIn(this.scope).has(key)) {
        // It was folded last time and has not changed, so the record has its only copy.
        await this.state.write({ kind: 'put', scope: this.scope, name: key, bytes });
        this.checkRunning();
      }
    }
    await this.log.index.fold(() => folded);
    return folded.map(([key]) => this.removalOf(key));
  }

  stop(): void {
    this.stopped = true;
    for (const cursor of this.cursors.values()) cursor.retire();
  }

  private async erase(name: string): Promise<void> {
    try {
      // The folded copy goes first: left alone, it would pass for the cursor's latest state.
      await this.log.index.fold((folded) => folded.filter(([key]) => key !== PREFIX + name));
      this.checkRunning();
      await this.state.write(this.removalOf(PREFIX + name));
    } finally {
      this.deletions.delete(name);
    }
    this.cursors.delete(name);
    this.moved();
  }

  private hold(name: string, acknowledged: OffsetSet): DurableCursor {
    const { clock, moved, scope } = this;
    const store = (kind: 'put' | 'patch', bytes: Buffer): Promise<void> =>
      this.state.write({ kind, scope, name: PREFIX + name, bytes });
    const cursor = new DurableCursor(
      { clock, moved, store, endOffset: () => this.log.endOffset },
      acknowledged,
    );
    this.cursors.set(name, cursor);
    return cursor;
  }

  private removalOf(key: string): StateChange {
    return { kind: 'delete', scope: this.scope, name: key, bytes: NO_BYTES };
  }

  private checkRunning(): void {
    if (this.stopped) throw new LogError('STOPPED', 'the partition has been unloaded');
  }
}
