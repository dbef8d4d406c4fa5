import type { SchemaDefinition } from '@varve/protocol/schema/terms';
import { z } from 'zod';
import { joinParts, readSchemaData } from '../../pulsar/schema-data.ts';
import { formatOfTypeName, typeNameOf } from '../../pulsar/schema-types.ts';
import { invalidSchema } from '../../schemas/schema-parser.ts';
import type { Schema } from '../../schemas/schema-records.ts';
import type { SchemaVersion } from '../../schemas/schema-registry.ts';
import { nullableTextMap } from '../../text-map.ts';
import { check, jsonOf } from '../request.ts';

const uploadShape = z.object({
  type: z.string(),
  schema: z.string().nullish(),
  properties: nullableTextMap.nullish(),
});

/** Reads `{ type, schema, properties }`, where `schema` is a string, even if it holds JSON. */
export function uploadedSchema(body: unknown): Schema {
  const upload = check('the body', uploadShape, jsonOf(body));
  const format = formatOfTypeName(upload.type);
  const text = upload.schema ?? '';
  const given = Object.entries(upload.properties ?? {});
  const properties = given.flatMap(([key, value]) => (value === null ? [] : [{ key, value }]));
  return readSchemaData(format, format === 'key-value' ? pairData(text) : Buffer.from(text), properties);
}

export function describeVersion({ version, createdAt, definition, properties }: SchemaVersion): object {
  return {
    version,
    type: typeNameOf(definition.format),
    timestamp: createdAt,
    data: definition.format === 'key-value' ? pairText(definition) : definition.text,
    properties: Object.fromEntries(properties.map(({ key, value }) => [key, value])),
  };
}

/** Over HTTP a pair is `{ "key": …, "value": … }`, with `""` for a part that has no definition. */
function pairData(text: string): Buffer {
  const partOf = (json: unknown): Buffer => Buffer.from(json === '' ? '' : JSON.stringify(json));
  try {
    const { key, value } = JSON.parse(text);
    return joinParts(partOf(key), partOf(value));
  } catch {
    throw invalidSchema('a KEY_VALUE schema is a JSON object with a key and a value');
  }
}

function pairText(definition: SchemaDefinition): string {
  if (definition.format === 'key-value') {
    return `{"key":${pairText(definition.key)},"value":${pairText(definition.value)}}`;
  }
  return definition.format === 'external' || definition.text === '' ? '""' : definition.text;
}
