import type { Broker } from '../../broker.ts';
import { partitionsOf } from '../../catalog/catalog-records.ts';
import { formatTopicName, type TopicName } from '../../catalog/names.ts';
import type { ListedTopic } from '../../catalog/topic-lister.ts';
import { topicOf } from '../request.ts';
import { Refusal } from './refusals.ts';
import type { Request } from './routes.ts';

// Many of Pulsar's routes are for one kind of topic only.

/** A plain topic or one partition, with what its message ids are made from. */
export interface OneLog {
  readonly name: TopicName;
  readonly topicId: number;
}

export function persistentTopicOf(request: Request): TopicName {
  const name = topicOf(request);
  if (!name.nonPersistent) return name;
  throw new Refusal('notAllowed', `${formatTopicName(name)} is non-persistent, and stores nothing`);
}

export async function oneLogOf(broker: Broker, request: Request): Promise<OneLog> {
  const name = persistentTopicOf(request);
  const { id, partitions } = await broker.admin.topics.get(name);
  if (partitions === 0 || name.partition !== undefined) return { name, topicId: id };
  const problem = `${formatTopicName(name)} is a partitioned topic`;
  throw new Refusal('notAllowed', `${problem}; name one partition, as in ${name.topic}-partition-0`);
}

export async function isPartitioned(broker: Broker, name: TopicName): Promise<boolean> {
  return (await broker.partitionCount(name, { create: false })) > 0;
}

/** Pulsar lists a partitioned topic as its partitions. */
export function partitionNamesOf({ name, partitions }: ListedTopic): string[] {
  return (partitions === 0 ? [name] : partitionsOf(name, partitions)).map(formatTopicName);
}
