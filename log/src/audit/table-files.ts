import type { ObjectStore, StoredObject } from '@varve/runtime';
import type { LogContext } from '../log-context.ts';
import { tableOfMetadata } from '../objects/object-keys.ts';
import { statePath } from '../table/table-records.ts';
import { stateRecord, TablePlace } from '../table/table-state.ts';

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
