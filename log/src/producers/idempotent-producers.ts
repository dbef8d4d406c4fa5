import { type Clock, type Deferred, deferred } from '@varve/runtime';
import { z } from 'zod';
import type { LogEntry, NewEntry } from '../entry.ts';
import type { Log } from '../log.ts';
import type { LogError } from '../log-error.ts';
import type { PartitionState, WholeValue } from '../state/partition-state.ts';
import { Snapshots } from './snapshots.ts';
import {
  type Batch,
  type BatchesContent,
  epochFaultOf,
  isSameBatch,
  kafkaStampOf,
  StoredBatches,
  sequenceFaultOf,
  storedBatchesSchema,
} from './stored-batches.ts';

const snapshotSchema = storedBatchesSchema.extend({ offset: z.int().nonnegative() });

interface PendingBatch extends Batch {
  /** Once it has been sent again. */
  stored?: Deferred<number>;
}

/** What the writers of Kafka's batches see. */
export interface Idempotence {
  /** To be awaited before the first `admit`, so that any later owner knows to look through the entries. */
  enable(): Promise<void>;
  knows(producerId: number): boolean;
  /**
   * Nothing for a new entry, which the caller must append. For a repeat, the offset of the original, once that is
   * confirmed (C3). Throws `STALE_EPOCH` or `OUT_OF_SEQUENCE`.
   */
  admit(entry: NewEntry): Promise<number> | undefined;
}

/** The latest batches of each of Kafka's idempotent producers. The entries are the truth. */
export class IdempotentProducers implements Idempotence {
  private readonly stored = new StoredBatches();
  /** Admitted and not confirmed yet, oldest first. */
  private readonly pending = new Map<number, PendingBatch[]>();
  private readonly snapshots: Snapshots<BatchesContent>;

  constructor(
    private readonly clock: Clock,
    private readonly log: Log,
    state: PartitionState,
  ) {
    const content = (): BatchesContent => this.content();
    this.snapshots = new Snapshots(log, state, { name: 'idempotence', schema: snapshotSchema, content });
  }

  /** To be awaited before anything is appended. */
  async recover(): Promise<void> {
    const snapshot = this.snapshots.resume();
    if (!snapshot) return;
    this.stored.reset(snapshot);
    for await (const entry of this.log.scan(snapshot.offset)) {
      this.apply(entry);
      this.snapshots.replayed(entry);
    }
  }

  enable(): Promise<void> {
    return this.snapshots.areKept ? this.snapshots.release(0) : this.snapshots.take();
  }

  knows(producerId: number): boolean {
    return this.stored.of(producerId).length > 0 || this.pending.has(producerId);
  }

  admit(entry: NewEntry): Promise<number> | undefined {
    const stamp = kafkaStampOf(entry);
    if (!stamp) return undefined;
    const stored = this.stored.of(stamp.id);
    const pending = this.pending.get(stamp.id) ?? [];
    const latest = pending.at(-1) ?? stored.at(-1);
    const epochFault = epochFaultOf(stamp, latest);
    if (epochFault) throw epochFault;

    const { recordCount } = entry;
    const isOriginal = (batch: Batch): boolean => isSameBatch(batch, stamp, recordCount);
    const confirmed = stored.find(isOriginal);
    if (confirmed) return Promise.resolve(confirmed.firstOffset);
    const unconfirmed = pending.find(isOriginal);
    if (unconfirmed) {
      unconfirmed.stored ??= deferred<number>();
      return unconfirmed.stored.promise;
    }

    const sequenceFault = sequenceFaultOf(stamp, latest);
    if (sequenceFault) throw sequenceFault;
    pending.push({ epoch: stamp.epoch, sequence: stamp.sequence, recordCount });
    this.pending.set(stamp.id, pending);
    return undefined;
  }

  /** To be told of all entries as they are confirmed. */
  confirmed(entries: readonly LogEntry[]): void {
    if (!this.snapshots.areKept) return;
    for (const entry of entries) this.apply(entry);
    this.snapshots.passed(entries);
  }

  /** Resolves when no recovery will need the entries below `offset` (C4). */
  release(offset: number): Promise<void> {
    return this.snapshots.release(offset);
  }

  /** With nobody to remember, there is none, and the next load replays nothing. */
  wholeValue(): WholeValue {
    this.stored.forgetExpired(this.clock.now());
    const [name, bytes] = this.snapshots.wholeValue();
    return [name, this.stored.size > 0 ? bytes : undefined];
  }

  content(): BatchesContent {
    this.stored.forgetExpired(this.clock.now());
    return this.stored.toStored();
  }

  /** Takes over from the commit log, as of the end of the log. Resolves when that is durable (O4). */
  adopt(content: BatchesContent): Promise<void> {
    this.stored.reset(content);
    return this.snapshots.take();
  }

  stop(failure: LogError): void {
    for (const batch of [...this.pending.values()].flat()) batch.stored?.reject(failure);
  }

  private apply(entry: LogEntry): void {
    const stamp = kafkaStampOf(entry);
    if (!stamp) return;
    const { id, epoch, sequence } = stamp;
    const { recordCount, firstOffset, appendTime } = entry;
    const pending = this.pending.get(id);
    pending?.shift()?.stored?.resolve(firstOffset);
    if (pending?.length === 0) this.pending.delete(id);
    this.stored.note(id, { epoch, sequence, recordCount, firstOffset }, appendTime);
  }
}
