import type { RecordType } from '@varve/metadata';
import { z } from 'zod';
import { segmentsPrefix } from '../objects/object-keys.ts';
import { FIRST_LAYOUT, layoutSchema } from './table-file.ts';

const countsSchema = z.object({ files: z.int(), rows: z.int() });
export type Counts = z.infer<typeof countsSchema>;

const manifestSchema = z.object({
  key: z.string(),
  bytes: z.int(),
  /** The first and last day of its files, if each of them lies within one. */
  days: z.tuple([z.int(), z.int()]).optional(),
  snapshotId: z.int(),
  sequence: z.int(),
  leastSequence: z.int(),
  added: countsSchema,
  existing: countsSchema,
  deleted: countsSchema,
});
export type Manifest = z.infer<typeof manifestSchema>;

const snapshotSchema = z.object({
  id: z.int(),
  parentId: z.int().optional(),
  sequence: z.int(),
  at: z.int(),
  /** Set once another has followed it. */
  expiresAt: z.int().optional(),
  listKey: z.string(),
  revision: z.int(),
  operation: z.enum(['append', 'replace', 'overwrite', 'delete']),
  added: countsSchema,
  deleted: countsSchema,
  total: countsSchema,
});
export type Snapshot = z.infer<typeof snapshotSchema>;

const deltaSchema = z.object({
  /** The log has the versions from the first up to the next. The first is also a checkpoint. None is ever used again. */
  firstVersion: z.int(),
  nextVersion: z.int(),
  /** That of the layout that it has been told of. */
  revision: z.int(),
  /** Objects that are to be copied to their places in the log. Whoever does so writes the same bytes. */
  staged: z.array(z.object({ from: z.string(), to: z.string() })),
});
export type DeltaState = z.infer<typeof deltaSchema>;

const stateSchema = z.object({
  /** Of the folder that holds all its files. Manifests name them in full. */
  location: z.string(),
  /** One more than the highest that it has heard from. */
  partitionCount: z.int(),
  /** As its partitions last had it set. */
  snapshotMs: z.int(),
  /** Those of its snapshots, oldest first. */
  layouts: z.array(layoutSchema).min(1),
  snapshots: z.array(snapshotSchema),
  /** Those of the last snapshot. */
  manifests: z.array(manifestSchema),
  metadataKey: z.string().optional(),
  delta: deltaSchema,
  /** The keys of files that are being written. Each is here before its first byte is sent. */
  writing: z.array(z.string()),
  /** Those of files that the last snapshot has let go of, until their deletion is ordered. */
  garbage: z.array(z.string()),
});

/** What a table's keeper has published. Every change is a compare-and-set, so any broker may be the keeper. */
export type TableState = z.infer<typeof stateSchema>;
export const stateRecord: RecordType<TableState> = { name: 'table', format: 1, schema: stateSchema };

export function emptyState(location: string): TableState {
  const delta = { firstVersion: 0, nextVersion: 0, revision: 0, staged: [] };
  return {
    location,
    partitionCount: 0,
    snapshotMs: 0,
    layouts: [FIRST_LAYOUT],
    snapshots: [],
    manifests: [],
    delta,
    writing: [],
    garbage: [],
  };
}

/** Where a table's files are, by their keys and as other engines name them. */
export class TablePlace {
  readonly folder: string;
  readonly location: string;
  /** The same for as long as the topic exists. */
  readonly uuid: string;
  private readonly storeUrl: string;

  constructor(storeUrl: string, clusterId: string, topicId: number) {
    // Iceberg's readers undo no escapes in a location.
    this.storeUrl = storeUrl.startsWith('file:') ? decodeURIComponent(storeUrl) : storeUrl;
    this.folder = `${segmentsPrefix(clusterId)}${topicId}`;
    this.location = this.urlOf(this.folder);
    const digits = clusterId.slice(0, 18) + topicId.toString(16).padStart(14, '0');
    this.uuid = digits.replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  }

  get metadataPrefix(): string {
    return `${this.folder}/metadata/`;
  }

  get deltaPrefix(): string {
    return `${this.folder}/_delta_log/`;
  }

  urlOf(key: string): string {
    return `${this.storeUrl}/${key}`;
  }

  keyOf(url: string): string {
    return url.slice(this.storeUrl.length + 1);
  }

  deltaKey(version: number, kind: 'json' | 'checkpoint.parquet'): string {
    return `${this.deltaPrefix}${String(version).padStart(20, '0')}.${kind}`;
  }

  deltaKeys({ firstVersion, nextVersion }: DeltaState): string[] {
    const commits = Array.from({ length: nextVersion - firstVersion }, (_, at) =>
      this.deltaKey(firstVersion + at, 'json'),
    );
    return commits.length > 0 ? [this.deltaKey(firstVersion, 'checkpoint.parquet'), ...commits] : [];
  }

  /** All that the table needs now, but for data files. A version of Delta's log may still be where it was staged. */
  storedKeysIn({ snapshots, manifests, metadataKey, delta }: TableState): string[] {
    const current = [metadataKey, snapshots.at(-1)?.listKey].filter((key) => key !== undefined);
    const log = this.deltaKeys(delta).map((key) => delta.staged.find(({ to }) => to === key)?.from ?? key);
    return [...current, ...manifests.map(({ key }) => key), ...log];
  }

  /** All that the state accounts for, but for data files. */
  keysIn(state: TableState): string[] {
    const { delta, writing, garbage } = state;
    return [...this.storedKeysIn(state), ...delta.staged.map(({ to }) => to), ...writing, ...garbage];
  }
}
