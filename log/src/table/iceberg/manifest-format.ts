import type { TableLayout } from '../table-file.ts';
import type { Manifest, Snapshot, TablePlace } from '../table-state.ts';
import { AvroFile } from './avro-file.ts';
import { DAY_FIELD, SPECS, schemaOf } from './metadata.ts';

export const STATUS = { existing: 0, added: 1, deleted: 2 } as const;

/** By column id. */
export type ByColumn<Value> = { key: number; value: Value }[];

export interface DataFile {
  readonly content: 0;
  readonly file_path: string;
  readonly file_format: 'PARQUET';
  readonly partition: { readonly timestamp_day?: number };
  readonly record_count: number;
  readonly file_size_in_bytes: number;
  readonly value_counts: ByColumn<number>;
  readonly null_value_counts: ByColumn<number>;
  readonly nan_value_counts: ByColumn<number>;
  readonly lower_bounds: ByColumn<Buffer>;
  readonly upper_bounds: ByColumn<Buffer>;
}

export interface ManifestEntry {
  readonly status: (typeof STATUS)[keyof typeof STATUS];
  readonly snapshot_id: number;
  readonly sequence_number: number;
  readonly file_sequence_number: number;
  readonly data_file: DataFile;
}

function field(id: number, name: string, type: unknown): object {
  return { name, type, 'field-id': id };
}

function optional(id: number, name: string, type: unknown): object {
  return { ...field(id, name, ['null', type]), default: null };
}

function record(name: string, fields: readonly object[]): object {
  return { type: 'record', name, fields };
}

/** A map's key and value have the two ids from `keyId`. */
function byColumn(id: number, name: string, keyId: number, type: string): object {
  const items = record(`k${keyId}_v${keyId + 1}`, [
    field(keyId, 'key', 'int'),
    field(keyId + 1, 'value', type),
  ]);
  return optional(id, name, { type: 'array', logicalType: 'map', items });
}

function entryFile(partitionFields: readonly object[]): AvroFile<ManifestEntry> {
  const dataFile = record('r2', [
    field(134, 'content', 'int'),
    field(100, 'file_path', 'string'),
    field(101, 'file_format', 'string'),
    field(102, 'partition', record('r102', partitionFields)),
    field(103, 'record_count', 'long'),
    field(104, 'file_size_in_bytes', 'long'),
    byColumn(109, 'value_counts', 119, 'long'),
    byColumn(110, 'null_value_counts', 121, 'long'),
    byColumn(137, 'nan_value_counts', 138, 'long'),
    byColumn(125, 'lower_bounds', 126, 'bytes'),
    byColumn(128, 'upper_bounds', 129, 'bytes'),
  ]);
  return new AvroFile(
    record('manifest_entry', [
      field(0, 'status', 'int'),
      optional(1, 'snapshot_id', 'long'),
      optional(3, 'sequence_number', 'long'),
      optional(4, 'file_sequence_number', 'long'),
      field(2, 'data_file', dataFile),
    ]),
  );
}

const BY_DAY = entryFile([
  optional(DAY_FIELD['field-id'], DAY_FIELD.name, { type: 'int', logicalType: 'date' }),
]);
const ACROSS_DAYS = entryFile([]);

const SUMMARY = record('r508', [
  field(509, 'contains_null', 'boolean'),
  optional(518, 'contains_nan', 'boolean'),
  optional(510, 'lower_bound', 'bytes'),
  optional(511, 'upper_bound', 'bytes'),
]);

const LIST = new AvroFile<object>(
  record('manifest_file', [
    field(500, 'manifest_path', 'string'),
    field(501, 'manifest_length', 'long'),
    field(502, 'partition_spec_id', 'int'),
    field(517, 'content', 'int'),
    field(515, 'sequence_number', 'long'),
    field(516, 'min_sequence_number', 'long'),
    field(503, 'added_snapshot_id', 'long'),
    field(504, 'added_files_count', 'int'),
    field(505, 'existing_files_count', 'int'),
    field(506, 'deleted_files_count', 'int'),
    field(512, 'added_rows_count', 'long'),
    field(513, 'existing_rows_count', 'long'),
    field(514, 'deleted_rows_count', 'long'),
    optional(507, 'partitions', { type: 'array', items: SUMMARY, 'element-id': 508 }),
  ]),
);

export function encodeManifest(
  entries: readonly ManifestEntry[],
  isByDay: boolean,
  layout: TableLayout,
): Buffer {
  const spec = isByDay ? SPECS.byDay : SPECS.acrossDays;
  return (isByDay ? BY_DAY : ACROSS_DAYS).encode(entries, {
    'format-version': 2,
    content: 'data',
    schema: JSON.stringify(schemaOf(layout)),
    'schema-id': layout.revision,
    'partition-spec': JSON.stringify(spec.fields),
    'partition-spec-id': spec['spec-id'],
  });
}

export function decodeManifest(file: Buffer, { days }: Manifest): ManifestEntry[] {
  return (days ? BY_DAY : ACROSS_DAYS).decode(file);
}

export function encodeManifestList(
  place: TablePlace,
  manifests: readonly Manifest[],
  snapshot: Snapshot,
): Buffer {
  const items = manifests.map(({ days, added, existing, deleted, ...manifest }) => ({
    manifest_path: place.urlOf(manifest.key),
    manifest_length: manifest.bytes,
    partition_spec_id: (days ? SPECS.byDay : SPECS.acrossDays)['spec-id'],
    content: 0,
    sequence_number: manifest.sequence,
    min_sequence_number: manifest.leastSequence,
    added_snapshot_id: manifest.snapshotId,
    added_files_count: added.files,
    existing_files_count: existing.files,
    deleted_files_count: deleted.files,
    added_rows_count: added.rows,
    existing_rows_count: existing.rows,
    deleted_rows_count: deleted.rows,
    partitions: days
      ? [{ contains_null: false, contains_nan: false, lower_bound: int(days[0]), upper_bound: int(days[1]) }]
      : [],
  }));
  return LIST.encode(items, {
    'format-version': 2,
    'snapshot-id': snapshot.id,
    'parent-snapshot-id': snapshot.parentId ?? 'null',
    'sequence-number': snapshot.sequence,
  });
}

function int(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeInt32LE(value);
  return bytes;
}
