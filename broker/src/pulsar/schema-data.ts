import { MAX_PAIR_DEPTH, MAX_SCHEMA_BYTES, type SchemaDefinition } from '@varve/protocol/schema/terms';
import { z } from 'zod';
import { invalidSchema } from '../schemas/schema-parser.ts';
import type { Schema } from '../schemas/schema-records.ts';
import { type Format, formatOfTypeName, singleDefinition } from './schema-types.ts';

const SIZE_BYTES = 4;
const propertiesShape = z.record(z.string(), z.string().nullable());

/** Pulsar's schema data is text, or for a key-value pair two sized parts whose types are in the properties. */
export function readSchemaData(format: Format, data: Buffer, properties: Schema['properties']): Schema {
  if (data.length > MAX_SCHEMA_BYTES) {
    throw invalidSchema(`it has ${data.length} bytes, and the limit is ${MAX_SCHEMA_BYTES}`);
  }
  const byKey = new Map(properties.map(({ key, value }) => [key, value]));
  return { definition: definitionOf(format, data, byKey, 1), properties };
}

export function schemaDataOf(definition: SchemaDefinition): Buffer {
  // Pulsar's clients would parse it as Avro, so they are told that the topic has bytes.
  if (definition.format === 'json-schema') return Buffer.alloc(0);
  if (definition.format !== 'key-value') return Buffer.from(definition.text);
  return joinParts(schemaDataOf(definition.key), schemaDataOf(definition.value));
}

export function joinParts(key: Buffer, value: Buffer): Buffer {
  const sized = [key, value].flatMap((part) => {
    const size = Buffer.alloc(SIZE_BYTES);
    size.writeInt32BE(part.length);
    return [size, part];
  });
  return Buffer.concat(sized);
}

function definitionOf(
  format: Format,
  data: Buffer,
  properties: ReadonlyMap<string, string | null>,
  depth: number,
): SchemaDefinition {
  if (format !== 'key-value') return singleDefinition(format, data.toString());
  if (depth > MAX_PAIR_DEPTH)
    throw invalidSchema(`its key-value pairs are nested more than ${MAX_PAIR_DEPTH} deep`);
  const part = (side: 'key' | 'value', bytes: Buffer): SchemaDefinition => {
    const inner = formatOfTypeName(properties.get(`${side}.schema.type`) ?? 'BYTES');
    const innerProperties =
      inner === 'key-value' ? propertiesIn(properties, `${side}.schema.properties`) : [];
    return definitionOf(inner, bytes, new Map(innerProperties), depth + 1);
  };
  const [key, rest] = cutPart(data);
  const [value] = cutPart(rest);
  const separated = properties.get('kv.encoding.type') === 'SEPARATED';
  return { format, key: part('key', key), value: part('value', value), separated };
}

/** A part with no definition has the size 0 or -1. */
function cutPart(data: Buffer): [part: Buffer, rest: Buffer] {
  const end = SIZE_BYTES + (data.length < SIZE_BYTES ? 0 : Math.max(0, data.readInt32BE()));
  if (end > data.length) throw invalidSchema('its key and value definitions are cut short');
  return [data.subarray(SIZE_BYTES, end), data.subarray(end)];
}

function propertiesIn(
  properties: ReadonlyMap<string, string | null>,
  key: string,
): [string, string | null][] {
  try {
    return Object.entries(propertiesShape.parse(JSON.parse(properties.get(key) || '{}')));
  } catch {
    throw invalidSchema(`its property ${key} is not a JSON object of strings`);
  }
}
