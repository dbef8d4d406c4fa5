import { FormatError } from '@varve/runtime';
import pLimit from 'p-limit';

const MAX_TOPICS_IN_REQUEST = 10_000;
export const MAX_PARTITIONS_IN_REQUEST = 100_000;
/** Each costs the client a few bytes, and can cost the broker a whole answer. */
export const MAX_REPEATS_IN_REQUEST = 100;
const PARTS_AT_ONCE = 32;

interface Indexed {
  readonly index: number;
}

interface RequestedTopic<Partition> {
  readonly name: string;
  readonly partitions: readonly Partition[];
}

/** Throws `FormatError`, which closes the connection. */
export function checkPartCounts(topics: readonly RequestedTopic<Indexed>[]): void {
  const partitions = topics.reduce((sum, topic) => sum + topic.partitions.length, 0);
  if (Math.max(partitions, topics.length) > MAX_PARTITIONS_IN_REQUEST) {
    throw new FormatError('TOO_LARGE', `a request names at most ${MAX_PARTITIONS_IN_REQUEST} partitions`);
  }
  if (partitions > MAX_REPEATS_IN_REQUEST) checkRepeats(partitions - distinctPartitionsIn(topics));
}

/** Throws `FormatError`, which closes the connection. */
export function checkRepeats(repeats: number): void {
  if (repeats <= MAX_REPEATS_IN_REQUEST) return;
  throw new FormatError('TOO_LARGE', `a request repeats itself at most ${MAX_REPEATS_IN_REQUEST} times`);
}

function distinctPartitionsIn(topics: readonly RequestedTopic<Indexed>[]): number {
  const byTopic = new Map<string, Set<number>>();
  for (const { name, partitions } of topics) {
    const indexes = byTopic.get(name) ?? new Set();
    for (const { index } of partitions) indexes.add(index);
    byTopic.set(name, indexes);
  }
  return [...byTopic.values()].reduce((sum, { size }) => sum + size, 0);
}

/** Answers each topic or resource of an administrator's request, a few at a time. */
export function forEachTopic<Item, Answer>(
  items: readonly Item[],
  answer: (item: Item) => Promise<Answer>,
): Promise<Answer[]> {
  if (items.length > MAX_TOPICS_IN_REQUEST) {
    throw new FormatError('TOO_LARGE', `such a request names at most ${MAX_TOPICS_IN_REQUEST} topics`);
  }
  return pLimit(PARTS_AT_ONCE).map(items, (item) => answer(item));
}

/** Answers each partition of a request, a few at a time, in the request's own shape. */
export function forEachPartition<Partition extends Indexed, Answer>(
  topics: readonly RequestedTopic<Partition>[],
  answer: (topic: string, partition: Partition) => Promise<Answer>,
): Promise<RequestedTopic<Answer>[]> {
  checkPartCounts(topics);
  const limit = pLimit(PARTS_AT_ONCE);
  return Promise.all(
    topics.map(async ({ name, partitions }) => ({
      name,
      partitions: await limit.map(partitions, (partition) => answer(name, partition)),
    })),
  );
}
