import type { Block } from './block.ts';
import { type LogEntry, MAX_ENTRY_PAYLOAD_BYTES, MAX_ENTRY_RECORDS, type NewEntry } from './entry.ts';
import type { LogContext } from './log-context.ts';
import { LogError } from './log-error.ts';
import type { LogSettings } from './log-settings.ts';
import { LogReader, type ReadableSegment } from './reading/log-reader.ts';
import { segmentOfRecovered } from './segments/ledger-segment.ts';
import type { SegmentIndex } from './segments/segment-index.ts';
import { Appender, type AppenderEvents, type AppendReceiver } from './writing/appender.ts';

/** A partition's records as one run of offsets. Users of a partition see this much of its log. */
export interface Log {
  /** Offsets below this are deleted, or about to be. */
  readonly startOffset: number;
  /** Every offset below this is confirmed, and nothing at or above it is visible. */
  readonly endOffset: number;
  /** Throws `INVALID_ENTRY` for an entry past the limits. The caller bounds how much it has in flight. */
  append(entry: NewEntry, receiver: AppendReceiver): void;
  /** The first entry that ends after `offset`, if it is in memory. `read` brings it there. */
  peek(offset: number): LogEntry | undefined;
  /** Some entries from the first kept one that ends after `offset`; none only at the end. */
  read(offset: number): Promise<LogEntry[]>;
  /** Entries from the first kept one that ends after `offset`, until the end is reached. */
  scan(offset: number): AsyncGenerator<LogEntry>;
  /** The first offset of the first kept entry with a record at or after `timestamp`, or else the end. */
  offsetAt(timestamp: number): Promise<number>;
  /** Calls back each time the end offset rises, until the returned function is called. */
  onAppended(listener: () => void): () => void;
}

/** The log as its owner holds it. */
export class PartitionLog implements Log {
  startOffset: number;
  readonly appender: Appender;
  private readonly reader: LogReader;
  private readonly listeners = new Set<() => void>();

  constructor(
    context: LogContext,
    readonly index: SegmentIndex,
    settings: LogSettings,
    events: Omit<AppenderEvents, 'confirmed'>,
  ) {
    this.startOffset = index.head.startOffset;
    this.appender = new Appender(context.runtime, index, settings, {
      ...events,
      confirmed: (block) => this.confirmed(block),
    });
    this.reader = new LogReader(context, index, {
      endOffset: () => this.endOffset,
      unfiled: () => this.unfiled(),
    });
  }

  /** Fences and closes whatever ledgers an earlier owner left open (L10). It must come before the constructor. */
  static async recover(context: LogContext, index: SegmentIndex): Promise<void> {
    for (const ledgerId of index.head.openLedgers) {
      const ledger = await context.ledgers.recover(ledgerId);
      await index.closeLedger(ledgerId, await segmentOfRecovered(ledger));
    }
  }

  get endOffset(): number {
    return this.appender.endOffset;
  }

  append(entry: NewEntry, receiver: AppendReceiver): void {
    const fault = faultOf(entry);
    if (fault) throw new LogError('INVALID_ENTRY', fault);
    this.appender.append(entry, receiver);
  }

  peek(offset: number): LogEntry | undefined {
    return this.reader.peek(offset);
  }

  read(offset: number): Promise<LogEntry[]> {
    return this.despiteTrimming(async () => {
      const from = Math.max(offset, this.startOffset);
      return from < this.endOffset ? this.reader.read(from) : [];
    });
  }

  async *scan(offset: number): AsyncGenerator<LogEntry> {
    let entries = await this.read(offset);
    for (let last = entries.at(-1); last; last = entries.at(-1)) {
      yield* entries;
      entries = await this.read(last.endOffset);
    }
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

  /** Hides the offsets first, so that no cursor can be put on them while their segments are being deleted. */
  async trim(offset: number): Promise<void> {
    this.startOffset = Math.max(this.startOffset, offset);
    await this.index.trim(offset);
  }

  stop(failure: LogError): void {
    this.index.stop(failure);
    this.appender.stop(failure);
    this.reader.close();
  }

  private confirmed(block: Block): void {
    this.reader.remember(block);
    for (const listener of this.listeners) listener();
  }

  private unfiled(): ReadableSegment[] {
    return this.appender.unfiled.flatMap(({ confirmed, writer }) =>
      confirmed ? [{ segment: confirmed, ledger: writer.reader }] : [],
    );
  }

  /** A read that fails while the start is moving may have had its segment deleted, so it is made again. */
  private async despiteTrimming<T>(read: () => Promise<T>): Promise<T> {
    for (;;) {
      const deletedBelow = this.index.head.startOffset;
      try {
        return await read();
      } catch (error) {
        await this.index.settled();
        if (this.index.head.startOffset === deletedBelow) throw error;
      }
    }
  }
}

function faultOf({ payload, recordCount, timestamp }: NewEntry): string | undefined {
  if (payload.length > MAX_ENTRY_PAYLOAD_BYTES) {
    return `an entry of ${payload.length} bytes is over the limit of ${MAX_ENTRY_PAYLOAD_BYTES}`;
  }
  if (!Number.isInteger(recordCount) || recordCount < 1 || recordCount > MAX_ENTRY_RECORDS) {
    return `a batch holds from 1 to ${MAX_ENTRY_RECORDS} messages, not ${recordCount}`;
  }
  return Number.isSafeInteger(timestamp) ? undefined : `${timestamp} is not a time in milliseconds`;
}
