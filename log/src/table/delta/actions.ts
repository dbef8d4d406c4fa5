import { type Column, OWN_COLUMNS } from '@varve/protocol/table/terms';
import { boundsOf, millisOf, nullCountOf } from '../iceberg/data-file.ts';
import type { DataFile } from '../iceberg/manifest-format.ts';
import type { TableLayout } from '../table-file.ts';
import type { TablePlace } from '../table-state.ts';

/** One line of Delta Lake's log. */
export type Action = Partial<Record<'protocol' | 'metaData' | 'add' | 'remove' | 'commitInfo', object>>;

const TYPE_NAMES: Partial<Record<Column['kind'], string>> = {
  int: 'integer',
  timestamptz: 'timestamp',
  timestamp: 'timestamp_ntz',
};
/** The end of the year 9999. A later time has no text that every reader takes. */
const LATEST_MS = 253_402_300_799_999;

export function describingActions({ uuid }: TablePlace, { columns }: TableLayout): Action[] {
  const features = ['timestampNtz'];
  const protocol = columns.some(hasLocalTime)
    ? { minReaderVersion: 3, minWriterVersion: 7, readerFeatures: features, writerFeatures: features }
    : { minReaderVersion: 1, minWriterVersion: 2 };
  const format = { provider: 'parquet', options: {} };
  const metaData = {
    id: uuid,
    format,
    schemaString: JSON.stringify(structOf(columns)),
    partitionColumns: [],
    configuration: {},
  };
  return [{ protocol }, { metaData }];
}

export function addAction(place: TablePlace, file: DataFile, now: number, dataChange: boolean): Action {
  const stats = JSON.stringify(statisticsOf(file));
  return {
    add: {
      path: pathOf(place, file),
      partitionValues: {},
      size: file.file_size_in_bytes,
      modificationTime: now,
      dataChange,
      stats,
    },
  };
}

export function removeAction(place: TablePlace, file: DataFile, now: number, dataChange: boolean): Action {
  return { remove: { path: pathOf(place, file), deletionTimestamp: now, dataChange } };
}

function pathOf({ location }: TablePlace, { file_path }: DataFile): string {
  return file_path.slice(location.length + 1);
}

function statisticsOf(file: DataFile): object {
  const { partition, offset, timestamp, appendTime } = OWN_COLUMNS;
  const timesOf = (column: Column): string[] | undefined => {
    const bounds = millisOf(file, column);
    return bounds?.every((millis) => millis >= 0 && millis <= LATEST_MS)
      ? bounds.map((millis) => new Date(millis).toISOString())
      : undefined;
  };
  const bounds = [
    ...[partition, offset].map((column) => [column, boundsOf(file, column)?.map(Number)] as const),
    ...[timestamp, appendTime].map((column) => [column, timesOf(column)] as const),
  ];
  const byName = (pick: (each: (typeof bounds)[number]) => unknown): object =>
    Object.fromEntries(bounds.map((each) => [each[0].name, pick(each)]));
  return {
    numRecords: file.record_count,
    minValues: byName(([, ends]) => ends?.[0]),
    maxValues: byName(([, ends]) => ends?.[1]),
    nullCount: byName(([column]) => nullCountOf(file, column)),
  };
}

function hasLocalTime({ kind, children = [] }: Column): boolean {
  return kind === 'timestamp' || children.some(hasLocalTime);
}

function structOf(columns: readonly Column[]): object {
  return {
    type: 'struct',
    fields: columns.map((column) => ({
      name: column.storedName,
      type: typeOf(column),
      nullable: true,
      metadata: {},
    })),
  };
}

function typeOf({ kind, precision, scale, children = [] }: Column): unknown {
  if (kind === 'struct') return structOf(children);
  const [first, second] = children.map(typeOf);
  if (kind === 'list') return { type: 'array', elementType: first, containsNull: true };
  if (kind === 'map') return { type: 'map', keyType: first, valueType: second, valueContainsNull: true };
  return kind === 'decimal' ? `decimal(${precision},${scale})` : (TYPE_NAMES[kind] ?? kind);
}
