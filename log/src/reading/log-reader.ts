import { deferred, firstIndexWhere, invariant, KiB } from '@varve/runtime';
import type { Block } from '../block.ts';
import type { LogEntry } from '../entry.ts';
import { pastGaps } from '../gaps.ts';
import type { LogContext } from '../log-context.ts';
import type { Segment } from '../segments/segment.ts';
import type { SegmentList } from '../segments/segment-list.ts';
import { CopyReader, type ReadableSegment } from './copy-reader.ts';
import { HeldRuns } from './held-runs.ts';
import type { Run } from './log-cache.ts';

/** What a reader must know of the end of the log. It needs no ownership. */
export interface LogFront {
  endOffset(): number;
  /** The confirmed parts of the segments that the index does not list as closed yet, oldest first. */
  unfiled(): ReadableSegment[];
}

/** A run read back from bookies or an object. */
interface Window extends Run {
  readonly nextBlockId: number | undefined;
  /** How many windows led up to it, each from the end of the last. As many after it are worth fetching unasked. */
  readonly streak: number;
}

interface Fetch {
  readonly window: Promise<Window>;
  /** An object's index tells this before the window comes, so that the next can be asked for meanwhile. */
  readonly endOffset: Promise<number | undefined>;
}

/** As much as a Kafka fetch can take, so that the next is ready while the client takes in the last. */
const MAX_WINDOWS_AHEAD = 8;
/** What the tail takes of a log before its first read. A reader that is waiting comes for far less. */
const BYTES_ON_TRUST = 512 * KiB;

/** Serves the tail from memory, and older entries from their segments, ahead of whoever reads in order. */
export class LogReader {
  private readonly tail: HeldRuns<Run>;
  private readonly history: HeldRuns<Window>;
  private readonly fetching = new Map<number, Fetch>();
  private readonly copies: CopyReader;
  /** Where the log ended at the last read, if it has grown since. */
  private unreadFrom: number | undefined;
  /** Until the first read. */
  private bytesOnTrust = BYTES_ON_TRUST;
  private closed = false;

  constructor(
    private readonly context: LogContext,
    private readonly index: SegmentList,
    private readonly front: LogFront,
  ) {
    this.tail = new HeldRuns(context.cache.tail);
    this.history = new HeldRuns(context.cache.history);
    this.copies = new CopyReader(context, index);
  }

  /**
   * Once a block has passed through the tail with nobody reading this log, it is left out until somebody does.
   * @param copy for a block whose memory is only lent
   */
  remember(block: Block, copy?: (block: Block) => Block): void {
    const isWanted = this.unreadFrom === undefined || this.tail.holding(this.unreadFrom);
    if (isWanted && this.bytesOnTrust > 0) this.tail.add(copy?.(block) ?? block);
    else this.tail.clear();
    this.bytesOnTrust -= block.bytes;
    this.unreadFrom ??= block.firstOffset;
  }

  /** The first entry that ends after `offset`, if it is in memory. */
  peek(offset: number): LogEntry | undefined {
    const run = this.runInMemory(offset);
    return run?.entries[indexIn(run, offset)];
  }

  /** Some entries from the first that ends after `offset`, which must be kept and confirmed. */
  async read(offset: number): Promise<LogEntry[]> {
    const run = this.runInMemory(offset) ?? this.use(await this.fetch(offset).window);
    return run.entries.slice(indexIn(run, offset));
  }

  /** The first offset of the first entry with a record at or after `timestamp`, or else the end. */
  async offsetAt(timestamp: number): Promise<number> {
    const endOffset = this.front.endOffset();
    const unfiled = this.front.unfiled();
    const reached = (span: Pick<Block, 'greatestTimestamp'>): boolean => span.greatestTimestamp >= timestamp;
    const closed = await this.index.segmentReaching(timestamp);
    const source = closed ? { segment: closed } : unfiled.find(({ segment }) => reached(segment));
    if (!source) return endOffset;
    const { blocks } = await this.copies.readFrom(source, reached);
    const entry = blocks[0]?.entries.find((candidate) => candidate.timestamp >= timestamp);
    if (entry) return entry.firstOffset;
    const { lostBlocks, gaps } = this.index.head;
    invariant(lostBlocks ?? gaps, 'the block that first reaches a time has an entry that does');
    return blocks[0]?.firstOffset ?? source.segment.endOffset;
  }

