import type { LogEntry } from '@varve/log';
import { keyHash, type MessageMetadata, readMetadata } from '@varve/protocol/pulsar';

/** One of the entries that a producer has cut a large message into. */
export interface Chunk {
  readonly messageUuid: string;
  readonly isFirst: boolean;
  readonly isLast: boolean;
}

/** What a router must know of an entry. An entry is routed whole, by what its producer said of the batch. */
export interface Routing {
  readonly keyHash: number;
  readonly chunk: Chunk | undefined;
}

export function routingByKey(entry: LogEntry): Routing {
  const metadata = metadataOf(entry);
  return { keyHash: keyHash(metadata), chunk: chunkOf(metadata) };
}

export function routingByChunk(entry: LogEntry): Routing {
  return { keyHash: 0, chunk: chunkOf(metadataOf(entry)) };
}

function chunkOf({ uuid, chunkId, numChunksFromMsg = 1 }: MessageMetadata): Chunk | undefined {
  if (uuid === undefined || chunkId === undefined) return undefined;
  return { messageUuid: uuid, isFirst: chunkId === 0, isLast: chunkId >= numChunksFromMsg - 1 };
}

function metadataOf(entry: LogEntry): MessageMetadata {
  switch (entry.format) {
    case 'pulsar':
      return readMetadata(entry.payload);
  }
}
