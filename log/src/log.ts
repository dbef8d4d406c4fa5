import type { Block } from './block.ts';
import { DisklessTail } from './diskless/diskless-tail.ts';
import type { LogEntry, Span } from './entry.ts';
import { NO_GAPS, pastGaps } from './gaps.ts';
import type { LogContext } from './log-context.ts';
import { noObjectStore } from './objects/store-marker.ts';
import { CompactedReader } from './reading/compacted-reader.ts';
import type { ReadableSegment } from './reading/copy-reader.ts';
import { LogReader } from './reading/log-reader.ts';
import { visibleStartOf } from './segments/index-records.ts';
import type { SegmentIndex } from './segments/segment-index.ts';

/** A partition's records as one run of offsets. Reading them needs no ownership. */
export interface Log {
  /** Offsets below this are deleted, or about to be. */
  readonly startOffset: number;
  /** Every offset below this is confirmed, and nothing at or above it is visible. */
  readonly endOffset: number;
  /** The end offset will never rise again. */
  readonly terminated: boolean;
  /** Offsets that are on record as lost, and name no entry. In order. */
  readonly gaps: readonly Span[];
  /** Compaction may have removed records below this. */
  readonly compactedOffset: number;
  /** The first entry that ends after `offset`, if it is in memory. `read` brings it there. */
  peek(offset: number): LogEntry | undefined;
  /** Some entries from the first kept one that ends after `offset`; none only at the end. */
  read(offset: number): Promise<LogEntry[]>;
  /** Entries from the first kept one that ends after `offset`, until the end is reached. */
  scan(offset: number): AsyncGenerator<LogEntry>;
  /** The first offset of the first kept entry with a record at or after `timestamp`, or else the end. */
  offsetAt(timestamp: number): Promise<number>;
  /** Calls back whenever the end offset may have risen or become final, until the returned function is called. */
  onAppended(listener: () => void): () => void;
  /**
   * Learns where the log ends by now. False if that is short of `offset` and the log may only be behind its
   * owner, in which case the offset is to be tried again and not taken for out of range (C5).
   */
  catchUp(offset?: number): Promise<boolean>;
}

export async function* scanOf(log: Pick<Log, 'read'>, offset: number): AsyncGenerator<LogEntry> {
  let entries = await log.read(offset);
  for (let last = entries.at(-1); last; last = entries.at(-1)) {
    yield* entries;
    entries = await log.read(last.endOffset);
  }
}

/** Reading, over the index's closed raw segments and the open ones that a subclass knows of. */
export abstract class IndexedLog implements Log {
  startOffset: number;
  abstract readonly endOffset: number;
  readonly compactedOffset = 0;
  /** Offsets below this are hidden in both lists. It rises before the index says so. */
  truncatedOffset: number;
  readonly compacted: CompactedReader;
  /** Set while the partition is diskless. */
  tail: DisklessTail | undefined;
  protected readonly reader: LogReader;
  protected isClosed = false;
  private readonly listeners = new Set<() => void>();

  constructor(
    protected readonly context: LogContext,
    readonly index: SegmentIndex,
  ) {
    this.startOffset = visibleStartOf(index.head);
    this.truncatedOffset = index.head.truncatedOffset ?? 0;
    this.compacted = new CompactedReader(context, index);
    this.reader = new LogReader(context, index, {
      endOffset: () => this.endOffset,
      unfiled: () => this.unfiled(),
    });
  }

  abstract catchUp(offset?: number): Promise<boolean>;
  /** The confirmed parts of the segments that the index does not list as closed yet, oldest first. */
  protected abstract unfiled(): ReadableSegment[];
  /** Resolves when the index shows every trim that has taken effect so far. */
  abstract indexCurrent(): Promise<void>;

  get terminated(): boolean {
    return this.index.head.terminated === true;
  }

  get gaps(): readonly Span[] {
    return this.index.head.gaps ?? NO_GAPS;
  }

  peek(offset: number): LogEntry | undefined {
    return this.reader.peek(pastGaps(this.gaps, offset));
  }

  read(offset: number): Promise<LogEntry[]> {
    return this.despiteTrimming(async () => {
      const from = pastGaps(this.gaps, Math.max(offset, this.startOffset));
      return from < this.endOffset ? this.reader.read(from) : [];
    });
  }

  scan(offset: number): AsyncGenerator<LogEntry> {
    return scanOf(this, offset);
  }

  offsetAt(timestamp: number): Promise<number> {
    return this.despiteTrimming(async () =>
      Math.max(await this.reader.offsetAt(timestamp), this.startOffset),
    );
  }

  onAppended(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** To be called whenever the index may have gained or lost its opening. */
  followOpening(): void {
    const { openingId } = this.index.head;
    if (openingId === this.tail?.openingId || this.isClosed) return;
    this.tail?.stop();
    this.tail = undefined;
    if (openingId === undefined) return;
    const { diskless } = this.context;
    if (!diskless) throw noObjectStore();
    this.tail = new DisklessTail(diskless, openingId, this.index, () => this.grown([]));
  }

  /**
   * The end offset may have risen, by these blocks if they are at hand.
   * @param copy for blocks whose memory is only lent
   */
  protected grown(blocks: readonly Block[], copy?: (block: Block) => Block): void {
    for (const block of blocks) this.reader.remember(block, copy);
    for (const listener of this.listeners) listener();
  }

  protected closeReaders(): void {
    this.isClosed = true;
    this.tail?.stop();
    this.reader.close();
    this.compacted.close();
  }

  /** A read that fails while segments, ledgers or shared objects are being deleted may have lost its own, so it is made again. */
  async despiteTrimming<T>(read: () => Promise<T>): Promise<T> {
    for (;;) {
      const { startOffset, tier, filings } = this.index.head;
      try {
        return await read();
      } catch (error) {
        await this.indexCurrent();
        const { head } = this.index;
        const isUntrimmed = head.startOffset === startOffset && head.tier?.localOffset === tier?.localOffset;
        if (isUntrimmed && head.filings === filings) throw error;
      }
    }
  }
}
