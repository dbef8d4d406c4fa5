/** Values that need no description. Each format is compatible only with itself. */
export const PLAIN_FORMATS = [
  'bytes',
  'string',
  'boolean',
  'int8',
  'int16',
  'int32',
  'int64',
  'float',
  'double',
  'date',
  'time',
  'timestamp',
  'instant',
  'local-date',
  'local-time',
  'local-date-time',
  /** Described in some other registry. */
  'external',
] as const;

/** In `json-as-avro` and `protobuf-as-avro`, an Avro schema describes data in the other encoding. */
export const DESCRIBED_FORMATS = [
  'avro',
  'json-as-avro',
  'protobuf-as-avro',
  'protobuf-descriptors',
  /** The same descriptors, where a value may be any message of the root file. */
  'protobuf-file',
  'json-schema',
] as const;

export type SingleFormat = (typeof PLAIN_FORMATS)[number] | (typeof DESCRIBED_FORMATS)[number];

export interface SingleDefinition {
  readonly format: SingleFormat;
  /** As its author wrote it. Empty for a plain format. */
  readonly text: string;
}

export interface KeyValueDefinition {
  readonly format: 'key-value';
  readonly key: SchemaDefinition;
  readonly value: SchemaDefinition;
  /** Whether the key travels as the message's key, and not inside its payload. */
  readonly separated: boolean;
}

export type SchemaDefinition = SingleDefinition | KeyValueDefinition;
