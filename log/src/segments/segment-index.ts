import type { LedgerWriter, Quorums } from '@varve/bookie';
import { type Change, change, MetadataError, versionAfter, type Watch } from '@varve/metadata';
import { firstIndexByReading, invariant, SerialQueue } from '@varve/runtime';
import type { LogContext } from '../log-context.ts';
import {
  EMPTY_HEAD,
  type Head,
  headPath,
  headRecord,
  type Page,
  pagePath,
  pageRecord,
} from './index-records.ts';
import { ledgerCopyOf, type Segment } from './segment.ts';

export const SEGMENTS_PER_PAGE = 32;

/** What a restore should know of the partition, if its metadata is older than the ledger being created. */
export type Background = () => Promise<string>;

export function partitionLabel(partitionKey: string): string {
  return `partition ${partitionKey}`;
}

/**
 * A partition's segments, as the metadata store has them. Every change is a compare-and-set on the head, and
 * creates or deletes the ledgers concerned in the same commit, so a crash leaks nothing.
 */
export class SegmentIndex {
  private readonly changes = new SerialQueue();
  private failure: Error | undefined;

  private constructor(
    private readonly context: LogContext,
    private readonly partitionKey: string,
    private readonly path: string,
    private committed: Head,
    private version: number | undefined,
    private readonly background: Background | undefined,
  ) {}

  /** Writes nothing: a partition has no record until it first needs one. */
  static async load(
    context: LogContext,
    partitionKey: string,
    background?: Background,
  ): Promise<SegmentIndex> {
    const path = headPath(partitionKey);
    const stored = await context.records.getLatest(headRecord, path);
    return new SegmentIndex(
      context,
      partitionKey,
      path,
      stored?.value ?? EMPTY_HEAD,
      stored?.version,
      background,
    );
  }

  /** For a reader that does not own the partition: takes in what its owner has committed since. */
  reload(): Promise<void> {
    return this.inTurn(async () => {
      const stored = await this.context.records.get(headRecord, this.path);
      this.committed = stored?.value ?? this.committed;
    });
  }

  watch(changed: () => void): Watch {
    return this.context.records.store.watch(this.path, changed);
  }

  get head(): Head {
    return this.committed;
  }

  /** The first closed segment that ends after `offset`. */
  segmentAt(offset: number): Promise<Segment | undefined> {
    return this.firstSegment(({ endOffset }) => endOffset > offset);
  }

  /** The first closed segment with a record at or after `timestamp`. */
  segmentReaching(timestamp: number): Promise<Segment | undefined> {
    return this.firstSegment(({ greatestTimestamp }) => greatestTimestamp >= timestamp);
  }

  /** The oldest closed segments that are kept: at most a page of them. */
  async oldestSegments(): Promise<Segment[]> {
    const { firstPage, endPage, recent, startOffset } = this.committed;
    const segments = firstPage < endPage ? (await this.page(firstPage)).segments : recent;
    return segments.filter(({ endOffset }) => endOffset > startOffset);
  }

  /** The closed segments that were kept when it began, oldest first. */
  async *closedSegments(): AsyncGenerator<Segment> {
    const { firstPage, endPage, recent, startOffset } = this.committed;
    for (let number = firstPage; number < endPage; number++) {
      yield* (await this.page(number)).segments.filter(({ endOffset }) => endOffset > startOffset);
    }
    yield* recent;
  }

  /** Creates a ledger and registers it as open, before anything is written to it (L10). */
  openLedger(quorums: Quorums, rollWanted: () => void): Promise<LedgerWriter> {
    return this.inTurn(async () => {
      const headWith = (ledgerId: number): Head => ({
        ...this.committed,
        openLedgers: [...this.committed.openLedgers, ledgerId],
      });
      const writer = await this.context.ledgers.create({
        quorums,
        rollWanted,
        label: partitionLabel(this.partitionKey),
        background: (await this.background?.()) ?? '',
        alongWith: (ledgerId) => [this.replaceHead(headWith(ledgerId))],
      });
      this.adopt(headWith(writer.ledgerId));
      return writer;
    });
  }

  /** Files the oldest open ledger, now closed, as `segment`; or deletes it, if it came to hold nothing. */
  closeLedger(ledgerId: number, segment: Segment | undefined): Promise<void> {
    return this.inTurn(async () => {
      const [oldest, ...openLedgers] = this.committed.openLedgers;
      invariant(oldest === ledgerId, 'ledgers close in the order they were opened');
      const head = { ...this.committed, openLedgers };
      if (!segment) return this.commit(head, [], [ledgerId]);

      invariant(segment.firstOffset === head.endOffset, 'a segment starts where the last one ended');
      const { head: filed, page } = withSegment(head, segment);
      const cut = page ? [change.create(pageRecord, pagePath(this.path, head.endPage), page)] : [];
      return this.commit(filed, cut);
    });
  }

