import type { Draft } from '../draft.ts';
import type { Counts, Manifest, Snapshot, TableState } from '../table-state.ts';
import { countsOf, haveSameRows } from './data-file.ts';
import {
  type DataFile,
  encodeManifest,
  encodeManifestList,
  type ManifestEntry,
  STATUS,
} from './manifest-format.ts';
import { metadataOf } from './metadata.ts';

const MAX_MANIFEST_FILES = 1000;
/** Manifests that are under half full are merged once there are more than this. */
const MAX_SMALL_MANIFESTS = 8;
// The table's record holds these. An older snapshot is no longer offered, but its files stay just as long.
const MAX_SNAPSHOTS = 100;
const MAX_LAYOUTS = 3;

export interface FileChanges {
  readonly added: readonly DataFile[];
  readonly removedKeys: ReadonlySet<string>;
}

/** The state after a snapshot with these changes, whose files it adds to the draft. */
export async function withSnapshot(
  draft: Draft,
  before: TableState,
  { added, removedKeys }: FileChanges,
): Promise<{ state: TableState; removed: DataFile[] }> {
  const { place, layout, now } = draft;
  const parent = before.snapshots.at(-1);
  const id = draft.newId();
  const sequence = (parent?.sequence ?? 0) + 1;
  const { kept, opened } = await sortManifests(draft, before.manifests, removedKeys);
  const carried = (await draft.manifests.liveEntriesOf(opened)).map(
    (entry): ManifestEntry =>
      removedKeys.has(place.keyOf(entry.data_file.file_path))
        ? { ...entry, status: STATUS.deleted, snapshot_id: id }
        : { ...entry, status: STATUS.existing },
  );
  const fresh = added.map((data_file) => ({
    status: STATUS.added,
    snapshot_id: id,
    sequence_number: sequence,
    file_sequence_number: sequence,
    data_file,
  }));
  const manifests = [...kept, ...addManifests(draft, [...carried, ...fresh], id, sequence)];
  const removed = filesOf(carried, STATUS.deleted);
  const snapshot: Snapshot = {
    id,
    parentId: parent?.id,
    sequence,
    at: Math.max(now, (parent?.at ?? 0) + 1),
    revision: layout.revision,
    listKey: draft.keyFor('list.avro'),
    operation: operationOf(added, removed),
    added: countsOf(added),
    deleted: countsOf(removed),
    total: sumOf(manifests.flatMap((manifest) => [manifest.added, manifest.existing])),
  };
  draft.add(snapshot.listKey, encodeManifestList(place, manifests, snapshot));

  const dropped = [
    ...before.manifests.filter((manifest) => !kept.includes(manifest)).map(({ key }) => key),
    parent?.listKey,
    before.metadataKey,
  ];
  const state: TableState = {
    ...before,
    ...historyAfter(draft, before, snapshot),
    manifests,
    metadataKey: draft.keyFor('table.metadata.json'),
    garbage: [...before.garbage, ...dropped.filter((key) => key !== undefined)],
  };
  draft.add(state.metadataKey as string, Buffer.from(JSON.stringify(metadataOf(place, state, now))));
  return { state, removed };
}

async function sortManifests(
  draft: Draft,
  manifests: readonly Manifest[],
  removedKeys: ReadonlySet<string>,
): Promise<{ kept: Manifest[]; opened: Manifest[] }> {
  const fileCountOf = ({ added, existing }: Manifest): number => added.files + existing.files;
  const small = manifests.filter((manifest) => fileCountOf(manifest) < MAX_MANIFEST_FILES / 2);
  const opened = new Set(small.length > MAX_SMALL_MANIFESTS ? small : []);
  for (const manifest of manifests)
    if ((await draft.manifests.keysIn(manifest)).some((key) => removedKeys.has(key))) opened.add(manifest);
  return {
    kept: manifests.filter((manifest) => !opened.has(manifest) && fileCountOf(manifest) > 0),
    opened: [...opened],
  };
}

function addManifests(
  draft: Draft,
  entries: readonly ManifestEntry[],
  snapshotId: number,
  sequence: number,
): Manifest[] {
  const dayOf = ({ data_file }: ManifestEntry): number | undefined => data_file.partition.timestamp_day;
  const manifests: Manifest[] = [];
  for (const isByDay of [true, false]) {
    const alike = entries.filter((entry) => (dayOf(entry) !== undefined) === isByDay);
    for (let at = 0; at < alike.length; at += MAX_MANIFEST_FILES) {
      const some = alike.slice(at, at + MAX_MANIFEST_FILES);
      const key = draft.keyFor(`m${manifests.length}.avro`);
      const file = encodeManifest(some, isByDay, draft.layout);
      const days = some.map((entry) => dayOf(entry) ?? 0);
      const live = some.filter(({ status }) => status !== STATUS.deleted);
      draft.add(key, file);
      manifests.push({
        key,
        bytes: file.length,
        snapshotId,
        sequence,
        days: isByDay ? [Math.min(...days), Math.max(...days)] : undefined,
        leastSequence: Math.min(sequence, ...live.map((entry) => entry.sequence_number)),
        added: countsOf(filesOf(some, STATUS.added)),
        existing: countsOf(filesOf(some, STATUS.existing)),
        deleted: countsOf(filesOf(some, STATUS.deleted)),
      });
    }
  }
  return manifests;
}

function historyAfter(
  { layout, now, settings }: Draft,
  before: TableState,
  snapshot: Snapshot,
): Pick<TableState, 'layouts' | 'snapshots'> {
  const layouts = [...before.layouts.filter(({ revision }) => revision < layout.revision), layout].slice(
    -MAX_LAYOUTS,
  );
  const earlier = before.snapshots
    .map((each) => ({ ...each, expiresAt: each.expiresAt ?? now + settings.snapshotMs }))
    .filter(
      ({ expiresAt, revision }) => expiresAt > now && layouts.some((each) => each.revision === revision),
    );
  const snapshots = [...earlier, snapshot].slice(-MAX_SNAPSHOTS);
  return {
    snapshots,
    layouts: layouts.filter(({ revision }) => snapshots.some((each) => each.revision === revision)),
  };
}

function operationOf(added: readonly DataFile[], removed: readonly DataFile[]): Snapshot['operation'] {
  if (removed.length === 0) return 'append';
  if (added.length === 0) return 'delete';
  return haveSameRows(added, removed) ? 'replace' : 'overwrite';
}

function filesOf(entries: readonly ManifestEntry[], wanted: ManifestEntry['status']): DataFile[] {
  return entries.filter(({ status }) => status === wanted).map(({ data_file }) => data_file);
}

function sumOf(counts: readonly Counts[]): Counts {
  return counts.reduce((sum, { files, rows }) => ({ files: sum.files + files, rows: sum.rows + rows }), {
    files: 0,
    rows: 0,
  });
}
