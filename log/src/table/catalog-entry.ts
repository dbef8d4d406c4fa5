import { clusterIdOf } from '@varve/metadata';
import type { LogContext } from '../log-context.ts';
import { noObjectStore } from '../objects/store-marker.ts';
import { metadataOf } from './iceberg/metadata.ts';
import { statePath } from './table-records.ts';
import { emptyState, stateRecord, TablePlace } from './table-state.ts';

export interface CatalogEntry {
  /** Of the same metadata as it was published. A table that has had no rows yet has no such file. */
  readonly metadataLocation: string | undefined;
  readonly metadata: object;
}

/** A topic's table, as an Iceberg catalog gives it. It asks nothing of the object store. */
export async function catalogEntryOf(
  { records, runtime, bucket }: LogContext,
  topicId: number,
): Promise<CatalogEntry> {
  if (!bucket) throw noObjectStore();
  const place = new TablePlace(bucket.store.url, await clusterIdOf(records, runtime.random), topicId);
  const state =
    (await records.getLatest(stateRecord, statePath(topicId)))?.value ?? emptyState(place.location);
  return {
    metadataLocation: state.metadataKey && place.urlOf(state.metadataKey),
    metadata: metadataOf(place, state, runtime.clock.now()),
  };
}
