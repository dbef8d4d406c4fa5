import type { Hole } from '@varve/log';
import { decodeRecord, type Records, type RecordType, walk } from '@varve/metadata';
import type { Random } from '@varve/runtime';
import { z } from 'zod';

const LOSSES_PATH = '/losses';

const rangeSchema = z.object({
  firstOffset: z.int().nonnegative(),
  /** One past the last. Missing if nobody can tell how many messages there were, if any. */
  endOffset: z.int().nonnegative().optional(),
});
export type Range = z.infer<typeof rangeSchema>;

const lossSchema = rangeSchema.partial().extend({
  /** `subscriptions` is the latest state of those in the topic's bundle, and has no offsets. */
  kind: z.enum(['messages', 'subscriptions']),
  /** A partition's full name. */
  topic: z.string(),
  /** Where the partition goes on, after a loss with no end. */
  resumeOffset: z.int().optional(),
  cause: z.enum(['skip', 'restore']),
  at: z.number(),
  by: z.string(),
  reason: z.string(),
});

/** Committed together with the change that gives the data up, and never deleted. */
export type Loss = z.infer<typeof lossSchema>;
export const lossRecord: RecordType<Loss> = { name: 'loss', format: 1, schema: lossSchema };

/** Its first byte picks one of 256 folders. */
export function newLossPath(random: Random): string {
  const id = random.bytes(12).toString('hex');
  return `${LOSSES_PATH}/${id.slice(0, 2)}/${id}`;
}

export function rangeOf({ firstOffset, endOffset, isOpenEnded }: Hole): Range {
  return isOpenEnded ? { firstOffset } : { firstOffset, endOffset };
}

export function lostMessages(topic: string, hole: Hole): Omit<Loss, 'cause' | 'at' | 'by' | 'reason'> {
  return {
    kind: 'messages',
    topic,
    ...rangeOf(hole),
    resumeOffset: hole.isOpenEnded ? hole.endOffset : undefined,
  };
}

/** As operators write it: the first and the last, of which the last may be unknown. */
export function formatRange({ firstOffset, endOffset }: Range): string {
  return `${firstOffset}-${endOffset === undefined ? '' : endOffset - 1}`;
}

/** Oldest first. */
export async function listLosses(records: Records): Promise<Loss[]> {
  await records.sync();
  const losses: Loss[] = [];
  for await (const { path, value } of walk(records, LOSSES_PATH)) {
    if (value.length > 0) losses.push(decodeRecord(lossRecord, path, value));
  }
  return losses.sort(
    (a, b) =>
      a.at - b.at || a.topic.localeCompare(b.topic, 'en') || (a.firstOffset ?? -1) - (b.firstOffset ?? -1),
  );
}
