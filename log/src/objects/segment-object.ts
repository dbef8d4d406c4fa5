import {
  type ByteRange,
  crc32c,
  FormatError,
  KiB,
  MiB,
  type ObjectError,
  type ObjectStore,
  objectDamaged,
  objectUrl,
  type StoredObject,
} from '@varve/runtime';
import type { Block } from '../block.ts';
import type { Pace } from '../pace.ts';
import type { ObjectCopy } from '../segments/segment.ts';
import {
  copyOf,
  type Description,
  decodeDescription,
  decodeIndex,
  decodeTrailer,
  footerAtIn,
  isSound,
  type Stretch,
  TRAILER_BYTES,
} from './object-format.ts';
import { isParquetKey } from './object-keys.ts';

/** A request costs more than this many bytes do. */
const SMALL_OBJECT_BYTES = 256 * KiB;
const USUAL_ENDING_BYTES = 64 * KiB;
const CHECK_READ_BYTES = 4 * MiB;
const CHECK_READS_AT_ONCE = 3;
/** The most that `verify` holds at once. */
export const VERIFYING_BYTES = CHECK_READS_AT_ONCE * CHECK_READ_BYTES;

/** Of a stretch that is sound. */
export type StretchDecoder = (bytes: Buffer, stretch: Stretch) => Block[] | Promise<Block[]>;

interface CheckOptions {
  readonly pace?: Pace | undefined;
  readonly decode?: StretchDecoder;
}

/** The bytes of a segment's object. Nothing comes out of it unverified, and every error names it. */
export class SegmentObject {
  private whole: Promise<Buffer> | undefined;

  constructor(
    private readonly store: ObjectStore,
    readonly copy: ObjectCopy,
  ) {}

  /** What an object says of itself, with no help from the metadata. */
  static async describe(
    store: ObjectStore,
    { key, bytes }: Pick<StoredObject, 'key' | 'bytes'>,
  ): Promise<{ copy: ObjectCopy; description: Description }> {
    const tailAt = Math.max(0, bytes - USUAL_ENDING_BYTES);
    const tail = bytes > 0 ? await store.get(key, { start: tailAt, end: bytes }) : Buffer.alloc(0);
    const fetch = async ({ start, end }: ByteRange): Promise<Buffer> =>
      start >= tailAt ? tail.subarray(start - tailAt, end - tailAt) : store.get(key, { start, end });
    const endAt = isParquetKey(key) ? naming(store, key, () => footerAtIn(tail, bytes)) : bytes;
    const trailer = await fetch({ start: Math.max(0, endAt - TRAILER_BYTES), end: endAt });
    const { description: part } = naming(store, key, () => decodeTrailer(trailer, endAt));
    const json = await fetch(part);
    const description = naming(store, key, () => decodeDescription(json, part.checksum));
    return { copy: copyOf({ key, bytes }, trailer, endAt, description.table), description };
  }

  /** It is then fetched whole, once for each instance. */
  get isSmall(): boolean {
    return this.copy.bytes <= Math.min(SMALL_OBJECT_BYTES, this.store.partBytes);
  }

  async index(): Promise<Stretch[]> {
    const { key, bytes, indexAt, checksum, parquet } = this.copy;
    const endAt = parquet?.footerAt ?? bytes;
    // One byte more shows an object that has grown. A footer is left for `verify`, since it can be large.
    const ending = await this.fetch(indexAt, parquet ? endAt : endAt + 1);
    return naming(this.store, key, () => {
      if (ending.length !== endAt - indexAt)
        throw new FormatError('MALFORMED', `it should have ${bytes} bytes`);
      decodeTrailer(ending, endAt);
      return decodeIndex(ending.subarray(0, -TRAILER_BYTES), checksum);
    });
  }

  /** The blocks of consecutive stretches, up to the first damaged one. It rejects only if that is the very first. */
  async read(stretches: readonly Stretch[], decode: StretchDecoder): Promise<Block[]> {
    const blocks: Block[] = [];
    for (const [stretch, bytes] of await this.fetchRun(stretches)) {
      if (isSound(bytes, stretch))
        blocks.push(...(await naming(this.store, this.copy.key, () => decode(bytes, stretch))));
      else if (blocks.length > 0) break;
      else throw this.damageAt(stretch);
    }
    return blocks;
  }

