import murmur from 'murmurhash3js-revisited';
import { KEY_HASH_COUNT } from './limits.ts';

/** The metadata of a message, or of one message in a batch. */
export interface Keyed {
  readonly orderingKey?: Buffer;
  readonly partitionKey?: Buffer;
  readonly partitionKeyB64Encoded?: boolean;
}

/** Pulsar's stand-in for a missing key, which sends all such messages to one consumer. */
const NO_KEY = Buffer.from('NONE_KEY');

/** The Key_Shared hash, from 0 to 65535. Clients choose sticky ranges by it, so it must match Pulsar's. */
export function keyHash(metadata: Keyed): number {
  return murmur.x86.hash32(routingKey(metadata), 0) % KEY_HASH_COUNT;
}

function routingKey({ orderingKey, partitionKey, partitionKeyB64Encoded }: Keyed): Buffer {
  if (orderingKey !== undefined) return orderingKey;
  if (partitionKey === undefined) return NO_KEY;
  return partitionKeyB64Encoded ? Buffer.from(partitionKey.toString('latin1'), 'base64') : partitionKey;
}

/** By which Pulsar's Java client picks a partition: `String.hashCode`, which runs over UTF-16 code units, less its sign. */
export function javaStringHash(key: string): number {
  let hash = 0;
  for (let index = 0; index < key.length; index++) hash = (Math.imul(hash, 31) + key.charCodeAt(index)) | 0;
  return hash & 0x7fffffff;
}
