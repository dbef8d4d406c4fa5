import { BrokerError } from '../broker-error.ts';
import type { TopicRecord } from '../catalog/catalog-records.ts';
import { formatTopicName, parseTopicName, type TopicName } from '../catalog/names.ts';
import type { AdminContext } from './admin-context.ts';
import { dropSubscription } from './partitions.ts';

/** The subscription on a dead-letter topic that keeps letters until they are sent back, and knows which were. */
export function keeperOf(topicId: number, subscription: string): string {
  return `varve-redrive-${topicId}-${subscription}`;
}

/** Where Pulsar's clients put dead letters, unless the subscription's name cannot be part of a topic's. */
export function usualLetterTopic(topic: TopicName, subscription: string): TopicName | undefined {
  try {
    return parseTopicName(`${formatTopicName(topic)}-${subscription}-DLQ`);
  } catch (error) {
    if (error instanceof BrokerError) return undefined;
    throw error;
  }
}

/** Every topic that a policy has sent letters to, with the subscription that they are from. */
export function letterTopicsOf({
  deadLetters = [],
  formerLetterTopics = [],
}: TopicRecord): { subscription: string; topic: string }[] {
  return [...formerLetterTopics, ...deadLetters].map(({ subscription, topic }) => ({ subscription, topic }));
}

/** A deleted topic's letters can never go back, so they are left to the retention of the topics that they are in. */
export async function dismissKeepers(context: AdminContext, deleted: TopicRecord): Promise<void> {
  for (const { subscription, topic } of letterTopicsOf(deleted)) {
    await dropSubscription(context, parseTopicName(topic), keeperOf(deleted.id, subscription));
  }
}
