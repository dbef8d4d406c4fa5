import { malformed, tooLarge } from '../../format-errors.ts';
import type { SchemaDefinition, SingleDefinition } from '../definition.ts';
import { MAX_SCHEMA_BYTES } from '../limits.ts';
import { show } from '../wording.ts';
import { inlineAvro } from './avro-references.ts';
import { bundleJsonSchema } from './json-references.ts';
import { linkProtobuf, protobufSourceOf } from './protobuf-references.ts';

export type SchemaType = 'AVRO' | 'JSON' | 'PROTOBUF';

export interface Referenced {
  /** As the schema that refers to it names it. */
  readonly name: string;
  readonly definition: SchemaDefinition;
}

const TYPE_OF: Partial<Record<SchemaDefinition['format'], SchemaType>> = {
  avro: 'AVRO',
  'json-schema': 'JSON',
  'protobuf-file': 'PROTOBUF',
  'protobuf-descriptors': 'PROTOBUF',
};

/** Nothing for the formats that only Pulsar has. */
export function schemaTypeOf({ format }: SchemaDefinition): SchemaType | undefined {
  return TYPE_OF[format];
}

/** It holds all that it needs of its references, and has yet to be parsed. Throws `FormatError`. */
export function selfContained(
  type: SchemaType,
  source: string,
  references: readonly Referenced[],
): SingleDefinition {
  const texts = new Map<string, string>();
  let bytes = Buffer.byteLength(source);
  for (const { name, definition } of references) {
    if (definition.format === 'key-value' || schemaTypeOf(definition) !== type)
      throw malformed(`its reference ${show(name)} is not of the type ${type}`);
    if (texts.has(name)) throw malformed(`it has two references named ${show(name)}`);
    texts.set(name, definition.text);
    bytes += Buffer.byteLength(definition.text);
  }
  if (bytes > 4 * MAX_SCHEMA_BYTES)
    throw tooLarge(`with its references it has over ${4 * MAX_SCHEMA_BYTES} bytes`);
  if (type === 'PROTOBUF') return { format: 'protobuf-file', text: linkProtobuf(source, texts) };
  if (type === 'JSON') return { format: 'json-schema', text: bundleJsonSchema(source, texts) };
  return { format: 'avro', text: texts.size === 0 ? source : inlineAvro(source, [...texts.values()]) };
}

/**
 * The text to give a client.
 * @param source what was registered, if that was not the definition's own text
 * @param serialized asks for Protobuf as a descriptor in base64
 */
export function sourceFor(
  definition: SingleDefinition,
  source: string | undefined,
  serialized: boolean,
): string {
  if (schemaTypeOf(definition) === 'PROTOBUF') return protobufSourceOf(definition.text, source, serialized);
  return source ?? definition.text;
}
