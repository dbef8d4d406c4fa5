import type { TopicSchema } from '@varve/log';
import { toError } from '@varve/runtime';
import { BrokerError } from '../../broker-error.ts';
import { codecOf } from './codecs.ts';

const MAX_PROBLEM_LENGTH = 500;
const FIRST_MESSAGE = [0];

/** Pulsar's clients find a value's schema in its metadata, and Confluent's deserializers in a prefix. */
export type Framing = 'schema' | 'registry';

export interface EncodedValue {
  readonly bytes: Buffer;
  readonly schemaVersion?: number;
}

/** @param text JSON, unless the schema is plain text or bytes */
export function encodeUnder(schema: TopicSchema, text: string, framing: Framing): EncodedValue {
  if (framing === 'schema') return { bytes: encode(schema, text, undefined), schemaVersion: schema.version };
  if (schema.registryId === undefined) throw refusal(schema, 'it has no id in the schema registry');
  const isProtobuf = schema.definition.format.startsWith('protobuf');
  // A zero, the id, and for Protobuf another zero, which stands for its file's first message.
  const prefix = Buffer.alloc(isProtobuf ? 6 : 5);
  prefix.writeUInt32BE(schema.registryId, 1);
  return { bytes: Buffer.concat([prefix, encode(schema, text, isProtobuf ? FIRST_MESSAGE : undefined)]) };
}

function encode(schema: TopicSchema, text: string, message: readonly number[] | undefined): Buffer {
  const { format } = schema.definition;
  if (format === 'string' || format === 'bytes') return Buffer.from(text);
  const codec = codecOf(schema.definition, message);
  if (!codec) throw refusal(schema, `a schema of the type ${format} does not say how to encode; use base64`);
  try {
    return codec.encode(text);
  } catch (error) {
    throw refusal(schema, toError(error).message.slice(0, MAX_PROBLEM_LENGTH));
  }
}

function refusal({ version }: TopicSchema, problem: string): BrokerError {
  return new BrokerError('NOT_ALLOWED', `value is invalid under schema version ${version}: ${problem}`);
}
