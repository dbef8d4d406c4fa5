import { type ObjectStore, objectUrl, type StoredObject } from '@varve/runtime';
import type { LogContext } from '../log-context.ts';
import { tableOfMetadata } from '../objects/object-keys.ts';
import { lostFilesOf } from '../table/lost-files.ts';
import { placeInTable, statePath } from '../table/table-records.ts';
import { stateRecord, TablePlace } from '../table/table-state.ts';
import type { MissingCopy } from './missing-copies.ts';

/** A table's metadata files are counted with its first partition. The indexes can make them again. */
export async function missingTableFiles(
  { records, bucket }: LogContext,
  partitionKey: string,
): Promise<MissingCopy[]> {
  const { topicId, partition } = placeInTable(partitionKey);
  const state = partition === 0 ? await records.getLatest(stateRecord, statePath(topicId)) : undefined;
  if (!state || !bucket) return [];
  const place = new TablePlace(bucket.store.url, await bucket.confirm(), topicId);
  const lost = await bucket.vouchFor(() => lostFilesOf(bucket.store, place, state.value));
  const now = lost.length > 0 ? await records.getLatest(stateRecord, statePath(topicId)) : undefined;
  const needed = now ? place.storedKeysIn(now.value) : [];
  return lost
    .filter(({ key }) => needed.includes(key))
    .map(({ key, error }) => ({
      kind: 'object',
      name: objectUrl(bucket.store, key),
      firstOffset: 0,
      endOffset: undefined,
      problem: `${error.message}; the table is published anew at its next change`,
      hasSoundCopy: true,
    }));
}

/** Those that their tables' records do not account for. Each must be a table's metadata. */
export async function unlistedTableFiles(
  { records }: LogContext,
  store: ObjectStore,
  objects: readonly StoredObject[],
): Promise<StoredObject[]> {
  const listed = new Set<string>();
  const tables = new Map(
    objects.flatMap(({ key }) => tableOfMetadata(key) ?? []).map((table) => [table.topicId, table]),
  );
  for (const { clusterId, topicId } of tables.values()) {
    const state = await records.getLatest(stateRecord, statePath(topicId));
    for (const key of state ? new TablePlace(store.url, clusterId, topicId).keysIn(state.value) : [])
      listed.add(key);
  }
  return objects.filter(({ key }) => !listed.has(key));
}
