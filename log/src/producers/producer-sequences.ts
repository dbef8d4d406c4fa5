import type { Int64 } from '@varve/protocol/pulsar';
import { z } from 'zod';
import type { LogEntry, NewEntry } from '../entry.ts';
import type { Log } from '../log.ts';
import type { PartitionState, WholeValue } from '../state/partition-state.ts';
import { ChunkProgress } from './chunk-progress.ts';
import { stampOf } from './sequence-stamp.ts';
import { Snapshots } from './snapshots.ts';
import {
  isRepeat,
  MAX_REMEMBERED_PRODUCERS,
  NO_SEQUENCES,
  type SequencesContent,
  StoredSequences,
  storedSequencesSchema,
} from './stored-sequences.ts';

const snapshotSchema = storedSequencesSchema.extend({ offset: z.int().nonnegative() });

/** What producers' users see of deduplication. */
export interface Sequences {
  /** The number of the producer's last confirmed message, if deduplication is on and remembers it. */
  lastStored(producer: string): Int64 | undefined;
  /**
   * False for an entry that repeats an earlier one, which may itself not be confirmed yet (C3). Otherwise the
   * caller must append it.
   */
  admit(entry: NewEntry): boolean;
}

/** Each producer's last sequence number. The entries are the truth, and the state log only holds snapshots. */
export class ProducerSequences implements Sequences {
  private readonly stored = new StoredSequences();
  /** Admitted and not confirmed yet. */
  private readonly pending = new Map<string, Int64>();
  /** Those that are stored, and those that are not confirmed yet. */
  private readonly admittedChunks = new ChunkProgress(MAX_REMEMBERED_PRODUCERS);
  /** They are kept while deduplication is on. */
  private readonly snapshots: Snapshots<SequencesContent>;

  constructor(
    private readonly log: Log,
    state: PartitionState,
  ) {
    const content = (): SequencesContent => this.content();
    this.snapshots = new Snapshots(log, state, { name: 'sequences', schema: snapshotSchema, content });
  }

  /** To be awaited before anything is appended. */
  async recover(enabled: boolean): Promise<void> {
    if (!enabled && this.snapshots.isStored) await this.snapshots.discard();
    const snapshot = enabled && this.snapshots.resume();
    if (!snapshot) return this.setEnabled(enabled);
    this.stored.reset(snapshot);
    for await (const entry of this.log.scan(snapshot.offset)) {
      this.apply(entry);
      this.snapshots.replayed(entry);
    }
    this.admittedChunks.reset(this.stored.chunks.toStored());
  }

  /** Turned on, it knows only of what is written from then on. */
  async setEnabled(enabled: boolean): Promise<void> {
    if (enabled === this.enabled) return;
    await this.adopt(NO_SEQUENCES, enabled);
  }

  /** Starts afresh from what is known as of the end of the log. Resolves when that is durable. */
  async adopt(content: SequencesContent, enabled: boolean): Promise<void> {
    this.stored.reset(enabled ? content : NO_SEQUENCES);
    this.pending.clear();
    this.admittedChunks.reset(this.stored.chunks.toStored());
    if (enabled) return this.snapshots.take();
    await this.snapshots.discard();
    // It has been turned on again, and the erasure may have overtaken that snapshot.
    if (this.enabled) await this.snapshots.take();
  }

  lastStored(producer: string): Int64 | undefined {
    return this.stored.lastOf(producer);
  }

  admit(entry: NewEntry): boolean {
    const stamp = this.enabled && stampOf(entry);
    if (!stamp) return true;
    const { producer, sequence, completes } = stamp;
    const last = this.pending.get(producer) ?? this.stored.lastOf(producer);
    if (isRepeat(stamp, last, this.admittedChunks)) return false;
    this.admittedChunks.note(stamp);
    if (completes) this.pending.set(producer, sequence);
    return true;
  }

  /** To be told of all entries as they are confirmed. */
  confirmed(entries: readonly LogEntry[]): void {
    if (!this.enabled) return;
    for (const entry of entries) this.apply(entry);
    this.snapshots.passed(entries);
  }

  /** Resolves when no recovery will need the entries below `offset` (C4). */
  release(offset: number): Promise<void> {
    return this.snapshots.release(offset);
  }

  wholeValue(): WholeValue {
    return this.snapshots.wholeValue();
  }

  content(): SequencesContent {
    return this.stored.toStored();
  }

  private get enabled(): boolean {
    return this.snapshots.areKept;
  }

  private apply(entry: LogEntry): void {
    const stamp = stampOf(entry);
    if (!stamp) return;
    const { producer, sequence, completes } = stamp;
    if (completes && this.pending.get(producer) === sequence) this.pending.delete(producer);
    this.stored.note(stamp);
  }
}
