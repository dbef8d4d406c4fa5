import { type ByteRange, FormatError, type ObjectStore, objectDamaged } from '@varve/runtime';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { Block } from '../block.ts';
import type { Pace } from '../pace.ts';
import type { CommitLog } from './commit-log.ts';
import { type SharedObject, type Slice, sizeOf } from './opening.ts';
import { decodeSlice } from './shared-format.ts';

const REQUESTS_AT_ONCE = 32;

/** A part of each of some objects, kept for the slices in it. */
export type Excerpts = ReadonlyMap<string, { readonly start: number; readonly bytes: Buffer }>;

/** Reads slices. The newest objects are fetched whole, and once, since their other slices are about to be wanted too. */
export class SharedReader {
  private readonly whole: LRUCache<string, Buffer>;
  private readonly fetching = new Map<string, Promise<Buffer>>();
  private readonly forClients = pLimit(REQUESTS_AT_ONCE);
  /** Apart from those, so that filing holds up no client. */
  private readonly forFiling = pLimit(REQUESTS_AT_ONCE);

  constructor(
    private readonly store: ObjectStore,
    private readonly commits: CommitLog,
    private readonly cacheBytes: number,
  ) {
    this.whole = new LRUCache({ maxSize: cacheBytes, sizeCalculation: ({ length }) => Math.max(length, 1) });
    commits.listen({
      applied: (_, { spentKeys = [] }) => {
        for (const key of spentKeys) this.whole.delete(key);
      },
      skipped: () => this.whole.clear(),
    });
  }

  remember(key: string, bytes: Buffer): void {
    this.whole.set(key, bytes);
  }

  /** The block has memory of its own, so that whoever caches it does not keep a whole object. */
  async read(slice: Slice, bytesBefore: number): Promise<Block> {
    const { object, startByte: start, endByte: end } = slice;
    const whole =
      this.whole.peek(object.key) ?? (this.isNew(object) ? await this.fetchWhole(object) : undefined);
    const bytes = whole
      ? Buffer.from(whole.subarray(start, end))
      : await this.forClients(() => this.store.get(object.key, { start, end }));
    return this.decode(slice, bytes, bytesBefore);
  }

  async readForFiling(slice: Slice, excerpts: Excerpts | undefined): Promise<Block> {
    const { object, startByte: start, endByte: end } = slice;
    const excerpt = excerpts?.get(object.key);
    const isWithin = excerpt && excerpt.start <= start && end <= excerpt.start + excerpt.bytes.length;
    const bytes = isWithin
      ? excerpt.bytes.subarray(start - excerpt.start, end - excerpt.start)
      : await this.fetchRange(object.key, { start, end });
    return this.decode(slice, bytes, 0);
  }

  /** Rejects unless the store has it, as it was written. */
  async verify(slice: Slice): Promise<void> {
    const { object, startByte: start, endByte: end } = slice;
    this.decode(slice, await this.store.get(object.key, { start, end }), 0);
  }

  /** By key. One that fails is left out, and is met again by the slices that need it. */
  async excerpt(ranges: ReadonlyMap<string, ByteRange>, pace: Pace): Promise<Excerpts> {
    const excerpts = new Map<string, { start: number; bytes: Buffer }>();
    const fetches = [...ranges].map(async ([key, range]) => {
      await pace(range.end - range.start);
      excerpts.set(key, { start: range.start, bytes: await this.fetchRange(key, range) });
    });
    await Promise.allSettled(fetches);
    return excerpts;
  }

  /** An older one would be pushed out before its other slices were read. */
  private isNew({ bytesBefore }: SharedObject): boolean {
    return this.commits.state.committedBytes - bytesBefore <= this.cacheBytes;
  }

  private fetchWhole({ key }: SharedObject): Promise<Buffer> {
    const fetch = async (): Promise<Buffer> => {
      const bytes = await this.store.get(key);
      this.remember(key, bytes);
      return bytes;
    };
    const fetching =
      this.fetching.get(key) ?? this.forClients(fetch).finally(() => this.fetching.delete(key));
    this.fetching.set(key, fetching);
    return fetching;
  }

  private async fetchRange(key: string, range: ByteRange): Promise<Buffer> {
    return (
      this.whole.peek(key)?.subarray(range.start, range.end) ??
      this.forFiling(() => this.store.get(key, range))
    );
  }

  private decode(slice: Slice, bytes: Buffer, bytesBefore: number): Block {
    const { object, firstOffset, endOffset, appendTime, greatestTimestamp } = slice;
    try {
      const entries = decodeSlice(slice, bytes, bytesBefore);
      return { entries, firstOffset, endOffset, appendTime, greatestTimestamp, bytes: sizeOf(slice) };
    } catch (error) {
      if (!(error instanceof FormatError) || error.code !== 'MALFORMED') throw error;
      // An operator may put it right.
      this.whole.delete(object.key);
      throw objectDamaged(this.store, object.key, error.message);
    }
  }
}
