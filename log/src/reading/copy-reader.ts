import type { LedgerReader } from '@varve/bookie';
import { invariant } from '@varve/runtime';
import type { Block } from '../block.ts';
import type { SliceRun } from '../diskless/diskless-tail.ts';
import { NO_GAPS, outsideGaps } from '../gaps.ts';
import type { LogContext } from '../log-context.ts';
import { blocksIn } from '../objects/object-format.ts';
import { SegmentObject, type StretchDecoder } from '../objects/segment-object.ts';
import { noObjectStore } from '../objects/store-marker.ts';
import { type BlockRun, LedgerSegment, type Reached } from '../segments/ledger-segment.ts';
import { ObjectSegment } from '../segments/object-segment.ts';
import { ledgerCopyOf, objectCopyOf, type Segment, sourceCopyOf } from '../segments/segment.ts';
import type { SegmentList } from '../segments/segment-list.ts';
import { SourceSegment } from '../source-table/source-segment.ts';

export interface ReadableSegment {
  readonly segment: Segment;
  /** One that the index does not list as closed yet comes with its ledger. */
  readonly ledger?: LedgerReader;
  /** Or, at the end of a diskless partition, with its slices. */
  readonly slices?: SliceRun;
}

export interface ReadOptions {
  /** A block of the ledger that is not past the first one wanted. */
  readonly hint?: number | undefined;
  /** The first offset wanted, for a copy that has no index to search. By default, its segment's. */
  readonly offset?: number;
  /** Entries that are made again from Parquet are then compressed as they were sent. */
  readonly isForRewriting?: boolean;
  /** Told where the blocks will end, if that is known before they come. */
  willEndAt?(offset: number): void;
}

/** Reads a segment from bookies while they have it and give it, and otherwise from its object. */
export class CopyReader {
  constructor(
    private readonly context: LogContext,
    private readonly index: SegmentList,
  ) {}

  /** A window of blocks from the first that has `reached`, or none if all of those are lost. */
  async readFrom(source: ReadableSegment, reached: Reached, options: ReadOptions = {}): Promise<BlockRun> {
    if (source.slices) return source.slices.readFrom(reached, this.context.cache.objectWindowBytes);
    const followed = this.followedFile(source.segment);
    if (followed) return { blocks: await followed.readFrom(options.offset ?? 0) };
    return this.fromEither(
      source,
      (ledger) => ledger.readFrom(reached, this.context.cache.windowBytes, options.hint),
      (object) => this.readObject(source.segment, object, reached, options),
    );
  }

  /** The first block that has `reached`, which the last must have. Nothing if all are lost. */
  async firstBlock(source: ReadableSegment, reached: (block: Block) => boolean): Promise<Block | undefined> {
    if (source.slices) return source.slices.firstBlock(reached);
    const followed = this.followedFile(source.segment);
    if (followed) return followed.firstBlock(reached);
    const search = async (object: SegmentObject): Promise<Block | undefined> =>
      (await this.open(source.segment, object)).firstBlock(reached);
    return this.fromEither(
      source,
      (ledger) => ledger.firstBlock(reached),
      (object) => this.context.cache.objectReads(() => search(object)),
    );
  }

  private followedFile(segment: Segment): SourceSegment | undefined {
    const copy = sourceCopyOf(segment);
    return copy && new SourceSegment(this.context, this.index.head, segment, copy);
  }

  private async fromEither<T>(
    { segment, ledger }: ReadableSegment,
    fromLedger: (ledger: LedgerSegment) => Promise<T>,
    fromObject: (object: SegmentObject) => Promise<T>,
  ): Promise<T> {
    const { cache, bucket } = this.context;
    const [ledgerCopy, objectCopy] = [ledgerCopyOf(segment), objectCopyOf(segment)];
    if (ledgerCopy) {
      try {
        const reader = ledger ?? (await this.openClosed(ledgerCopy.ledgerId));
        return await cache.reads(() =>
          fromLedger(new LedgerSegment(segment, reader, this.index.head.lostBlocks)),
        );
      } catch (error) {
        if (!objectCopy) throw error;
      }
    }
    invariant(objectCopy, 'a segment has a copy');
    if (!bucket) throw noObjectStore();
    return fromObject(new SegmentObject(bucket.store, objectCopy));
  }

  private async readObject(
    segment: Segment,
    object: SegmentObject,
    reached: Reached,
    { willEndAt, isForRewriting }: ReadOptions,
  ): Promise<BlockRun> {
    const { cache } = this.context;
    const { bytes, parquet } = object.copy;
    // One row group unfolds to as much as a whole window of any other object.
    const maxBytes = parquet ? 0 : cache.objectWindowBytes;
    const read = async (): Promise<BlockRun> => {
      const opened = await this.open(segment, object, isForRewriting);
      const planned = opened.plan(reached, maxBytes);
      willEndAt?.(planned.at(-1)?.endOffset ?? segment.endOffset);
      return { blocks: await opened.read(planned, reached) };
    };
    if (bytes <= maxBytes) willEndAt?.(segment.endOffset);
    return cache.expecting(
      Math.min(parquet ? segment.bytes : bytes, cache.objectWindowBytes),
      cache.objectReads(read),
    );
  }

  private async open(
    segment: Segment,
    object: SegmentObject,
    isForRewriting = false,
  ): Promise<ObjectSegment> {
    const gaps = this.index.head.gaps ?? NO_GAPS;
    const decode = object.copy.parquet ? this.replaying(isForRewriting) : blocksIn;
    // An operator has skipped all of it, so the object may be gone.
    if (outsideGaps(gaps, segment).length === 0) return new ObjectSegment(segment, object, [], gaps, decode);
    const load = (): ReturnType<SegmentObject['index']> => object.index();
    const { objectIndexes } = this.context.cache;
    const stretches = await (object.isSmall
      ? load()
      : objectIndexes.forceFetch(object.copy.key, { context: load }));
    return new ObjectSegment(segment, object, stretches, gaps, decode);
  }

  private replaying(staysCompressed: boolean): StretchDecoder {
    const { tables } = this.context;
    if (!tables) throw noObjectStore();
    return async (bytes, stretch) => [await tables.replay(bytes, stretch, staysCompressed)];
  }

  private async openClosed(ledgerId: number): Promise<LedgerReader> {
    const { closedLedgers } = this.context.cache;
    const ledger = closedLedgers.get(ledgerId) ?? (await this.context.ledgers.open(ledgerId));
    closedLedgers.set(ledgerId, ledger);
    return ledger;
  }
}
