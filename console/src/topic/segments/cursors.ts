import type { GroupInfo, SubscriptionInfo } from '@varve/client/views';
import { partsOf } from '../../api/names.ts';
import { linkTo } from '../../route.ts';

/** Where a subscription, a reader or a Kafka group is in one partition. */
export interface Cursor {
  readonly name: string;
  readonly kind: 'subscription' | 'reader' | 'group';
  readonly offset: number;
  readonly lag: number;
  readonly href: string;
}

/** Furthest behind first. The answers must be about one partition. */
export function cursorsOf(
  topic: string,
  subscriptions: readonly SubscriptionInfo[],
  groups: readonly GroupInfo[],
): Cursor[] {
  const cursors: Cursor[] = [];
  for (const { name, durable, partitions } of subscriptions) {
    const kind = durable ? 'subscription' : 'reader';
    const href = linkTo('subscription', { topic, name });
    cursors.push(...partitions.map(({ offset, lag }): Cursor => ({ name, kind, offset, lag, href })));
  }
  for (const { name, partitions } of groups) {
    const href = linkTo('group', { namespace: partsOf(topic).namespace, name });
    for (const { offset, lag = 0 } of partitions) {
      if (offset !== undefined) cursors.push({ name, kind: 'group', offset, lag, href });
    }
  }
  return cursors.sort((a, b) => a.offset - b.offset);
}
