import { hasCode } from '@varve/runtime';
import pLimit from 'p-limit';
import { BrokerError } from '../broker-error.ts';
import { partitionsOf } from '../catalog/catalog-records.ts';
import { formatTopicName, type TopicName } from '../catalog/names.ts';
import { EARLIEST, LATEST, type Position } from '../subscriptions/position.ts';
import type { AdminContext } from './admin-context.ts';

const ORDERS_AT_ONCE = 16;

/** The partition that a name picks, or else all of its topic's. */
export async function partitionsNamed({ catalog }: AdminContext, name: TopicName): Promise<TopicName[]> {
  const count = await catalog.partitionCount(name, { create: false });
  return count === 0 ? [name] : partitionsOf(name, count);
}

/** None, if there is no such topic. */
export async function existingPartitionsOf(context: AdminContext, name: TopicName): Promise<TopicName[]> {
  return (await unlessGone(partitionsNamed(context, name))) ?? [];
}

export async function onEachPartition<T>(
  context: AdminContext,
  name: TopicName,
  work: (partition: TopicName) => Promise<T>,
): Promise<T[]> {
  return onEach(await partitionsNamed(context, name), work);
}

/** All the work is seen through, even if some of it fails. */
export async function onEach<Item, T>(
  items: readonly Item[],
  work: (item: Item) => Promise<T>,
): Promise<T[]> {
  const limit = pLimit(ORDERS_AT_ONCE);
  const works = items.map((item) => limit(() => work(item)));
  await Promise.allSettled(works);
  return Promise.all(works);
}

/** Offsets and counts mean nothing across partitions. */
export async function onlyPartition(context: AdminContext, name: TopicName): Promise<TopicName> {
  const [first, ...others] = await partitionsNamed(context, name);
  if (first && others.length === 0) return first;
  const problem = `${formatTopicName(name)} has ${others.length + 1} partitions`;
  throw new BrokerError('NOT_ALLOWED', `${problem}; name one of them, as in ${name.topic}-partition-0`);
}

/** A time, the earliest and the latest apply to every partition, and any other position to just one. */
export async function partitionsFor(
  context: AdminContext,
  name: TopicName,
  position: Position,
): Promise<TopicName[]> {
  const isUniversal = 'timestamp' in position || position === EARLIEST || position === LATEST;
  return isUniversal ? partitionsNamed(context, name) : [await onlyPartition(context, name)];
}

/** Resolves to nothing if what the work is about does not exist. */
export async function unlessGone<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    const codes = ['NAMESPACE_NOT_FOUND', 'TOPIC_NOT_FOUND', 'SUBSCRIPTION_NOT_FOUND'];
    if (codes.some((code) => hasCode(error, code))) return undefined;
    throw error;
  }
}

/** Deletes one that the broker made for its own use, with any consumers, wherever it still exists. */
export async function dropSubscription(
  context: AdminContext,
  topic: TopicName,
  subscription: string,
): Promise<void> {
  await onEach(await existingPartitionsOf(context, topic), (partition) =>
    unlessGone(context.owners.order(partition, 'deleteSubscription', { subscription, force: true })),
  );
}
