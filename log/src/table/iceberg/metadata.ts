import { type Column, DAY_COLUMN, OWN_COLUMNS } from '@varve/protocol/table/terms';
import type { TableLayout } from '../table-file.ts';
import type { Snapshot, TablePlace, TableState } from '../table-state.ts';

export const DAY_FIELD = {
  name: DAY_COLUMN,
  transform: 'day',
  'source-id': OWN_COLUMNS.timestamp.id,
  'field-id': 1000,
};

/** A file is one segment, so one whose records are of several days cannot be in a day's partition. */
export const SPECS = {
  byDay: { 'spec-id': 0, fields: [DAY_FIELD] },
  acrossDays: { 'spec-id': 1, fields: [] },
};

/** Iceberg's table metadata, version 2, with the snapshots that have not expired by `now`. */
export function metadataOf(place: TablePlace, state: TableState, now: number): object {
  const snapshots = state.snapshots.filter(({ expiresAt = Number.POSITIVE_INFINITY }) => expiresAt > now);
  const last = snapshots.at(-1);
  const layout = state.layouts.at(-1) as TableLayout;
  return {
    'format-version': 2,
    'table-uuid': place.uuid,
    location: state.location,
    'last-sequence-number': last?.sequence ?? 0,
    'last-updated-ms': last?.at ?? Math.floor(now),
    'last-column-id': layout.lastId,
    'current-schema-id': layout.revision,
    schemas: state.layouts.map(schemaOf),
    'default-spec-id': SPECS.byDay['spec-id'],
    'partition-specs': Object.values(SPECS),
    'last-partition-id': DAY_FIELD['field-id'],
    'default-sort-order-id': 0,
    'sort-orders': [{ 'order-id': 0, fields: [] }],
    // That keeps an engine from deleting files that it thinks nobody needs.
    properties: { 'gc.enabled': 'false' },
    'current-snapshot-id': last?.id,
    refs: last ? { main: { 'snapshot-id': last.id, type: 'branch' } } : {},
    snapshots: snapshots.map((snapshot) => snapshotOf(place, snapshot)),
    'snapshot-log': snapshots.map(({ id, at }) => ({ 'snapshot-id': id, 'timestamp-ms': at })),
    'metadata-log': [],
  };
}

export function schemaOf({ revision, columns }: TableLayout): object {
  return { 'schema-id': revision, ...structOf(columns) };
}

function structOf(columns: readonly Column[]): object {
  const fields = columns.map((column) => ({
    id: column.id,
    name: column.name,
    required: column.isRequired ?? false,
    type: typeOf(column),
  }));
  return { type: 'struct', fields };
}

function typeOf({ kind, precision, scale, children = [] }: Column): unknown {
  const [first, second] = children as [Column, Column];
  switch (kind) {
    case 'struct':
      return structOf(children);
    case 'list':
      return { type: 'list', 'element-id': first.id, element: typeOf(first), 'element-required': false };
    case 'map':
      return {
        type: 'map',
        'key-id': first.id,
        key: typeOf(first),
        'value-id': second.id,
        value: typeOf(second),
        'value-required': false,
      };
    case 'decimal':
      return `decimal(${precision}, ${scale})`;
    default:
      return kind;
  }
}

function snapshotOf(place: TablePlace, snapshot: Snapshot): object {
  const { operation, added, deleted, total } = snapshot;
  const counts = {
    'added-data-files': added.files,
    'added-records': added.rows,
    'deleted-data-files': deleted.files,
    'deleted-records': deleted.rows,
    'total-data-files': total.files,
    'total-records': total.rows,
    'total-delete-files': 0,
    'total-position-deletes': 0,
    'total-equality-deletes': 0,
  };
  return {
    'snapshot-id': snapshot.id,
    'parent-snapshot-id': snapshot.parentId,
    'sequence-number': snapshot.sequence,
    'timestamp-ms': snapshot.at,
    'manifest-list': place.urlOf(snapshot.listKey),
    'schema-id': snapshot.revision,
    summary: {
      operation,
      ...Object.fromEntries(Object.entries(counts).map(([name, count]) => [name, String(count)])),
    },
  };
}
