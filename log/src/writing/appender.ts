import type { LedgerWriter } from '@varve/bookie';
import { type Deferred, deferred, hasCode, KiB, type Runtime, SerialQueue, toError } from '@varve/runtime';
import Denque from 'denque';
import { BLOCK_HEADER_BYTES, type Block } from '../block.ts';
import { type NewEntry, storedBytesOf } from '../entry.ts';
import type { LogError } from '../log-error.ts';
import type { LogSettings } from '../log-settings.ts';
import type { SegmentIndex } from '../segments/segment-index.ts';
import { OpenSegment } from './open-segment.ts';

const TARGET_BLOCK_BYTES = 128 * KiB;
const ROLLOVER_RETRY_MS = 1000;

/** Exactly one of these is called for each entry, and calls come in the order of the appends. */
export interface AppendReceiver {
  appended(firstOffset: number): void;
  /** Only a diskless partition finds a repeat this late. Only for one of Kafka's batches is the original's offset known. */
  repeated?(firstOffset: number | undefined): void;
  failed(error: LogError): void;
}

export interface AppenderEvents {
  /**
   * Comes before the block's receivers hear, so whatever is acknowledged is readable (C1). Its payloads are still
   * their producers', and must be copied to be kept.
   */
  confirmed(block: Block): void;
  /** A segment has got its first block, or has been filed in the index. */
  segmentsChanged(): void;
  failed(error: Error): void;
}

/** Gathers entries into blocks, writes them to the open segment, and rolls from one ledger to the next. */
export class Appender {
  /** Every offset below this is confirmed. */
  endOffset: number;
  /** Oldest first: those being closed, then the one being written, if any. */
  readonly unfiled: OpenSegment[] = [];