  /** Reads all of these, and returns those that are damaged. It rejects if `decode` refuses one of the others. */
  async damagedAmong(stretches: readonly Stretch[], { pace, decode }: CheckOptions): Promise<Stretch[]> {
    const damaged: Stretch[] = [];
    let next = 0;
    const check = async (): Promise<void> => {
      while (next < stretches.length) {
        const run = runFrom(stretches, next, CHECK_READ_BYTES);
        next += run.length;
        await pace?.(run.reduce((sum, { startByte, endByte }) => sum + endByte - startByte, 0));
        for (const [stretch, bytes] of await this.fetchRun(run)) {
          if (!isSound(bytes, stretch)) damaged.push(stretch);
          else if (decode) await naming(this.store, this.copy.key, () => decode(bytes, stretch));
        }
      }
    };
    await Promise.all(Array.from({ length: CHECK_READS_AT_ONCE }, check)).finally(() => {
      next = stretches.length;
    });
    return damaged.sort((a, b) => a.startByte - b.startByte);
  }

  /** Rejects unless all of it is there, as it was written. */
  async verify(pace?: Pace): Promise<void> {
    const { key, bytes, parquet } = this.copy;
    const stretches = await this.index();
    const [damaged] = await this.damagedAmong(stretches, { pace });
    if (damaged) throw this.damageAt(damaged);
    const endingAt = stretches.at(-1)?.endByte ?? 0;
    const ending = await this.fetch(endingAt, bytes + 1);
    const endAt = parquet?.footerAt ?? bytes;
    naming(this.store, key, () => {
      const { description, index } = decodeTrailer(ending.subarray(0, endAt - endingAt), endAt);
      const isAsListed = index.start === this.copy.indexAt && index.checksum === this.copy.checksum;
      if (description.start !== endingAt || !isAsListed)
        throw new FormatError('MALFORMED', 'its trailer does not fit it');
      const { table } = decodeDescription(
        ending.subarray(0, description.end - endingAt),
        description.checksum,
      );
      if (table && crc32c(ending.subarray(endAt - endingAt)) !== table.footerChecksum)
        throw new FormatError('BAD_CHECKSUM', 'its footer fails its checksum');
    });
  }

  private async fetchRun(run: readonly Stretch[]): Promise<[Stretch, Buffer][]> {
    const start = run[0]?.startByte ?? 0;
    const bytes = await this.fetch(start, run.at(-1)?.endByte ?? start);
    return run.map((stretch) => [
      stretch,
      bytes.subarray(stretch.startByte - start, stretch.endByte - start),
    ]);
  }

  private async fetch(start: number, end: number): Promise<Buffer> {
    const { key, bytes } = this.copy;
    if (!this.isSmall) return this.store.get(key, { start, end });
    this.whole ??= this.store.get(key, { start: 0, end: bytes + 1 });
    return (await this.whole).subarray(start, end);
  }

  private damageAt({ startByte, endByte }: Stretch): ObjectError {
    return objectDamaged(
      this.store,
      this.copy.key,
      `bytes ${startByte} to ${endByte - 1} fail their checksum`,
    );
  }
}

/** The stretch at `first`, and as many after it as fit with it in `maxBytes`. */
export function runFrom(stretches: readonly Stretch[], first: number, maxBytes: number): Stretch[] {
  const limit = (stretches[first]?.startByte ?? 0) + maxBytes;
  let end = first + 1;
  while ((stretches[end]?.endByte ?? Number.POSITIVE_INFINITY) <= limit) end++;
  return stretches.slice(first, end);
}

/** Turns a fault in an object's bytes into an error that names the object. */
export function naming<T>(store: ObjectStore, key: string, decode: () => T): T {
  try {
    return decode();
  } catch (error) {
    if (!(error instanceof FormatError)) throw error;
    if (error.code !== 'UNKNOWN_VERSION') throw objectDamaged(store, key, error.message);
    throw new FormatError(error.code, `cannot read the object ${objectUrl(store, key)}: ${error.message}`);
  }
}
