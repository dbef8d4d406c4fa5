import { type Columns, evolved, type Kind, type Shape } from '@varve/protocol/table/terms';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { parquetSchemaOf } from '../parquet/parquet-schema.ts';
import type { Action } from './actions.ts';

function shape(name: string, kind: Kind, ...children: Shape[]): Shape {
  return children.length > 0 ? { name, kind, children } : { name, kind };
}

const TEXT = shape('', 'string');
const PROTOCOL = [
  shape('minReaderVersion', 'int'),
  shape('minWriterVersion', 'int'),
  shape('readerFeatures', 'list', TEXT),
  shape('writerFeatures', 'list', TEXT),
];
const METADATA = [
  shape('id', 'string'),
  shape('format', 'struct', shape('provider', 'string'), shape('options', 'map', TEXT, TEXT)),
  shape('schemaString', 'string'),
  shape('partitionColumns', 'list', TEXT),
  shape('configuration', 'map', TEXT, TEXT),
];
const ADD = [
  shape('path', 'string'),
  shape('partitionValues', 'map', TEXT, TEXT),
  shape('size', 'long'),
  shape('modificationTime', 'long'),
  shape('dataChange', 'boolean'),
  shape('stats', 'string'),
];
const { columns: COLUMNS } = evolved({ columns: [], lastId: 0 }, [
  shape('protocol', 'struct', ...PROTOCOL),
  shape('metaData', 'struct', ...METADATA),
  shape('add', 'struct', ...ADD),
]) as Columns;

/** A Parquet file with a row for each action. */
export function encodeCheckpoint(actions: readonly Action[]): Uint8Array {
  const rows = actions.map(({ add, ...others }): Action => {
    if (!add) return others;
    const { size, modificationTime } = add as Record<'size' | 'modificationTime', number>;
    return { add: { ...add, size: BigInt(size), modificationTime: BigInt(modificationTime) } };
  });
  const columnData = COLUMNS.map(({ name }) => ({
    name,
    data: rows.map((row) => row[name as keyof Action] ?? null),
  }));
  return new Uint8Array(
    parquetWriteBuffer({
      columnData,
      schema: parquetSchemaOf(COLUMNS, 'footer').elements,
      statistics: false,
    }),
  );
}
