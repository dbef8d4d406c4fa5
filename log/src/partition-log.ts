import { invariant, within } from '@varve/runtime';
import { type Block, copyBlock } from './block.ts';
import type { Entrance } from './entrance.ts';
import { checkEntry, type NewEntry } from './entry.ts';
import { IndexedLog, type Log } from './log.ts';
import type { LogContext } from './log-context.ts';
import { type LogError, stopped } from './log-error.ts';
import type { LogSettings } from './log-settings.ts';
import type { ReadableSegment } from './reading/copy-reader.ts';
import { segmentOfRecovered } from './segments/ledger-segment.ts';
import type { Segment } from './segments/segment.ts';
import type { SegmentIndex } from './segments/segment-index.ts';
import type { SourceMarks } from './source-table/source-records.ts';
import { Appender, type AppenderEvents, type AppendReceiver } from './writing/appender.ts';

/** After this an owner goes by what it has heard of the commit log. */
const CATCH_UP_MS = 1000;

/** Users of an owned partition see this much of its log. */
export interface AppendableLog extends Log, Pick<Entrance, 'append'> {}

/** The log as its owner holds it. */
export class PartitionLog extends IndexedLog implements AppendableLog {
  readonly appender: Appender;

  constructor(context: LogContext, index: SegmentIndex, settings: LogSettings, events: AppenderEvents) {
    super(context, index);
    this.appender = new Appender(context.runtime, index, settings, {
      ...events,
      confirmed: (block) => {
        events.confirmed(block);
        this.grown([block], copyBlock);
      },
    });
    this.followOpening();
  }

  /** Fences and closes whatever ledgers an earlier owner left open (L10). It must come before the constructor. */
  static async recover(context: LogContext, index: SegmentIndex): Promise<void> {
    if (index.head.openingId !== undefined) await context.diskless?.commits.catchUp();
    for (const ledgerId of index.head.openLedgers) {
      const ledger = await context.ledgers.recover(ledgerId);
      await index.closeLedger(ledgerId, await segmentOfRecovered(ledger));
    }
  }

  get endOffset(): number {
    return this.tail ? Math.max(this.tail.endOffset, this.index.head.endOffset) : this.appender.endOffset;
  }

  /** What is confirmed of the segment that is being written, or of the slices that are to become one. */
  get openSegment(): Segment | undefined {
    return this.tail ? this.tail.readable?.segment : this.appender.writing?.confirmed;
  }

  override followOpening(): void {
    if (this.tail) this.appender.endOffset = this.index.head.endOffset;
    super.followOpening();
  }

  /** The confirmed parts of the segments that the index does not count yet. */
  get unfiledSegments(): Segment[] {
    const confirmed = this.unfiled().map(({ segment }) => segment);
    return confirmed.filter(({ endOffset }) => endOffset > this.index.head.endOffset);
  }

  /** All that are kept, oldest first. */
  async *segments(): AsyncGenerator<Segment> {
    const { unfiledSegments } = this;
    yield* this.index.closedSegments();
    yield* unfiledSegments;
  }

  firstBlock(segment: Segment, reached: (block: Block) => boolean): Promise<Block | undefined> {
    return this.reader.firstBlock(segment, reached);
  }

  append(entry: NewEntry, receiver: AppendReceiver): void {
    invariant(!this.terminated, 'a terminated log takes no more');
    invariant(!this.tail, 'no ledger is written while the commit log has the end');
    invariant(!this.appender.settings.source, 'only its table adds to a log that follows one');
    checkEntry(entry);
    this.appender.append(entry, receiver);
  }

  async advanceInSource(marks: SourceMarks, segment: Segment | undefined): Promise<void> {
    await this.index.advanceInSource(marks, segment);
    this.appender.endOffset = this.index.head.endOffset;
    if (segment) this.grown([]);
  }

  /** Other brokers write to a diskless partition, so even its owner can be behind (C5). */
  async catchUp(offset = 0): Promise<boolean> {
    if (!this.tail) return true;
    const caughtUp = this.tail.catchUp().then(() => true);
    return (await within(this.context.runtime.clock, CATCH_UP_MS, caughtUp)) ?? offset <= this.endOffset;
  }

  /** An owner reports only what its index has, so a commit log that is ahead of that shows a successor. */
  override async despiteTrimming<T>(read: () => Promise<T>): Promise<T> {
    try {
      return await super.despiteTrimming(read);
    } catch (error) {
      if (!this.tail?.isAheadOfIndex) throw error;
      throw stopped('reading a partition', new Error('another broker has taken it over'));
    }
  }

  /** Hides the offsets first, so that no cursor can be put on them while their segments are being deleted. */
  async trim(offset: number): Promise<void> {
    this.startOffset = Math.max(this.startOffset, offset);
    await this.index.trim(offset);
  }

  async truncate(offset: number): Promise<void> {
    invariant(offset <= this.endOffset, 'only confirmed offsets are truncated');
    const lowest = Math.min(this.startOffset, this.compacted.firstOffset ?? offset);
    if (offset <= Math.max(lowest, this.truncatedOffset)) return;
    this.truncatedOffset = offset;
    this.startOffset = Math.max(this.startOffset, offset);
    await this.index.amend({ truncatedOffset: offset });
  }

  /** The last ledger is filed first, so that whoever reads the mark knows the final end offset too. */
  async terminate(): Promise<void> {
    await this.appender.finish();
    await this.index.amend({ terminated: true });
    this.grown([]);
  }

  stop(failure: LogError): void {
    this.index.stop(failure);
    this.appender.stop(failure);
    this.closeReaders();
  }

  protected unfiled(): ReadableSegment[] {
    const slices = this.tail?.readable;
    if (slices) return [slices];
    return this.appender.unfiled.flatMap(({ confirmed, writer }) =>
      confirmed ? [{ segment: confirmed, ledger: writer.reader }] : [],
    );
  }

  indexCurrent(): Promise<void> {
    return this.index.settled();
  }
}
