import type { SchemaDefinition } from '../schema/definition.ts';
import { MAX_PROTO_DEPTH } from '../schema/limits.ts';

const MAGIC = 0;
/** The magic byte, and the schema's id. */
const HEAD_BYTES = 5;
const FIRST_MESSAGE = [0];
const MAX_INDEX_BYTES = 3;

/** What Confluent's serializers put before a value. */
export interface Frame {
  readonly length: number;
  /** Equal for two frames only if their bytes are. */
  readonly key: number | string;
  /** Of Protobuf: the indexes of a message in the schema's file. */
  readonly message?: readonly number[];
}

/** Nothing if the value does not start as a frame does. */
export function registryIdOf(value: Buffer): number | undefined {
  return value.length >= HEAD_BYTES && value[0] === MAGIC ? value.readUInt32BE(1) : undefined;
}

/** Of a value that has a registry id. Nothing if it is malformed. */
export function frameOf(value: Buffer, format: SchemaDefinition['format']): Frame | undefined {
  const id = value.readUInt32BE(1);
  if (format !== 'protobuf-file' && format !== 'protobuf-descriptors') return { length: HEAD_BYTES, key: id };
  // A count and then as many indexes follow, and a count of none stands for the first message.
  if (value[HEAD_BYTES] === 0) return { length: HEAD_BYTES + 1, key: id, message: FIRST_MESSAGE };
  let length = HEAD_BYTES;
  const readZigzag = (): number | undefined => {
    for (let bits = 0, at = 0; at < MAX_INDEX_BYTES && length < value.length; at++) {
      const byte = value[length++] as number;
      bits |= (byte & 0x7f) << (7 * at);
      if (byte < 0x80) return bits % 2 === 0 ? bits / 2 : undefined;
    }
    return undefined;
  };
  const count = readZigzag();
  if (count === undefined || count > MAX_PROTO_DEPTH) return undefined;
  const message = Array.from({ length: count }, readZigzag).filter((index) => index !== undefined);
  return message.length === count ? { length, key: value.toString('latin1', 0, length), message } : undefined;
}
