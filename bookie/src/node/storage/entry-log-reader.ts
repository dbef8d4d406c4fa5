import type { Disk } from '@varve/runtime';
import { LRUCache } from 'lru-cache';
import type { BookieTuning } from '../tuning.ts';
import { entryLogPath } from './entry-log-format.ts';
import { FilePool } from './file-pool.ts';
import { directlyFollows, type Location } from './index-page.ts';

/** Entries that lie side by side in one log, and so take one read. */
export interface Extent {
  readonly logId: number;
  readonly offset: number;
  bytes: number;
  readonly locations: Location[];
}

export function extentsOf(locations: readonly Location[]): Extent[] {
  const extents: Extent[] = [];
  for (const location of locations) {
    const extent = extents.at(-1);
    if (extent && directlyFollows(location, extent.locations.at(-1))) {
      extent.bytes = location.offset + location.bytes - extent.offset;
      extent.locations.push(location);
    } else {
      const { logId, offset, bytes } = location;
      extents.push({ logId, offset, bytes, locations: [location] });
    }
  }
  return extents;
}

/** The part of an extent's bytes that is one entry. It comes up short where they do. */
export function entryWithin(extent: Extent, bytes: Buffer, location: Location): Buffer {
  const start = location.offset - extent.offset;
  return bytes.subarray(start, start + location.bytes);
}

/**
 * Reads entry logs. Small reads go through a cache of fixed chunks; logs are sorted by ledger, so the rest of
 * a chunk is read-ahead. What a log holds never changes, so nothing cached needs invalidating.
 */
export class EntryLogReader {
  private readonly files: FilePool;
  private readonly chunks: LRUCache<string, Buffer>;
  private readonly chunkBytes: number;

  constructor(
    disk: Disk,
    private readonly directory: string,
    tuning: BookieTuning,
    private readonly settledBytes: (logId: number) => number,
  ) {
    this.files = new FilePool(disk, tuning.maxOpenEntryLogs);
    this.chunkBytes = tuning.readAheadBytes;
    this.chunks = new LRUCache({ max: Math.max(1, Math.floor(tuning.readCacheBytes / this.chunkBytes)) });
  }

  /** The extent's bytes, unverified, and fewer if the file ends first. Nobody may change them. */
  async read({ logId, offset, bytes }: Extent): Promise<Buffer> {
    if (bytes >= this.chunkBytes) return this.readFile(logId, offset, bytes);
    const start = offset % this.chunkBytes;
    const end = start + bytes;
    const chunk = await this.chunk(logId, offset - start, Math.min(end, this.chunkBytes));
    if (end <= this.chunkBytes || chunk.length < this.chunkBytes) return chunk.subarray(start, end);
    const spilledBytes = end - this.chunkBytes;
    const nextChunk = await this.chunk(logId, offset - start + this.chunkBytes, spilledBytes);
    return Buffer.concat([chunk.subarray(start), nextChunk.subarray(0, spilledBytes)]);
  }

  /** Like `read`, but it neither uses the cache nor disturbs it. */
  async readFile(logId: number, offset: number, bytes: number): Promise<Buffer> {
    const target = Buffer.allocUnsafe(bytes);
    return target.subarray(0, await this.files.read(entryLogPath(this.directory, logId), target, offset));
  }

  forget(logId: number): Promise<void> {
    return this.files.forget(entryLogPath(this.directory, logId));
  }

  close(): Promise<void> {
    return this.files.close();
  }

  private async chunk(logId: number, offset: number, neededBytes: number): Promise<Buffer> {
    const key = `${logId}:${offset}`;
    const cached = this.chunks.get(key);
    if (cached && cached.length >= neededBytes) return cached;
    const chunk = await this.readFile(
      logId,
      offset,
      Math.min(this.chunkBytes, this.settledBytes(logId) - offset),
    );
    this.chunks.set(key, chunk);
    return chunk;
  }
}
