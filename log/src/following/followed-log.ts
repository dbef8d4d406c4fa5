import type { Watch } from '@varve/metadata';
import { deferred, toError, within } from '@varve/runtime';
import type { Block } from '../block.ts';
import type { Entrance } from '../entrance.ts';
import { IndexedLog } from '../log.ts';
import type { LogContext } from '../log-context.ts';
import { type LogError, stopped } from '../log-error.ts';
import type { LogSettings } from '../log-settings.ts';
import type { ReadableSegment } from '../reading/copy-reader.ts';
import { visibleStartOf } from '../segments/index-records.ts';
import { SegmentIndex } from '../segments/segment-index.ts';
import { LedgerTail } from './ledger-tail.ts';

/** Longer than a writer that has gone quiet takes to tell its bookies what is confirmed (L7). */
const CATCH_UP_MS = 1000;

export interface FollowOptions {
  readonly key: string;
  /** The partition's index cannot be read, so the log would fall behind unnoticed. */
  failed(error: LogError): void;
}

/** A partition's log, read straight from its bookies and objects, whoever owns it. It fences nothing. */
export class FollowedLog extends IndexedLog {
  private readonly watch: Watch;
  private ledgerTail: LedgerTail | undefined;

  private constructor(context: LogContext, index: SegmentIndex, { key, failed }: FollowOptions) {
    super(context, index);
    this.followIndex();
    this.watch = index.watch(() => {
      this.reload().catch((error: unknown) => failed(stopped(`following partition ${key}`, toError(error))));
    });
  }

  static async open(context: LogContext, options: FollowOptions): Promise<FollowedLog> {
    return new FollowedLog(context, await SegmentIndex.load(context, options.key), options);
  }

  get endOffset(): number {
    const ledgerEnd = this.ledgerTail?.readable?.segment.endOffset ?? 0;
    return Math.max(this.index.head.endOffset, ledgerEnd, this.tail?.endOffset ?? 0);
  }

  /** Nothing unless the partition is diskless. It leads to the present opening, and to no later one (C3). */
  guestEntrance(settings: () => LogSettings): Entrance | undefined {
    return this.tail?.entrance(settings, { isGuest: true });
  }

  /** While the metadata store or the bookies do not answer, it goes by what it has heard. */
  async catchUp(offset = 0): Promise<boolean> {
    const { clock } = this.context.runtime;
    await within(clock, CATCH_UP_MS, this.askForEnd());
    const reached = deferred();
    const check = (): void => {
      if (this.endOffset >= offset) reached.resolve();
    };
    const stopListening = this.onAppended(check);
    check();
    await within(clock, CATCH_UP_MS, reached.promise);
    stopListening();
    return this.endOffset >= offset;
  }

  /** True if it now has all that was confirmed before the call. Only its writer can say that of an open ledger. */
  async learnEnd(): Promise<boolean> {
    const asked = this.askForEnd().then(() => true);
    if (!(await within(this.context.runtime.clock, CATCH_UP_MS, asked))) return false;
    return !this.ledgerTail && (!this.tail || this.tail.opening !== undefined);
  }

  close(): void {
    this.watch.cancel();
    this.ledgerTail?.stop();
    this.closeReaders();
  }

  protected unfiled(): ReadableSegment[] {
    const readable = (this.tail ?? this.ledgerTail)?.readable;
    return readable ? [readable] : [];
  }

  async indexCurrent(): Promise<void> {
    await this.context.records.sync();
    await this.reload();
  }

  private async askForEnd(): Promise<void> {
    await this.indexCurrent();
    await this.tail?.catchUp();
    // The tail reports its own trouble, and keeps trying.
    await this.ledgerTail?.catchUp().catch(() => {});
  }

  private async reload(): Promise<void> {
    await this.index.reload();
    if (!this.isClosed) this.followIndex();
  }

  /** A later open ledger is left alone until this one has been filed, which says where that one starts. */
  private followIndex(): void {
    const { endOffset, openLedgers } = this.index.head;
    const [ledgerId] = openLedgers;
    this.startOffset = visibleStartOf(this.index.head);
    this.truncatedOffset = this.index.head.truncatedOffset ?? 0;
    this.followOpening();
    if (ledgerId !== this.ledgerTail?.ledgerId) {
      this.ledgerTail?.stop();
      const arrived = (blocks: Block[]): void => this.grown(blocks);
      this.ledgerTail =
        ledgerId === undefined ? undefined : new LedgerTail(this.context, ledgerId, endOffset, arrived);
    }
    this.grown([]);
  }
}
