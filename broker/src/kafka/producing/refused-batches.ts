import type { Idempotence, ProducerStamp } from '@varve/log';
import { readBatchHeader } from '@varve/protocol/kafka';
import { FormatError } from '@varve/runtime';
import { LRUCache } from 'lru-cache';
import { KafkaError } from '../refusals.ts';
import { partitionKeyOf } from '../topic-names.ts';
import { producerStampOf } from './producer-stamp.ts';

const MAX_REMEMBERED_PARTITIONS = 10_000;

/**
 * A partition takes any sequence number from a producer that it does not know. So if a producer's first batch is
 * refused, only its connection can keep the one behind it from overtaking (C3).
 */
export class RefusedBatches {
  /** By partition: the earliest batch that is to come again. */
  private readonly earliest = new LRUCache<string, ProducerStamp>({
    maxSize: MAX_REMEMBERED_PARTITIONS,
    sizeCalculation: () => 1,
  });

  refused(topic: string, index: number, batch: Buffer | null): void {
    const stamp = batch && stampOf(batch);
    const key = partitionKeyOf(topic, index);
    if (stamp && !follows(stamp, this.earliest.get(key))) this.earliest.set(key, stamp);
  }

  /**
   * Throws if the batch would overtake one that was refused.
   * @param mayBeBehind another broker may have stored that one since, unknown to this one
   */
  check(
    topic: string,
    index: number,
    stamp: ProducerStamp,
    idempotence: Idempotence,
    mayBeBehind: boolean,
  ): void {
    if (this.earliest.size === 0) return;
    const key = partitionKeyOf(topic, index);
    if (follows(stamp, this.earliest.get(key)) && !idempotence.knows(stamp.id)) {
      const name = mayBeBehind ? 'kafkaStorageError' : 'outOfOrderSequenceNumber';
      throw new KafkaError(name, 'an earlier batch of this producer was not stored');
    }
    this.earliest.delete(key);
  }
}

function follows(stamp: ProducerStamp, other: ProducerStamp | undefined): boolean {
  return stamp.id === other?.id && stamp.epoch === other.epoch && stamp.sequence > other.sequence;
}

function stampOf(batch: Buffer): ProducerStamp | undefined {
  try {
    return producerStampOf(readBatchHeader(batch));
  } catch (error) {
    if (error instanceof FormatError) return undefined;
    throw error;
  }
}