  /** Deletes those of `oldestSegments` that end at or before `offset`. */
  trim(offset: number): Promise<void> {
    return this.inTurn(async () => {
      const oldest = await this.oldestSegments();
      const doomed = oldest.filter(({ endOffset }) => endOffset <= offset);
      const doomedLedgers = doomed.map((segment) => ledgerCopyOf(segment).ledgerId);
      const changes: Change[] = [];
      const head = { ...this.committed };
      head.startOffset = doomed.at(-1)?.endOffset ?? head.startOffset;
      head.bytes -= doomed.reduce((sum, { bytes }) => sum + bytes, 0);
      head.recent = head.recent.filter(({ endOffset }) => endOffset > head.startOffset);
      head.gaps &&= head.gaps.filter(({ endOffset }) => endOffset > head.startOffset);
      head.lostBlocks &&= head.lostBlocks.filter(([ledgerId]) => !doomedLedgers.includes(ledgerId));
      if (head.firstPage < head.endPage && doomed.length === oldest.length) {
        changes.push(change.delete(pagePath(this.path, head.firstPage), 0));
        head.firstPage++;
      }
      await this.commit(head, changes, doomedLedgers);
    });
  }

  fold(edit: (folded: Head['folded']) => Head['folded']): Promise<void> {
    return this.inTurn(async () => {
      const folded = edit(this.committed.folded);
      if (JSON.stringify(folded) === JSON.stringify(this.committed.folded)) return;
      await this.commit({ ...this.committed, folded }, []);
    });
  }

  amend(fields: Pick<Head, 'truncatedOffset' | 'terminated' | 'producerEpoch'>): Promise<void> {
    return this.inTurn(() => this.commit({ ...this.committed, ...fields }, []));
  }

  /** Deletes every ledger and record of a partition that nobody has loaded. Open ledgers need no recovery. */
  async erase(): Promise<void> {
    const { records, ledgers } = this.context;
    while ((await this.oldestSegments()).length > 0) await this.trim(Number.POSITIVE_INFINITY);
    if (this.version === undefined) return;
    const pageFolders = await records.children(this.path);
    const removals = pageFolders.map((folder) => change.delete(`${this.path}/${folder}`, 0));
    removals.push(change.delete(this.path, this.version));
    await ledgers.deleteAlongWith(removals, this.committed.openLedgers);
  }

  /** Resolves when the changes asked for so far have been committed, or have failed. */
  settled(): Promise<void> {
    return this.changes.run(async () => {});
  }

  /** Refuses every change that has not begun. */
  stop(failure: Error): void {
    this.failure = failure;
  }

  private inTurn<T>(task: () => Promise<T>): Promise<T> {
    return this.changes.run(() => (this.failure ? Promise.reject(this.failure) : task()));
  }

  /** `reached` is asked of pages too, where it must mean "this page or an earlier one has such a segment". */
  private async firstSegment(reached: (span: Segment | Page) => boolean): Promise<Segment | undefined> {
    const { firstPage, endPage, recent, startOffset } = this.committed;
    const wanted = (segment: Segment): boolean => segment.endOffset > startOffset && reached(segment);
    const from = await firstIndexByReading(firstPage, endPage, async (number) =>
      reached(await this.page(number)),
    );
    for (let number = from; number < endPage; number++) {
      const segment = (await this.page(number)).segments.find(wanted);
      if (segment) return segment;
    }
    return recent.find(wanted);
  }

  private async page(number: number): Promise<Page> {
    const path = pagePath(this.path, number);
    const page =
      this.context.cache.pages.get(path) ?? (await this.context.records.get(pageRecord, path))?.value;
    if (!page) throw new MetadataError('METADATA_CONFLICT', `the segment page at ${path} has been deleted`);
    this.context.cache.pages.set(path, page);
    return page;
  }

  private async commit(
    head: Head,
    changes: readonly Change[],
    doomedLedgers: readonly number[] = [],
  ): Promise<void> {
    await this.context.ledgers.deleteAlongWith([this.replaceHead(head), ...changes], doomedLedgers);
    this.adopt(head);
  }

  private replaceHead(head: Head): Change {
    return change.put(headRecord, this.path, head, this.version);
  }

  private adopt(head: Head): void {
    this.committed = head;
    this.version = versionAfter(this.version);
  }
}

/** The head after filing a segment, and the page that this fills, if it does. That is numbered `before.endPage`. */
export function withSegment(before: Head, segment: Segment): { head: Head; page?: Page } {
  const { endOffset } = segment;
  const greatestTimestamp = Math.max(before.greatestTimestamp, segment.greatestTimestamp);
  const recent = [...before.recent, segment];
  const head = { ...before, endOffset, greatestTimestamp, bytes: before.bytes + segment.bytes, recent };
  if (recent.length < SEGMENTS_PER_PAGE) return { head };
  const page = { endOffset, greatestTimestamp, segments: recent };
  return { head: { ...head, recent: [], endPage: head.endPage + 1 }, page };
}
