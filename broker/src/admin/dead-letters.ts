import { hasNoBookies } from '@varve/bookie';
import type { Property } from '@varve/protocol/pulsar';
import { hasCode } from '@varve/runtime';
import type { DeadLetter } from '../broker-context.ts';
import { BrokerError } from '../broker-error.ts';
import type { DeadLetterPolicy } from '../catalog/catalog-records.ts';
import { checkClientName, formatTopicName, parseTopicName, quote, type TopicName } from '../catalog/names.ts';
import { forwarded } from '../messages/forwarding.ts';
import { ORIGIN } from '../messages/origin.ts';
import { messageIdOf } from '../pulsar/message-ids.ts';
import type { AdminContext } from './admin-context.ts';
import { keeperOf, letterTopicsOf, usualLetterTopic } from './letter-topics.ts';
import { partitionsNamed } from './partitions.ts';
import type { Topics } from './topics.ts';

export const MAX_DELIVERIES = 1_000_000;
/** The policies are in the topic's record, whose size is limited. */
const MAX_POLICIES = 400;
const MAX_FORMER_TOPICS = 100;

/** Dead-letter policies, and the letters' way out, which is at least once. */
export class DeadLetters {
  constructor(
    private readonly context: AdminContext,
    private readonly topics: Topics,
  ) {}

  /** The subscription need not exist yet. By default letters go where Pulsar's clients put theirs. */
  async setPolicy(
    topic: TopicName,
    subscription: string,
    maxDeliveries: number,
    to?: TopicName,
  ): Promise<void> {
    checkClientName('subscription', subscription);
    if (!Number.isInteger(maxDeliveries) || maxDeliveries < 1 || maxDeliveries > MAX_DELIVERIES) {
      throw new BrokerError(
        'NOT_ALLOWED',
        `maxDeliveries is invalid: use a whole number, from 1 to ${MAX_DELIVERIES}`,
      );
    }
    await this.topics.get(topic);
    const destination = to ?? defaultDestination(topic, subscription);
    checkDestination(topic, destination);
    await this.context.catalog.namespace(destination);
    const policy = { subscription, maxDeliveries, topic: formatTopicName(destination) };
    await this.replacePolicy(topic, subscription, [policy]);
  }

  clearPolicy(topic: TopicName, subscription: string): Promise<void> {
    return this.replacePolicy(topic, subscription, []);
  }

  async send({ from, subscription, entry, deliveries, copyId }: DeadLetter): Promise<void> {
    const policy = policyOf(from.deadLetters, subscription);
    if (!policy) throw new BrokerError('NOT_ALLOWED', 'the subscription no longer has a dead-letter policy');
    const topic = parseTopicName(policy.topic);
    const partitions = await this.createdPartitionsOf(topic);
    // One partition's letters stay together, and so in order.
    const to = partitions[(from.name.partition ?? 0) % partitions.length] ?? topic;
    const { ledgerId, entryId, partition } = messageIdOf(from, entry.firstOffset);
    const properties = propertiesOf({
      [ORIGIN.topic]: formatTopicName(from.name),
      [ORIGIN.subscription]: subscription,
      [ORIGIN.messageId]: `${ledgerId}:${entryId}:${partition}`,
      [ORIGIN.offset]: String(entry.firstOffset),
      [ORIGIN.deliveries]: String(deliveries),
    });
    const letter = await forwarded(this.context, entry, {
      kind: 'deadLetter',
      from: from.name,
      to,
      properties,
      copyId,
    });
    await this.context.owners.order(to, 'append', {
      entries: [letter],
      heldBy: keeperOf(from.topicId, subscription),
    });
  }

  /** A policy or a connector asked for the topic, so it is made even where topics are not made on first use. */
  async createdPartitionsOf(topic: TopicName): Promise<TopicName[]> {
    try {
      return await partitionsNamed(this.context, topic);
    } catch (error) {
      if (!hasCode(error, 'TOPIC_NOT_FOUND')) throw error;
      const { catalog, ledgers } = this.context;
      // With no bookies, no other class could take the letter.
      const settings = hasNoBookies(ledgers.bookies) ? ({ 'storage.class': 'diskless' } as const) : {};
      await catalog.createTopic(topic, 0, settings);
      return [topic];
    }
  }

  private async replacePolicy(
    topic: TopicName,
    subscription: string,
    policies: DeadLetterPolicy[],
  ): Promise<void> {
    await this.topics.edit(topic, (record) => {
      const others = (record.deadLetters ?? []).filter((policy) => policy.subscription !== subscription);
      const deadLetters = [...others, ...policies];
      if (deadLetters.length > MAX_POLICIES) {
        throw new BrokerError('NOT_ALLOWED', `a topic has at most ${MAX_POLICIES} dead-letter policies`);
      }
      const former = letterTopicsOf(record).filter(
        (each) => policyOf(deadLetters, each.subscription)?.topic !== each.topic,
      );
      return { ...record, deadLetters, formerLetterTopics: former.slice(-MAX_FORMER_TOPICS) };
    });
  }
}

function policyOf(policies: readonly DeadLetterPolicy[], subscription: string): DeadLetterPolicy | undefined {
  return policies.find((policy) => policy.subscription === subscription);
}

function defaultDestination(topic: TopicName, subscription: string): TopicName {
  const destination = usualLetterTopic(topic, subscription);
  if (destination) return destination;
  const problem = `${quote(subscription)} cannot be part of a topic's name, so name a dead-letter topic`;
  throw new BrokerError('NOT_ALLOWED', problem);
}

function checkDestination(topic: TopicName, destination: TopicName): void {
  const refuse = (rule: string): BrokerError =>
    new BrokerError('NOT_ALLOWED', `the dead-letter topic is invalid: ${rule}`);
  if (topic.nonPersistent || destination.nonPersistent) throw refuse('both topics must be persistent');
  if (destination.partition !== undefined) throw refuse('name a topic, not a partition');
  if (destination.tenant !== topic.tenant) throw refuse(`it must be in the tenant ${topic.tenant}`);
  if (formatTopicName(destination) === formatTopicName(topic)) throw refuse('it must be another topic');
}

function propertiesOf(values: Readonly<Record<string, string>>): Property[] {
  return Object.entries(values).map(([key, value]) => ({ key, value }));
}
