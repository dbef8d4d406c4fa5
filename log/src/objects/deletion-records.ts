import { type Change, change, type Records, type RecordType } from '@varve/metadata';
import type { Random } from '@varve/runtime';
import { z } from 'zod';
import { retiredKeys } from '../table/table-records.ts';

export const DELETIONS_PATH = '/object-deletions';

const deletionSchema = z.object({
  keys: z.array(z.string()).min(1),
  /** Their uploads were given up, and one may yet land. So they are deleted at once, and again at this time. */
  againAt: z.int().optional(),
  /** They were a table's, and a query may be reading them until this time. */
  notBefore: z.int().optional(),
});

/** The only ground on which an object is deleted (M3). It is made in the commit that drops the last reference. */
export type Deletion = z.infer<typeof deletionSchema>;
export const deletionRecord: RecordType<Deletion> = {
  name: 'object deletion',
  format: 1,
  schema: deletionSchema,
};

/** Longer than any request can be under way. */
export const LATE_UPLOAD_MS = 10 * 60_000;

export interface PlannedDeletion {
  readonly path: string;
  readonly change: Change;
}

/** @param abandonedAt for uploads that never became copies */
export function planDeletion(random: Random, keys: readonly string[], abandonedAt?: number): PlannedDeletion {
  const path = newDeletionPath(random);
  const againAt = abandonedAt === undefined ? undefined : Math.ceil(abandonedAt + LATE_UPLOAD_MS);
  return { path, change: change.create(deletionRecord, path, { keys: [...keys], againAt }) };
}

export function planLaterDeletion(random: Random, keys: readonly string[], notBefore: number): Change {
  return change.create(deletionRecord, newDeletionPath(random), { keys: [...keys], notBefore });
}

/** They pile up while the store is away, and folders keep each listing within a reply. */
function newDeletionPath(random: Random): string {
  return `${DELETIONS_PATH}/${random.bytes(1).toString('hex')}/${random.bytes(8).toString('hex')}`;
}

/** The paths of the records, a folder at a time. */
export async function* deletionPaths(records: Records): AsyncGenerator<string[]> {
  for (const folder of await records.children(DELETIONS_PATH)) {
    const ids = await records.children(`${DELETIONS_PATH}/${folder}`);
    yield ids.map((id) => `${DELETIONS_PATH}/${folder}/${id}`);
  }
}

export async function doomedKeys(records: Records): Promise<Set<string>> {
  await records.sync();
  // These are read first, since a table's keeper makes deletions of them.
  const keys = new Set(await retiredKeys(records));
  for await (const paths of deletionPaths(records)) {
    const found = await Promise.all(paths.map((path) => records.get(deletionRecord, path)));
    for (const key of found.flatMap((record) => record?.value.keys ?? [])) keys.add(key);
  }
  return keys;
}
