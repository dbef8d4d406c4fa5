import { firstIndexByReading } from '@varve/runtime';
import type { Block } from '../block.ts';
import type { Entrance } from '../entrance.ts';
import type { LogSettings } from '../log-settings.ts';
import type { ReadableSegment } from '../reading/copy-reader.ts';
import type { BlockRun, Reached } from '../segments/ledger-segment.ts';
import { NO_TIMESTAMP } from '../segments/segment.ts';
import type { SegmentIndex } from '../segments/segment-index.ts';
import type { Diskless } from './diskless.ts';
import { DisklessEntrance } from './diskless-entrance.ts';
import { type Opening, type Slice, sizeOf, sizeOfAll } from './opening.ts';

const MAX_SLICES_PER_READ = 32;

/** The end of a diskless partition's log: the slices beyond its segments, read as if they were one more. */
export class DisklessTail {
  readonly stop: () => void;
  /** The opening can be closed before the index here shows the segments that have its offsets. */
  private greatestEnd = 0;

  constructor(
    private readonly diskless: Diskless,
    readonly openingId: number,
    private readonly index: SegmentIndex,
    grown: () => void,
  ) {
    this.stop = diskless.watch(openingId, grown);
  }

  get opening(): Opening | undefined {
    return this.diskless.opening(this.openingId);
  }

  get endOffset(): number {
    this.greatestEnd = Math.max(this.greatestEnd, this.opening?.endOffset ?? 0);
    return this.greatestEnd;
  }

  /** Slices have been filed in segments that the index here lacks. */
  get isAheadOfIndex(): boolean {
    return (this.opening?.slices[0]?.firstOffset ?? this.endOffset) > this.index.head.endOffset;
  }

  catchUp(): Promise<void> {
    return this.diskless.commits.catchUp();
  }

  entrance(settings: () => LogSettings, { isGuest }: { isGuest: boolean }): Entrance {
    return new DisklessEntrance(this.diskless, this.openingId, settings, isGuest);
  }

  /** Nothing if all is filed. */
  get readable(): ReadableSegment | undefined {
    const { opening } = this;
    const firstOffset = this.index.head.endOffset;
    if (!opening) return undefined;
    const { slices, endOffset, lastAppendTime } = opening;
    const from = opening.indexAt(firstOffset);
    const first = slices[from];
    if (!first) return undefined;
    const run = new SliceRun(this.diskless, opening, firstOffset);
    const segment = {
      firstOffset,
      endOffset,
      bytes: opening.bytes - sizeOfAll(slices.slice(0, from)),
      get greatestTimestamp(): number {
        return slices
          .slice(from)
          .reduce((greatest, each) => Math.max(greatest, each.greatestTimestamp), NO_TIMESTAMP);
      },
      firstAppendTime: first.appendTime,
      lastAppendTime,
      copies: [],
    };
    return { segment, slices: run };
  }
}

/** Finds and reads an opening's slices from some offset on. */
export class SliceRun {
  /** Filing gives the opening another array, and leaves this one as it is. */
  private readonly slices: readonly Slice[];
  private readonly from: number;

  constructor(
    private readonly diskless: Diskless,
    opening: Opening,
    private readonly firstOffset: number,
  ) {
    this.slices = opening.slices;
    this.from = opening.indexAt(firstOffset);
  }

  /** One block for each slice, from the first that has `reached`, up to the first that cannot be read. */
  async readFrom(reached: Reached, maxBytes: number): Promise<BlockRun> {
    let [at, bytesBefore] = this.find(reached);
    const reads: Promise<Block>[] = [];
    for (
      let bytes = 0;
      at < this.slices.length && bytes < maxBytes && reads.length < MAX_SLICES_PER_READ;
      at++
    ) {
      const slice = this.slices[at] as Slice;
      reads.push(this.diskless.reader.read(slice, bytesBefore + bytes));
      bytes += sizeOf(slice);
    }
    const blocks: Block[] = [];
    for (const read of await Promise.allSettled(reads)) {
      if (read.status === 'fulfilled') blocks.push(read.value);
      else if (blocks.length > 0) break;
      else throw read.reason;
    }
    return { blocks };
  }

  /** The first block that has `reached`, which the last must have. */
  async firstBlock(reached: (block: Block) => boolean): Promise<Block> {
    this.checkCurrent();
    const blockAt = (at: number): Promise<Block> =>
      this.diskless.reader.read(this.slices[at] as Slice, sizeOfAll(this.slices.slice(this.from, at)));
    return blockAt(
      await firstIndexByReading(this.from, this.slices.length - 1, (at) => blockAt(at).then(reached)),
    );
  }

  /** The index of the slice, and the bytes before it. */
  private find(reached: Reached): [number, number] {
    this.checkCurrent();
    let [at, bytesBefore] = [this.from, 0];
    for (let slice = this.slices[at]; slice && !reached(slice); slice = this.slices[++at])
      bytesBefore += sizeOf(slice);
    return [at, bytesBefore];
  }

  private checkCurrent(): void {
    if (this.slices[this.from]?.firstOffset === this.firstOffset) return;
    throw new RangeError(`offset ${this.firstOffset} is in a segment that this broker has not heard of yet`);
  }
}
