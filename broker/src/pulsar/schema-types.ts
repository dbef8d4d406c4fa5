import type { SchemaType } from '@varve/protocol/pulsar';
import type { SchemaDefinition, SingleDefinition, SingleFormat } from '@varve/protocol/schema/terms';
import { quote } from '../catalog/names.ts';
import { invalidSchema } from '../schemas/schema-parser.ts';

export type Format = SchemaDefinition['format'];

/** Pulsar has a number for each on the wire, and a name in its REST API and in a key-value schema's properties. */
const TYPES: Record<Format, { readonly wire: SchemaType; readonly name: string }> = {
  bytes: { wire: 'none', name: 'BYTES' },
  string: { wire: 'string', name: 'STRING' },
  boolean: { wire: 'bool', name: 'BOOLEAN' },
  int8: { wire: 'int8', name: 'INT8' },
  int16: { wire: 'int16', name: 'INT16' },
  int32: { wire: 'int32', name: 'INT32' },
  int64: { wire: 'int64', name: 'INT64' },
  float: { wire: 'float', name: 'FLOAT' },
  double: { wire: 'double', name: 'DOUBLE' },
  date: { wire: 'date', name: 'DATE' },
  time: { wire: 'time', name: 'TIME' },
  timestamp: { wire: 'timestamp', name: 'TIMESTAMP' },
  instant: { wire: 'instant', name: 'INSTANT' },
  'local-date': { wire: 'localDate', name: 'LOCAL_DATE' },
  'local-time': { wire: 'localTime', name: 'LOCAL_TIME' },
  'local-date-time': { wire: 'localDateTime', name: 'LOCAL_DATE_TIME' },
  external: { wire: 'external', name: 'EXTERNAL' },
  avro: { wire: 'avro', name: 'AVRO' },
  'json-as-avro': { wire: 'json', name: 'JSON' },
  'protobuf-as-avro': { wire: 'protobuf', name: 'PROTOBUF' },
  'protobuf-descriptors': { wire: 'protobufNative', name: 'PROTOBUF_NATIVE' },
  'key-value': { wire: 'keyValue', name: 'KEY_VALUE' },
  // Only the registry for Kafka's clients makes these. They come last, so that no type of Pulsar's is read as one.
  'protobuf-file': { wire: 'protobufNative', name: 'PROTOBUF_NATIVE' },
  'json-schema': { wire: 'none', name: 'JSON' },
};
const FORMATS = Object.keys(TYPES) as Format[];
const TYPE_NAMES = [...new Set(FORMATS.map(typeNameOf))];

export function wireTypeOf(format: Format): SchemaType {
  return TYPES[format].wire;
}

export function typeNameOf(format: Format): string {
  return TYPES[format].name;
}

/** Nothing for the types by which a client says that it has no schema of its own. */
export function formatOfWireType(type: SchemaType): Format | undefined {
  return type === 'none' ? undefined : FORMATS.find((format) => TYPES[format].wire === type);
}

export function formatOfTypeName(name: string): Format {
  const format = name === 'NONE' ? 'bytes' : FORMATS.find((each) => TYPES[each].name === name);
  if (format) return format;
  throw invalidSchema(`its type ${quote(name)} is not one of ${TYPE_NAMES.join(', ')}`);
}

/** Where there is nothing to define, Python sends `null`. Clients' parsers would refuse a byte order mark. */
export function singleDefinition(format: SingleFormat, text: string): SingleDefinition {
  return { format, text: text === 'null' ? '' : text.replace(/^\uFEFF/, '') };
}
