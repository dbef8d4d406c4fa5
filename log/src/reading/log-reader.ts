import type { LedgerReader } from '@varve/bookie';
import { firstIndexWhere, invariant, KiB } from '@varve/runtime';
import type { Block } from '../block.ts';
import type { LogEntry } from '../entry.ts';
import { pastGaps } from '../gaps.ts';
import type { LogContext } from '../log-context.ts';
import { LedgerSegment } from '../segments/ledger-segment.ts';
import { ledgerCopyOf, type Segment } from '../segments/segment.ts';
import type { SegmentIndex } from '../segments/segment-index.ts';
import { HeldRuns } from './held-runs.ts';
import type { Run } from './log-cache.ts';

export interface ReadableSegment {
  readonly segment: Segment;
  readonly ledger: LedgerReader;
}

/** What a reader must know of the end of the log. It needs no ownership. */
export interface LogFront {
  endOffset(): number;
  /** The confirmed parts of the segments that the index does not list as closed yet, oldest first. */
  unfiled(): ReadableSegment[];
}

/** A run read back from bookies. */
interface Window extends Run {
  readonly nextBlockId: number;
  /** How many windows led up to it, each from the end of the last. As many after it are worth fetching unasked. */
  readonly streak: number;
}

/** As much as a Kafka fetch can take, so that the next is ready while the client takes in the last. */
const MAX_WINDOWS_AHEAD = 8;
/** What the tail takes of a log before its first read. A reader that is waiting comes for far less. */
const BYTES_ON_TRUST = 512 * KiB;

/** Serves the tail from memory, and older entries from bookies, ahead of whoever reads in order. */
export class LogReader {
  private readonly tail: HeldRuns<Run>;
  private readonly history: HeldRuns<Window>;
  private readonly fetching = new Map<number, Promise<Window>>();
  /** Where the log ended at the last read, if it has grown since. */
  private unreadFrom: number | undefined;
  /** Until the first read. */
  private bytesOnTrust = BYTES_ON_TRUST;
  private closed = false;

  constructor(
    private readonly context: LogContext,
    private readonly index: SegmentIndex,
    private readonly front: LogFront,
  ) {
    this.tail = new HeldRuns(context.cache.tail);
    this.history = new HeldRuns(context.cache.history);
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
    const run = this.runInMemory(offset) ?? this.use(await this.fetch(offset));
    return run.entries.slice(indexIn(run, offset));
  }

  /** The first offset of the first entry with a record at or after `timestamp`, or else the end. */
  async offsetAt(timestamp: number): Promise<number> {
    const endOffset = this.front.endOffset();
    const unfiled = this.front.unfiled();
    const reached = (span: Pick<Block, 'greatestTimestamp'>): boolean => span.greatestTimestamp >= timestamp;
    const closed = await this.index.segmentReaching(timestamp);
    const source = closed ? await this.openClosed(closed) : unfiled.find(({ segment }) => reached(segment));
    if (!source) return endOffset;
    const { blocks } = await this.context.cache.reads(() =>
      this.blocksOf(source).readFrom(reached, this.context.cache.windowBytes),
    );
    const entry = blocks[0]?.entries.find((candidate) => candidate.timestamp >= timestamp);
    if (entry) return entry.firstOffset;
    invariant(this.index.head.lostBlocks, 'the block that first reaches a time has an entry that does');
    return blocks[0]?.firstOffset ?? source.segment.endOffset;
  }

  /** The first block of a kept segment that has `reached`, which its last must have. Nothing if all are lost. */
  async firstBlock(segment: Segment, reached: (block: Block) => boolean): Promise<Block | undefined> {
    const { ledger } = await this.sourceOf(segment.firstOffset);
    return this.context.cache.reads(() => this.blocksOf({ segment, ledger }).firstBlock(reached));
  }

  close(): void {
    this.closed = true;
    this.tail.clear();
    this.history.clear();
    this.context.cache.forget(this);
  }

  private blocksOf({ segment, ledger }: ReadableSegment): LedgerSegment {
    return new LedgerSegment(segment, ledger, this.index.head.lostBlocks);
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
    // A failure here is met again, and reported, by the read that really needs the window.
    if (this.context.cache.noteRead(window)) this.readAheadOf(window).catch(() => {});
    return window;
  }

  private async readAheadOf(window: Window): Promise<void> {
    let last = window;
    for (let ahead = 0; ahead < Math.min(window.streak, MAX_WINDOWS_AHEAD) && !this.closed; ahead++) {
      const offset = pastGaps(this.index.head.gaps ?? [], last.endOffset);
      if (offset >= this.front.endOffset() || this.tail.holding(offset)) return;
      const held = this.history.holding(offset);
      if (!held && ahead > 0 && !this.context.cache.mayReadFarAhead) return;
      last = held ?? (await this.fetch(offset));
    }
  }

  private fetch(offset: number): Promise<Window> {
    let window = this.fetching.get(offset);
    if (!window) {
      this.context.cache.noteCatchingUp(this, this.context.runtime.clock.monotonic());
      window = this.context.cache
        .reads(() => this.readWindow(offset))
        .finally(() => this.fetching.delete(offset));
      this.fetching.set(offset, window);
    }
    return window;
  }

  private async readWindow(offset: number): Promise<Window> {
    const previous = this.history.nearest(offset);
    const followsOn = previous?.endOffset === offset;
    const { segment, ledger } = await this.sourceOf(offset);
    const { lostBlocks } = this.index.head;
    // A block's id changes when an earlier one is written off.
    const resumeAt = followsOn && !lostBlocks?.length ? previous.nextBlockId : undefined;
    const hint = offset <= segment.firstOffset ? 0 : resumeAt;
    const { blocks, nextBlockId } = await this.blocksOf({ segment, ledger }).readFrom(
      ({ endOffset }) => endOffset > offset,
      this.context.cache.windowBytes,
      hint,
    );
    if (blocks.length === 0) throw new RangeError(`offset ${offset} has been skipped`);
    const entries = blocks.flatMap((block) => block.entries).filter(({ endOffset }) => endOffset > offset);
    const window: Window = {
      firstOffset: Math.min(offset, entries[0]?.firstOffset ?? offset),
      endOffset: entries.at(-1)?.endOffset ?? offset,
      entries,
      bytes: blocks.reduce((sum, { bytes }) => sum + bytes, 0),
      nextBlockId,
      streak: followsOn ? previous.streak + 1 : 0,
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
    const source = closed ? await this.openClosed(closed) : unfiled;
    if (!source) throw new RangeError(`offset ${offset} and all after it have been deleted`);
    return source;
  }

  private async openClosed(segment: Segment): Promise<ReadableSegment> {
    const { ledgerId } = ledgerCopyOf(segment);
    const { closedLedgers } = this.context.cache;
    const ledger = closedLedgers.get(ledgerId) ?? (await this.context.ledgers.open(ledgerId));
    closedLedgers.set(ledgerId, ledger);
    return { segment, ledger };
  }
}

function indexIn({ entries }: Run, offset: number): number {
  return firstIndexWhere(entries, ({ endOffset }) => endOffset > offset);
}
