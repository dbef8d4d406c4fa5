import { javaStringHash } from '@varve/protocol/pulsar';
import murmur from 'murmurhash3js-revisited';
import type { Pending } from './pending.ts';

const WITHOUT_SIGN = 0x7fffffff;

export const KEY_HASHES = {
  javaString: javaStringHash,
  murmur3: (key: string): number => murmur.x86.hash32(Buffer.from(key), 0) & WITHOUT_SIGN,
};

/** Picks partitions. Messages with no key stay with one partition for a batch, and then move to the next. */
export class Router {
  private turn = Math.floor(Math.random() * WITHOUT_SIGN);

  constructor(private readonly hash: (key: string) => number) {}

  partitionFor({ key, sequenceId }: Pending, partitions: number): number {
    if (key !== undefined) return this.hash(key) % partitions;
    // Each partition deduplicates alone, so a message that is sent again must go where it went before.
    return (sequenceId ?? this.turn) % partitions;
  }

  batchClosed(partition: number, partitions: number): void {
    if (this.turn % partitions === partition) this.turn++;
  }
}
