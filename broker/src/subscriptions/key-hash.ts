import type { LogEntry } from '@varve/log';
import { keyHash, readMetadata } from '@varve/protocol/pulsar';

/** An entry is routed whole, by the key that its producer gave the batch. */
export function keyHashOf(entry: LogEntry): number {
  switch (entry.format) {
    case 'pulsar':
      return keyHash(readMetadata(entry.payload));
  }
}
