import { z } from 'zod';
import type { NewEntry, ProducerStamp } from '../entry.ts';
import { LogError } from '../log-error.ts';
import { MAX_REMEMBERED_PRODUCERS } from './stored-sequences.ts';

/** No client has more than this in flight, so no older batch is sent again. */
const REMEMBERED_BATCHES = 5;
/** A producer that has stored nothing for this long is forgotten. */
export const PRODUCER_EXPIRY_MS = 86_400_000;
/** After the last of them comes 0 again. */
const SEQUENCE_NUMBERS = 2 ** 31;

/** Its epoch, its first sequence number, its count of records and its first offset. */
const batchRow = z.tuple([z.int(), z.int(), z.int(), z.int()]);
export const storedBatchesSchema = z.object({
  producers: z.array(z.object({ id: z.int(), appendTime: z.int(), batches: z.array(batchRow) })),
});
export type BatchesContent = z.infer<typeof storedBatchesSchema>;

export interface Batch {
  readonly epoch: number;
  readonly sequence: number;
  readonly recordCount: number;
}

interface StoredBatch extends Batch {
  readonly firstOffset: number;
}

/** The latest stored batches of each of Kafka's idempotent producers. It goes by no clock of its own. */
export class StoredBatches {
  /** By producer id, quietest first. */
  private readonly producers = new Map<number, { appendTime: number; batches: StoredBatch[] }>();

  get size(): number {
    return this.producers.size;
  }

  /** Oldest first. */
  of(producerId: number): readonly StoredBatch[] {
    return this.producers.get(producerId)?.batches ?? [];
  }

  note(producerId: number, batch: StoredBatch, appendTime: number): void {
    const { producers } = this;
    const batches = this.of(producerId).slice(1 - REMEMBERED_BATCHES);
    batches.push(batch);
    producers.delete(producerId);
    producers.set(producerId, { appendTime, batches });
    if (producers.size <= MAX_REMEMBERED_PRODUCERS) return;
    const [quietest = producerId] = producers.keys();
    producers.delete(quietest);
  }

  forgetExpired(now: number): void {
    for (const [id, { appendTime }] of this.producers) {
      if (appendTime > now - PRODUCER_EXPIRY_MS) return;
      this.producers.delete(id);
    }
  }

  toStored(): BatchesContent {
    const producers = [...this.producers].map(([id, { appendTime, batches }]) => ({
      id,
      appendTime,
      batches: batches.map(rowOf),
    }));
    return { producers };
  }

  reset({ producers }: BatchesContent): void {
    this.producers.clear();
    for (const { id, appendTime, batches } of producers)
      this.producers.set(id, { appendTime, batches: batches.map(batchOf) });
  }
}

export function kafkaStampOf({ format, producer }: NewEntry): ProducerStamp | undefined {
  return format === 'kafka' ? producer : undefined;
}

export function isSameBatch(batch: Batch, { epoch, sequence }: ProducerStamp, recordCount: number): boolean {
  return batch.epoch === epoch && batch.sequence === sequence && batch.recordCount === recordCount;
}

/** @param latest is missing for a producer that is not known */
export function epochFaultOf({ id, epoch }: ProducerStamp, latest: Batch | undefined): LogError | undefined {
  if (!latest || epoch >= latest.epoch) return undefined;
  return new LogError('STALE_EPOCH', `producer ${id} has gone on from epoch ${epoch} to ${latest.epoch}`);
}

/** A producer that is not known may have been forgotten, so it can start anywhere. */
export function sequenceFaultOf(stamp: ProducerStamp, latest: Batch | undefined): LogError | undefined {
  if (!latest) return undefined;
  const { id, epoch, sequence } = stamp;
  const expected = epoch > latest.epoch ? 0 : (latest.sequence + latest.recordCount) % SEQUENCE_NUMBERS;
  if (sequence === expected) return undefined;
  return new LogError('OUT_OF_SEQUENCE', `producer ${id} sent sequence number ${sequence}, not ${expected}`);
}

function rowOf({ epoch, sequence, recordCount, firstOffset }: StoredBatch): z.infer<typeof batchRow> {
  return [epoch, sequence, recordCount, firstOffset];
}

function batchOf([epoch, sequence, recordCount, firstOffset]: z.infer<typeof batchRow>): StoredBatch {
  return { epoch, sequence, recordCount, firstOffset };
}
