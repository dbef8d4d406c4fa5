import { invariant, KiB } from '@varve/runtime';
import { SourceError } from './source-error.ts';
import type { Field, SourceMarks } from './source-records.ts';

/** They are in the partition's record, which must fit a node of ZooKeeper's. */
const MAX_SCHEMAS_BYTES = 384 * KiB;

type Schemas = SourceMarks['schemas'];

export function fieldsAt(schemas: Schemas, offset: number): readonly Field[] {
  const schema = schemas.findLast(({ firstOffset }) => firstOffset <= offset);
  invariant(schema, 'a kept segment of a followed table has a schema');
  return schema.fields;
}

/** The schemas once a segment with these fields is added, less those that no kept segment has. */
export function schemasWith(
  before: Schemas,
  fields: readonly Field[],
  kept: { readonly startOffset: number; readonly endOffset: number },
): Schemas {
  const isSame = canonical(before.at(-1)?.fields ?? []) === canonical(fields) && before.length > 0;
  const all = isSame ? before : [...before, { firstOffset: kept.endOffset, fields: [...fields] }];
  const oldest = all.findLastIndex(({ firstOffset }) => firstOffset <= kept.startOffset);
  const schemas = all.slice(Math.max(oldest, 0));
  if (Buffer.byteLength(JSON.stringify(schemas)) <= MAX_SCHEMAS_BYTES) return schemas;
  throw new SourceError(
    `the schemas of the topic's records would take over ${MAX_SCHEMAS_BYTES} bytes`,
    'truncate the topic, so that the older ones can be forgotten',
  );
}

function canonical(fields: readonly Field[]): string {
  return JSON.stringify(fields, ['id', 'name', 'type', 'aliases', 'children']);
}
