import { z } from 'zod';
import { SourceError } from '../source-error.ts';
import type { Field } from '../source-records.ts';
import type { TableMetadata } from './table-metadata.ts';

const NAME_MAPPING = 'schema.name-mapping.default';

type Shape = Pick<Field, 'type' | 'children'>;

const shapeSchema: z.ZodType<Shape> = z.lazy(() =>
  z.union([
    z.string().transform((type): Shape => ({ type })),
    z
      .object({ type: z.literal('struct'), fields: fieldsSchema })
      .transform(({ type, fields }): Shape => ({ type, children: fields })),
    z.object({ type: z.literal('list'), 'element-id': z.int(), element: shapeSchema }).transform(
      (list): Shape => ({
        type: list.type,
        children: [{ id: list['element-id'], name: 'element', ...list.element }],
      }),
    ),
    z
      .object({
        type: z.literal('map'),
        'key-id': z.int(),
        key: shapeSchema,
        'value-id': z.int(),
        value: shapeSchema,
      })
      .transform(
        (map): Shape => ({
          type: map.type,
          children: [
            { id: map['key-id'], name: 'key', ...map.key },
            { id: map['value-id'], name: 'value', ...map.value },
          ],
        }),
      ),
  ]),
);

const fieldsSchema: z.ZodType<Field[]> = z.array(
  z
    .object({ id: z.int(), name: z.string(), type: shapeSchema })
    .transform(({ id, name, type }): Field => ({ id, name, ...type })),
);

interface MappedName {
  readonly 'field-id'?: number | null | undefined;
  readonly names: string[];
  readonly fields?: MappedName[] | null | undefined;
}

const mappingSchema: z.ZodType<MappedName[]> = z.array(
  z.object({
    'field-id': z.int().nullish(),
    names: z.array(z.string()),
    fields: z.lazy(() => mappingSchema).nullish(),
  }),
);

/** The columns of one of the table's schemas, or else of its current one. */
export function fieldsOf(metadata: TableMetadata, schemaId?: number | null): Field[] {
  const wanted = schemaId ?? metadata['current-schema-id'];
  const schema = metadata.schemas.find((each) => each['schema-id'] === wanted) ?? metadata.schema;
  const parsed = fieldsSchema.safeParse(schema?.fields);
  if (!parsed.success)
    throw new SourceError(`the table's schema ${wanted} is missing or invalid`, 'mend the table');
  const aliases = new Map(aliasesIn(mappingOf(metadata)));
  return parsed.data.map((field) => withAliases(field, aliases));
}

/** Those that a partition can be made of: all but what is in a list or a map. */
export function* structFieldsIn(fields: readonly Field[]): Generator<Field> {
  for (const field of fields) {
    yield field;
    if (field.type === 'struct') yield* structFieldsIn(field.children ?? []);
  }
}

function mappingOf({ properties }: TableMetadata): MappedName[] {
  try {
    return mappingSchema.parse(JSON.parse(String(properties[NAME_MAPPING] ?? '[]')));
  } catch {
    throw new SourceError(`the table's property ${NAME_MAPPING} is invalid`, 'mend the table');
  }
}

function* aliasesIn(mapping: readonly MappedName[]): Generator<[number, string[]]> {
  for (const { 'field-id': id, names, fields } of mapping) {
    if (typeof id === 'number') yield [id, names];
    yield* aliasesIn(fields ?? []);
  }
}

function withAliases(field: Field, aliases: ReadonlyMap<number, string[]>): Field {
  const children = field.children?.map((child) => withAliases(child, aliases));
  return { ...field, aliases: aliases.get(field.id), children };
}