  private readonly queued = new Denque<NewEntry>();
  /** For the entries written but not confirmed, followed by those queued. */
  private readonly receivers = new Denque<AppendReceiver>();
  private readonly filing = new SerialQueue();
  private current: OpenSegment | undefined;
  private next: LedgerWriter | undefined;
  private opening: Promise<void> | undefined;
  private sealing: Deferred<void> | undefined;
  private noRolloverBeforeMs = Number.NEGATIVE_INFINITY;
  private flushDeferred = false;
  private failure: LogError | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly index: SegmentIndex,
    public settings: LogSettings,
    private readonly events: AppenderEvents,
  ) {
    this.endOffset = index.head.endOffset;
  }

  get writing(): OpenSegment | undefined {
    return this.current;
  }

  /** The caller bounds how much it has in flight. */
  append(entry: NewEntry, receiver: AppendReceiver): void {
    if (this.failure) {
      receiver.failed(this.failure);
      return;
    }
    this.queued.push(entry);
    this.receivers.push(receiver);
    if (this.flushDeferred) return;
    this.flushDeferred = true;
    this.runtime.clock.defer(() => {
      this.flushDeferred = false;
      this.advance();
    });
  }

  /** Closes the open segment once it has a successor, so that appends never wait on the metadata store. */
  rollOver(): void {
    if (!this.current || this.next || this.sealing || this.failure) return;
    this.opening ??= this.openNextLedger();
  }

  /** Closes the open segment and files it. Later appends open another. */
  async seal(): Promise<void> {
    if (this.failure) throw this.failure;
    this.sealing ??= deferred();
    const retired = this.sealing.promise;
    this.advance();
    await retired;
    await this.filing.run(async () => {});
    if (this.failure) throw this.failure;
  }

  /** Sees every append through, and leaves no ledger open. Nothing may be appended meanwhile. */
  async finish(): Promise<void> {
    do {
      await this.opening;
      await this.seal();
    } while (this.opening || this.current || this.receivers.length > 0);
  }

  /** Fails every unconfirmed entry, and leaves the open ledgers for the next load to recover. */
  stop(failure: LogError): void {
    if (this.failure) return;
    this.failure = failure;
    for (const segment of this.unfiled) segment.writer.abandon();
    this.next?.abandon();
    this.sealing?.resolve();
    this.queued.clear();
    for (let receiver = this.receivers.shift(); receiver; receiver = this.receivers.shift())
      receiver.failed(failure);
  }

  private advance(): void {
    if (this.failure) return;
    if (this.next || this.sealing) {
      // The next ledger's offsets follow on from this one's, so all of this one must be certain first (L10).
      if (this.current && !this.current.allConfirmed) return;
      this.switchSegments();
    }
    const { current } = this;
    while (current && this.queued.length > 0) this.writeBlock(current);
    const needsLedger = current ? this.isDueToRoll(current) : this.queued.length > 0;
    if (needsLedger) this.opening ??= this.openNextLedger();
  }

  private isDueToRoll({ writtenBytes, firstAppendTime }: OpenSegment): boolean {
    const { clock } = this.runtime;
    if (firstAppendTime === undefined || clock.monotonic() < this.noRolloverBeforeMs) return false;
    return (
      writtenBytes >= this.settings.segmentBytes || clock.now() - firstAppendTime >= this.settings.segmentMs
    );
  }

  private writeBlock(segment: OpenSegment): void {
    const entries: NewEntry[] = [];
    let bytes = BLOCK_HEADER_BYTES;
    for (let entry = this.queued.peekFront(); entry; entry = this.queued.peekFront()) {
      const entryBytes = storedBytesOf(entry);
      if (entries.length > 0 && bytes + entryBytes > TARGET_BLOCK_BYTES) break;
      entries.push(entry);
      bytes += entryBytes;
      this.queued.shift();
    }
    const isFirst = segment.writtenBytes === 0;
    segment.write(entries, bytes, Math.floor(this.runtime.clock.now())).then(
      (block) => this.confirmed(segment, block),
      (error: unknown) => this.events.failed(toError(error)),
    );
    if (isFirst) this.events.segmentsChanged();
  }

  private confirmed(segment: OpenSegment, block: Block): void {
    if (this.failure) return;
    segment.confirm(block);
    this.endOffset = block.endOffset;
    this.events.confirmed(block);
    for (const entry of block.entries) this.receivers.shift()?.appended(entry.firstOffset);
    if (this.next || this.sealing) this.advance();
  }

  /** The open segment goes on being written meanwhile, so publishing does not wait on the metadata store. */
  private async openNextLedger(): Promise<void> {
    try {
      this.next = await this.index.openLedger(this.settings.quorums, () => this.rollOver());
      if (this.failure) this.next.abandon();
    } catch (error) {
      this.doWithoutNextLedger(toError(error));
    }
    this.opening = undefined;
    this.advance();
  }

  private doWithoutNextLedger(err: Error): void {
    if (this.current && hasCode(err, 'BOOKIES_FULL')) {
      // Only a closed segment can be deleted, and that is how the room comes back (D8).
      this.sealing ??= deferred();
    } else if (this.current && hasCode(err, 'NOT_ENOUGH_BOOKIES')) {
      this.runtime.logger.warn({ err }, 'cannot roll over, so the open segment goes on growing');
      this.noRolloverBeforeMs = this.runtime.clock.monotonic() + ROLLOVER_RETRY_MS;
    } else {
      this.events.failed(err);
    }
  }

  private switchSegments(): void {
    const retired = this.current;
    if (retired) this.filing.run(() => this.file(retired));
    this.current = this.next && new OpenSegment(this.next, this.endOffset, this.runtime.clock.now());
    if (this.current) this.unfiled.push(this.current);
    this.next = undefined;
    this.sealing?.resolve();
    this.sealing = undefined;
  }

  private async file(segment: OpenSegment): Promise<void> {
    if (this.failure) return;
    try {
      await segment.writer.close();
      await this.index.closeLedger(segment.writer.ledgerId, segment.confirmed);
      this.unfiled.shift();
      this.events.segmentsChanged();
    } catch (error) {
      this.events.failed(toError(error));
    }
  }
}
