import { invariant, type ObjectStore, type Workers } from '@varve/runtime';
import pLimit from 'p-limit';
import { placeOfSegment } from '../objects/object-keys.ts';
import { SegmentObject } from '../objects/segment-object.ts';
import type { ObjectCopy } from '../segments/segment.ts';
import type { Action } from './delta/actions.ts';
import { hasDeltaLog, withDeltaVersion, withoutDeltaLog } from './delta/delta-log.ts';
import type { Draft } from './draft.ts';
import { dataFileOf } from './iceberg/data-file.ts';
import type { DataFile } from './iceberg/manifest-format.ts';
import { type FileChanges, withSnapshot } from './iceberg/snapshot.ts';
import type { News } from './news.ts';
import { PARQUET_JOB } from './parquet/job.ts';
import type { TableState } from './table-state.ts';

const DESCRIBED_AT_ONCE = 8;

/** The state that has these partitions' files in it. The draft is given the files that it needs. */
export async function publish(
  store: ObjectStore,
  workers: Workers,
  draft: Draft,
  before: TableState,
  files: News['files'],
): Promise<TableState> {
  const changes = await changesOf(store, draft, before, files);
  const isChanged = changes.added.length > 0 || changes.removedKeys.size > 0;
  const { state, removed } = isChanged
    ? await withSnapshot(draft, before, changes)
    : { state: before, removed: [] };
  if (!draft.settings.delta) return withoutDeltaLog(draft, state);
  if (!isChanged && hasDeltaLog(state)) return state;
  const all = async (): Promise<DataFile[]> => {
    const former = (await draft.manifests.liveEntriesOf(before.manifests)).map(({ data_file }) => data_file);
    return [
      ...former.filter(({ file_path }) => !changes.removedKeys.has(draft.place.keyOf(file_path))),
      ...changes.added,
    ];
  };
  const checkpoint = (actions: readonly Action[]): Promise<Uint8Array> => {
    const work = workers.start(PARQUET_JOB);
    return work.call('checkpoint', actions).finally(() => work.end());
  };
  return withDeltaVersion(draft, state, { added: changes.added, removed, all, checkpoint });
}

async function changesOf(
  store: ObjectStore,
  { place, manifests }: Draft,
  state: TableState,
  files: News['files'],
): Promise<FileChanges> {
  const unlisted = new Map([...files.values()].flat().map((copy) => [copy.key, copy]));
  const removedKeys = new Set<string>();
  for (const manifest of state.manifests)
    for (const key of await manifests.keysIn(manifest))
      if (files.has(partitionOf(key)) && !unlisted.delete(key)) removedKeys.add(key);
  const describe = async (copy: ObjectCopy): Promise<DataFile> => {
    const { table } = (await SegmentObject.describe(store, copy)).description;
    invariant(table, 'a Parquet file describes itself as one');
    return dataFileOf(place.urlOf(copy.key), copy.bytes, table);
  };
  return { added: await pLimit(DESCRIBED_AT_ONCE).map(unlisted.values(), describe), removedKeys };
}

/** A plain topic's one partition is number 0. */
function partitionOf(key: string): number {
  return Number(placeOfSegment(key)?.folder.split('/')[1]) || 0;
}
