import type { DescFile, DescMessage } from '@bufbuild/protobuf';
import { sha256 } from '@noble/hashes/sha2.js';
import { FormatError } from '@varve/runtime';
import { malformed, tooLarge } from '../format-errors.ts';
import { normalise } from './avro/normalise.ts';
import type { AvroTree } from './avro/tree.ts';
import { validate } from './avro/validate.ts';
import type { KeyValueDefinition, SchemaDefinition } from './definition.ts';
import { canonicalJson, parseJson } from './json.ts';
import { JsonSchemaDocument } from './json-schema/document.ts';
import { MAX_PAIR_DEPTH, MAX_SCHEMA_BYTES } from './limits.ts';
import { fileOutlineOf, outlineOf, rootFileOf, rootMessageOf } from './protobuf/descriptors.ts';

export interface ParsedSchema {
  readonly format: SchemaDefinition['format'];
  /** Equal for two ways of writing one schema. It is stored, so how it is made must never change. */
  readonly fingerprint: string;
  readonly avro?: AvroTree;
  readonly protobuf?: DescMessage;
  readonly protobufFile?: DescFile;
  readonly jsonSchema?: JsonSchemaDocument;
  readonly pair?: { readonly key: ParsedSchema; readonly value: ParsedSchema; readonly separated: boolean };
}

/** Throws a `FormatError` that says what is wrong with it. */
export function parseSchema(definition: SchemaDefinition): ParsedSchema {
  return parse(definition, 0);
}

function parse(definition: SchemaDefinition, depth: number): ParsedSchema {
  if (definition.format === 'key-value') return parsePair(definition, depth + 1);
  const { format, text } = definition;
  if (Buffer.byteLength(text) > MAX_SCHEMA_BYTES)
    throw tooLarge(`it has more than ${MAX_SCHEMA_BYTES} bytes`);
  switch (format) {
    case 'avro':
    case 'json-as-avro':
    case 'protobuf-as-avro': {
      const avro = normalise(parseJson(text));
      validate(avro);
      return { format, fingerprint: fingerprintOf(format, avro.root), avro };
    }
    case 'protobuf-descriptors': {
      const protobuf = rootMessageOf(text);
      return { format, fingerprint: fingerprintOf(format, outlineOf([protobuf])), protobuf };
    }
    case 'protobuf-file': {
      const protobufFile = rootFileOf(text);
      return { format, fingerprint: fingerprintOf(format, fileOutlineOf(protobufFile)), protobufFile };
    }
    case 'json-schema': {
      const jsonSchema = new JsonSchemaDocument(parseJson(text));
      return { format, fingerprint: fingerprintOf(format, jsonSchema.root), jsonSchema };
    }
    default:
      if (text !== '' && format !== 'external') throw malformed(`the format ${format} takes no definition`);
      return { format, fingerprint: fingerprintOf(format, text) };
  }
}

function parsePair(definition: KeyValueDefinition, depth: number): ParsedSchema {
  if (depth > MAX_PAIR_DEPTH)
    throw tooLarge(`its key-value pairs are nested more than ${MAX_PAIR_DEPTH} deep`);
  const part = (side: 'key' | 'value'): ParsedSchema => {
    try {
      return parse(definition[side], depth);
    } catch (error) {
      throw error instanceof FormatError
        ? new FormatError(error.code, `in its ${side}, ${error.message}`)
        : error;
    }
  };
  const { format, separated } = definition;
  const pair = { key: part('key'), value: part('value'), separated };
  const fingerprint = fingerprintOf(format, [pair.key.fingerprint, pair.value.fingerprint, separated]);
  return { format, fingerprint, pair };
}

function fingerprintOf(format: string, meaning: unknown): string {
  const hash = sha256(Buffer.from(canonicalJson([format, meaning])));
  return Buffer.from(hash).toString('hex', 0, 16);
}
