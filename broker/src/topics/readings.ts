import type { Glance } from '@varve/log';
import { formatWholeTopic, quote, type TopicName } from '../catalog/names.ts';
import { lagOf } from '../orders/partition-stats.ts';
import type { Holdups } from '../subscriptions/holdups.ts';
import type { Subscription } from '../subscriptions/subscription.ts';
import type { ServedPartition } from './served-partition.ts';
import type { Flow } from './traffic.ts';

/** Far longer than `varve explain` allows, since this raises alarms, and some consumers are slow by design. */
export const STUCK_AFTER_MS = 5 * 60_000;
const NO_FLOW: Flow = { messages: 0, bytes: 0, messagesPerSecond: 0, bytesPerSecond: 0 };

export interface SubscriptionReading {
  readonly name: string;
  /** Unacknowledged messages. */
  readonly lag: number;
  /** All that is stored from its oldest unacknowledged message on, taking messages to be of one size. */
  readonly backlogBytes: number;
  readonly consumers: number;
  readonly deliveredPerSecond: number;
  /** Entries that are held back until their delivery time. */
  readonly delayed: number;
  /** Why it does not move although it has consumers, as a clause. */
  readonly stuck?: string | undefined;
}

export interface PartitionReading {
  /** Of the whole topic. */
  readonly topic: string;
  readonly storedBytes: number;
  /** Of closed segments that are waiting to be copied to the object store. */
  readonly uncopiedBytes: number;
  /** Why segments are not getting to the object store, or off the bookies. */
  readonly tieringFailure?: string | undefined;
  readonly compactionFailure?: string | undefined;
  readonly producers: number;
  readonly consumers: number;
  readonly published: Flow;
  readonly delivered: Flow;
  /** The durable ones. */
  readonly subscriptions: readonly SubscriptionReading[];
}

/** What can be told of a loaded partition from memory alone, cheaply enough to ask of all of them. */
export function readingOf(partition: ServedPartition): PartitionReading {
  const { info, log, owned } = partition;
  const storedBytes = owned?.extent.storedBytes ?? 0;
  const extent = { storedBytes, startOffset: log.startOffset, endOffset: log.endOffset };
  const all = partition.subscriptions.all;
  return {
    topic: formatWholeTopic(info.name),
    storedBytes,
    uncopiedBytes: owned?.tierProgress.waitingBytes ?? 0,
    tieringFailure: owned?.tieringFailure?.message,
    compactionFailure: owned?.compactionFailure?.message,
    producers: partition.producerCount,
    consumers: all.reduce((sum, { consumers }) => sum + consumers.size, 0),
    published: partition.published.flow,
    delivered: partition.delivered.flow,
    subscriptions: all.filter(({ durable }) => durable).map((each) => subscriptionReadingOf(each, extent)),
  };
}

/** Of a partition that is not loaded, and so has no clients. */
export function idleReadingOf(name: TopicName, glance: Glance): PartitionReading {
  const subscriptions = glance.cursors.map((cursor) => ({
    name: cursor.name,
    lag: cursor.lag,
    backlogBytes: bytesFrom(cursor.mark, glance),
    consumers: 0,
    deliveredPerSecond: 0,
    delayed: 0,
  }));
  return {
    topic: formatWholeTopic(name),
    storedBytes: glance.storedBytes,
    uncopiedBytes: glance.tier.waitingBytes,
    producers: 0,
    consumers: 0,
    published: NO_FLOW,
    delivered: NO_FLOW,
    subscriptions,
  };
}

type Extent = Omit<Glance, 'cursors' | 'tier'>;

function subscriptionReadingOf(subscription: Subscription, extent: Extent): SubscriptionReading {
  const { mark, backlog } = lagOf(subscription);
  const holdups = backlog > 0 ? subscription.holdups() : undefined;
  return {
    name: subscription.name,
    lag: backlog,
    backlogBytes: bytesFrom(mark, extent),
    consumers: subscription.consumers.size,
    deliveredPerSecond: subscription.delivered.flow.messagesPerSecond,
    delayed: holdups?.delayed ?? 0,
    stuck: holdups && whyStuck(holdups),
  };
}

function bytesFrom(offset: number, { storedBytes, startOffset, endOffset }: Extent): number {
  return Math.round(((endOffset - offset) * storedBytes) / Math.max(1, endOffset - startOffset));
}

function whyStuck({ held, readTrouble, deadLetterTrouble, unassigned }: Holdups): string | undefined {
  if (readTrouble) return `its next message cannot be read (${readTrouble})`;
  if (deadLetterTrouble) return `a dead letter cannot be stored (${deadLetterTrouble})`;
  if (unassigned) return "some keys are in no consumer's sticky ranges";
  const overdue = held.find(({ heldMs }) => heldMs >= STUCK_AFTER_MS);
  if (!overdue) return undefined;
  const minutes = Math.floor(overdue.heldMs / 60_000);
  return `the consumer ${quote(overdue.consumer)} has held offset ${overdue.offset} for ${minutes} min`;
}
