import type { AllowedFiles } from '../allowed-files.ts';
import { type SourceWorker, soundly } from '../job.ts';
import { goOnAfter, SourceError } from '../source-error.ts';
import type { Field } from '../source-records.ts';
import type { ListedFile, Manifest } from './manifests.ts';
import { structFieldsIn } from './table-fields.ts';
import { type Snapshot, specOf, type TableMetadata } from './table-metadata.ts';

/** Their list is held in memory while they are indexed. */
const MAX_FILES = 200_000;

export interface SnapshotToRead {
  readonly metadata: TableMetadata;
  readonly snapshot: Snapshot;
  readonly fields: readonly Field[];
  /** All of its files, and not just those that it added. */
  readonly isWhole: boolean;
}

/**
 * The files whose rows are to become records. Their order depends only on the snapshot's own manifests, which never
 * change, so a count says how far any owner has come.
 */
export async function filesOf(
  files: AllowedFiles,
  worker: SourceWorker,
  wanted: SnapshotToRead,
): Promise<ListedFile[]> {
  const { metadata, snapshot, fields, isWhole } = wanted;
  const { 'snapshot-id': id, 'manifest-list': listUrl } = snapshot;
  if (!listUrl) throw refusal(snapshot, 'has no manifest list');
  const listed = await soundly(listUrl, worker.call('manifests', await files.readWhole(listUrl)));
  const manifests = isWhole
    ? oldestFirst(listed)
    : listed.filter((each) => (each.added_snapshot_id ?? id) === id);
  const columns = new Map([...structFieldsIn(fields)].map((field) => [field.id, field]));

  const found: ListedFile[] = [];
  for (const manifest of manifests) {
    const spec = specOf(metadata, manifest.partition_spec_id);
    if (!spec) throw refusal(snapshot, `uses the unknown partition spec ${manifest.partition_spec_id}`);
    const identities = spec.map((part) =>
      part.transform === 'identity' ? columns.get(part['source-id']) : undefined,
    );
    const bytes = await files.readWhole(manifest.manifest_path);
    const inManifest = await soundly(
      manifest.manifest_path,
      worker.call('files', { bytes, manifest, identities }),
    );
    for (const file of oldestAdderFirst(inManifest)) {
      if (isWhole || (file.isAdded && file.snapshotId === id)) found.push(file);
    }
    if (found.length > MAX_FILES) throw refusal(snapshot, `has over ${MAX_FILES} files`);
  }
  checkFiles(wanted, found);
  return found.filter(({ rowCount }) => rowCount > 0).sort((a, b) => a.sequence - b.sequence);
}

/** Version 1 has no sequence numbers, but its writers put new manifests first. */
function oldestFirst(manifests: readonly Manifest[]): readonly Manifest[] {
  const unnumbered = manifests.filter((manifest) => manifest.sequence_number === 0);
  return [...unnumbered.reverse(), ...manifests.filter((manifest) => manifest.sequence_number > 0)];
}

/** A manifest that was merged from several has their files in that order too. */
function oldestAdderFirst(files: readonly ListedFile[]): ListedFile[] {
  const byAdder = new Map<string | undefined, ListedFile[]>();
  for (const file of files) {
    const added = byAdder.get(file.snapshotId) ?? [];
    added.push(file);
    byAdder.set(file.snapshotId, added);
  }
  return [...byAdder.values()].reverse().flat();
}

/** All are checked before the first is indexed, so that a snapshot that is refused gives no records. */
function checkFiles({ snapshot, isWhole }: SnapshotToRead, files: readonly ListedFile[]): void {
  for (const { url, format, holdsDeletes } of files) {
    if (holdsDeletes) throw refusal(snapshot, `has the delete file ${url}, which Varve does not apply`);
    if (format !== 'PARQUET') throw refusal(snapshot, `has the file ${url}, which is not Parquet`);
  }
  const stated = isWhole ? undefined : snapshot.summary?.['added-records'];
  const rowCount = files.reduce((sum, file) => sum + file.rowCount, 0);
  if (stated !== undefined && Number(stated) !== rowCount)
    throw refusal(snapshot, `says that it added ${stated} rows, and its manifests list ${rowCount}`);
}

function refusal({ 'snapshot-id': id }: Snapshot, problem: string): SourceError {
  return new SourceError(`snapshot ${id} ${problem}`, goOnAfter(id));
}
