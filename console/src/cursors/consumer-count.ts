import type { SubscriptionInfo } from '@varve/client/views';

/** A consumer of a partitioned topic is attached to each partition, so a sum would count it many times. */
export function consumerCountOf({ partitions }: SubscriptionInfo): number {
  return partitions.reduce((most, { consumers }) => Math.max(most, consumers.length), 0);
}
