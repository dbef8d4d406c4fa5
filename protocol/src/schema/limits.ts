import { KiB } from '@varve/runtime';

/** Of a definition and its properties, as JSON. */
export const MAX_SCHEMA_BYTES = 512 * KiB;
/** Of JSON objects and arrays. A record inside a record takes three or four levels. */
export const MAX_JSON_DEPTH = 200;
/** Key-value pairs inside key-value pairs. */
export const MAX_PAIR_DEPTH = 4;
/** Avro's records, enums and fixed types, or Protobuf's files. */
export const MAX_NAMED_TYPES = 1000;
/** Avro's uses of a type, Protobuf's declarations, or a JSON Schema's subschemas. Parsing takes time for each. */
export const MAX_TYPES = 10_000;
/** With its namespace or package. */
export const MAX_NAME_LENGTH = 1024;
/** Two recursive schemas can have as many pairs of fields as the product of their sizes. */
export const MAX_COMPARISON_STEPS = 500_000;
/** Of a JSON Schema's `$ref` that leads straight to another. */
export const MAX_REFERENCE_DEPTH = 32;
/** Of .proto text, where each comma counts too. */
export const MAX_PROTO_STATEMENTS = 5000;
/** Of the braces in .proto text. */
export const MAX_PROTO_DEPTH = 30;