  /** The first block of a kept segment that has `reached`, which its last must have. Nothing if all are lost. */
  async firstBlock(segment: Segment, reached: (block: Block) => boolean): Promise<Block | undefined> {
    const source = await this.sourceOf(segment.firstOffset);
    return this.copies.firstBlock(
      { ...source, segment: { ...segment, copies: source.segment.copies } },
      reached,
    );
  }

  close(): void {
    this.closed = true;
    this.tail.clear();
    this.history.clear();
    this.context.cache.forget(this);
  }

  private runInMemory(offset: number): Run | undefined {
    this.unreadFrom = undefined;
    this.bytesOnTrust = Number.POSITIVE_INFINITY;
    const recent = this.tail.holding(offset);
    if (recent) return recent;
    const window = this.history.holding(offset);
    return window && this.use(window);
  }

  private use(window: Window): Window {
    this.history.touch(window);
    if (this.context.cache.noteRead(window)) void this.readAheadOf(window);
    return window;
  }

  private async readAheadOf(window: Window): Promise<void> {
    let endOffset: number | undefined = window.endOffset;
    for (let ahead = 0; ahead < Math.min(window.streak, MAX_WINDOWS_AHEAD); ahead++) {
      if (endOffset === undefined || this.closed) return;
      const offset = pastGaps(this.index.head.gaps ?? [], endOffset);
      if (offset >= this.front.endOffset() || this.tail.holding(offset)) return;
      const held = this.history.holding(offset);
      const isNew = !held && !this.fetching.has(offset);
      if (isNew && ahead > 0 && !this.context.cache.mayReadFarAhead) return;
      endOffset = held?.endOffset ?? (await this.fetch(offset, window.streak + ahead + 1).endOffset);
    }
  }

  private fetch(offset: number, streak?: number): Fetch {
    const underWay = this.fetching.get(offset);
    if (underWay) return underWay;
    this.context.cache.noteCatchingUp(this, this.context.runtime.clock.monotonic());
    const end = deferred<number | undefined>();
    const window = this.readWindow(offset, streak, end.resolve).finally(() => this.fetching.delete(offset));
    // A failure is met again, and reported, by the read that really needs the window.
    window.then(
      ({ endOffset }) => end.resolve(endOffset),
      () => end.resolve(undefined),
    );
    const fetch = { window, endOffset: end.promise };
    this.fetching.set(offset, fetch);
    return fetch;
  }

  private async readWindow(
    offset: number,
    streak: number | undefined,
    willEndAt: (offset: number) => void,
  ): Promise<Window> {
    const previous = this.history.nearest(offset);
    const followsOn = previous?.endOffset === offset;
    const source = await this.sourceOf(offset);
    // A block's id changes when an earlier one is written off.
    const resumeAt = followsOn && !this.index.head.lostBlocks?.length ? previous.nextBlockId : undefined;
    const hint = offset <= source.segment.firstOffset ? 0 : resumeAt;
    const reached = (block: Pick<Block, 'endOffset'>): boolean => block.endOffset > offset;
    const { blocks, nextBlockId } = await this.copies.readFrom(source, reached, { hint, offset, willEndAt });
    if (blocks.length === 0) throw new RangeError(`offset ${offset} has been skipped`);
    const entries = blocks.flatMap((block) => block.entries).filter(({ endOffset }) => endOffset > offset);
    const window: Window = {
      firstOffset: Math.min(offset, entries[0]?.firstOffset ?? offset),
      endOffset: entries.at(-1)?.endOffset ?? offset,
      entries,
      bytes: blocks.reduce((sum, { bytes }) => sum + bytes, 0),
      nextBlockId,
      streak: streak ?? (followsOn ? previous.streak + 1 : 0),
    };
    if (this.closed) return window;
    this.context.cache.noteUnread(window);
    this.history.add(window);
    return window;
  }

  private async sourceOf(offset: number): Promise<ReadableSegment> {
    const unfiled = this.front.unfiled().find(({ segment }) => segment.endOffset > offset);
    if (unfiled && unfiled.segment.firstOffset <= offset) return unfiled;
    const closed = await this.index.segmentAt(offset);
    const source = closed ? { segment: closed } : unfiled;
    if (!source) throw new RangeError(`offset ${offset} and all after it have been deleted`);
    return source;
  }
}

function indexIn({ entries }: Run, offset: number): number {
  return firstIndexWhere(entries, ({ endOffset }) => endOffset > offset);
}
