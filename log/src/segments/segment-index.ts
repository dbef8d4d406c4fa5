import type { LedgerWriter, OwnerCreateOptions, Quorums } from '@varve/bookie';
import { type Change, change, versionAfter, type Watch } from '@varve/metadata';
import { invariant, SerialQueue } from '@varve/runtime';
import type { LogContext } from '../log-context.ts';
import {
  commitDiscarding,
  type Discards,
  discardsOf,
  joinDiscards,
  type TableNews,
  unfinishedIn,
} from './discards.ts';
import {
  changesTable,
  copiesLeftOut,
  readyForRewritten,
  recounted,
  withReplacement,
  withSegment,
} from './head-edits.ts';
import {
  EMPTY_HEAD,
  type Head,
  headPath,
  headRecord,
  isOpenEnded,
  pagePath,
  pageRecord,
} from './index-records.ts';
import { partitionLabel } from './ledger-labels.ts';
import type { Segment } from './segment.ts';
import type { SegmentList } from './segment-list.ts';
import { SegmentPages } from './segment-pages.ts';

export interface IndexEdit {
  readonly head: Head;
  /** It takes the place of the kept segments that it spans, all on one page. Copies that it does not have are deleted. */
  readonly segment?: Segment | undefined;
  /** Other copies that the edit drops. */
  readonly discards?: Discards;
}

/** What a restore should know of the partition, if its metadata is older than the ledger being created. */
export type Background = () => Promise<string>;

/**
 * A partition's segments, as the metadata store has them. Every change is a compare-and-set on the head, and
 * creates or deletes the copies concerned in the same commit, so a crash leaks nothing.
 */
export class SegmentIndex implements SegmentList {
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
  async segmentAt(offset: number): Promise<Segment | undefined> {
    return (await this.pages.find(({ endOffset }) => endOffset > offset))?.segment;
  }

  /** The first closed segment with a record at or after `timestamp`. */
  async segmentReaching(timestamp: number): Promise<Segment | undefined> {
    return (await this.pages.find(({ greatestTimestamp }) => greatestTimestamp >= timestamp))?.segment;
  }

  /** The oldest closed segments that are kept: at most a page of them. */
  oldestSegments(): Promise<Segment[]> {
    return this.pages.oldest();
  }

  /** The kept segments on the page of the first that ends after `offset`. The last page is the head's, and is not full. */
  pageAt(offset: number): Promise<{ segments: Segment[]; isFull: boolean }> {
    return this.pages.around(offset);
  }

  /** The closed segments that were kept when it began, oldest first. */
  closedSegments(): AsyncGenerator<Segment> {
    return this.pages.all();
  }

  /** Creates a ledger and registers it as open, before anything is written to it (L10). */
  openLedger(quorums: Quorums, rollWanted: () => void): Promise<LedgerWriter> {
    return this.createLedger(
      { quorums, rollWanted, label: partitionLabel(this.partitionKey) },
      (head, id) => ({
        ...head,
        openLedgers: [...head.openLedgers, id],
      }),
    );
  }

  /** Creates a ledger in one commit with the head that refers to it. */
  createLedger(
    options: OwnerCreateOptions,
    headWith: (head: Head, ledgerId: number) => Head,
  ): Promise<LedgerWriter> {
    return this.inTurn(async () => {
      const writer = await this.context.ledgers.create({
        ...options,
        background: (await this.background?.()) ?? '',
        alongWith: (ledgerId) => [this.replaceHead(headWith(this.committed, ledgerId))],
      });
      this.adopt(headWith(this.committed, writer.ledgerId));
      return writer;
    });
  }

  /** Files the oldest open ledger, now closed, as `segment`; or deletes it, if it came to hold nothing. */
  closeLedger(ledgerId: number, segment: Segment | undefined): Promise<void> {
    return this.inTurn(async () => {
      const [oldest, ...openLedgers] = this.committed.openLedgers;
      invariant(oldest === ledgerId, 'ledgers close in the order they were opened');
      const head = { ...this.committed, openLedgers };
      if (!segment) return this.commit(head, [], { ledgerIds: [ledgerId] });

      invariant(segment.firstOffset === head.endOffset, 'a segment starts where the last one ended');
      return this.file(head, segment);
    });
  }

  /** Files a segment that was made of slices, and of the last few segments. Nothing, if one of those has gone. */
  fileRewritten(segment: Segment, absorbed: readonly Segment[], edit: (head: Head) => Head): Promise<void> {
    return this.inTurn(async () => {
      const head = readyForRewritten(edit(this.committed), segment, absorbed);
      if (head) await this.file(head, segment, discardsOf(absorbed.flatMap(({ copies }) => copies)));
    });
  }

  /** Moves on in a followed table, in one commit with the segment that this adds. Nothing, once the log is terminated. */
  advanceInSource(source: Head['source'], segment: Segment | undefined): Promise<void> {
    return this.inTurn(async () => {
      const head = { ...this.committed, source };
      if (head.terminated) return;
      if (!segment) return this.commit(head, []);
      invariant(
        segment.firstOffset === head.endOffset && !isOpenEnded(head),
        'only its table adds to the log',
      );
      return this.file(head, segment);
    });
  }

  /**
   * Changes the head in one commit with a step of the commit log.
   * @param append makes that commit, and resolves to the step's position
   */
  commitWith(
    headAt: (head: Head, position: number) => Head,
    append: (changeAt: (position: number) => Change) => Promise<number | undefined>,
  ): Promise<void> {
    return this.inTurn(async () => {
      const position = await append((at) => this.replaceHead(headAt(this.committed, at)));
      if (position !== undefined) this.adopt(headAt(this.committed, position));
    });
  }

  /** Deletes those of `oldestSegments` that end at or before `offset`. */
  trim(offset: number): Promise<void> {
    return this.inTurn(async () => {
      const oldest = await this.oldestSegments();
      const doomed = oldest.filter(({ endOffset }) => endOffset <= offset);
      const changes: Change[] = [];
      const head = recounted(this.committed, doomed, []);
      head.startOffset = doomed.at(-1)?.endOffset ?? head.startOffset;
      head.recent = head.recent.filter(({ endOffset }) => endOffset > head.startOffset);
      head.gaps &&= head.gaps.filter(({ endOffset }) => endOffset > head.startOffset);
      if (head.firstPage < head.endPage && doomed.length === oldest.length) {
        const { version } = await this.pages.page(head.firstPage);
        changes.push(change.delete(pagePath(this.path, head.firstPage), version));
        head.firstPage++;
      }
      await this.commit(head, changes, discardsOf(doomed.flatMap(({ copies }) => copies)));
    });
  }

  /** Commits what `decide` makes of the index, which nothing else changes meanwhile. */
  edit(decide: (head: Head) => IndexEdit | Promise<IndexEdit>): Promise<void> {
    return this.inTurn(async () => {
      const { head, segment, discards } = await decide(this.committed);
      if (segment) return this.replace(head, segment);
      return this.commit(head, [], discards);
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

  /** Deletes every copy and record of a partition that nobody has loaded. Open ledgers need no recovery. */
  async erase(): Promise<void> {
    const { records } = this.context;
    while ((await this.oldestSegments()).length > 0) await this.trim(Number.POSITIVE_INFINITY);
    if (this.version === undefined) return;
    const { compacted } = this.committed;
    if (compacted) {
      const discards = [
        discardsOf(compacted.segments.flatMap(({ copies }) => copies)),
        unfinishedIn(compacted),
      ];
      await this.commit({ ...this.committed, compacted: undefined }, [], joinDiscards(discards));
    }
    const pageFolders = await records.children(this.path);
    const removals = pageFolders.map((folder) => change.delete(`${this.path}/${folder}`, 0));
    removals.push(change.delete(this.path, this.version));
    const { openLedgers, tier } = this.committed;
    const discards = { ledgerIds: openLedgers, uploadKeys: tier?.uploads ?? [] };
    await commitDiscarding(this.context, removals, discards, {
      ...this.tableNews(EMPTY_HEAD),
      isErased: true,
    });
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

  private get pages(): SegmentPages {
    return new SegmentPages(this.context, this.path, this.committed);
  }

  private file(before: Head, segment: Segment, discards?: Discards): Promise<void> {
    const { head, page } = withSegment(before, segment);
    const cut = page ? [change.create(pageRecord, pagePath(this.path, before.endPage), page)] : [];
    return this.commit(head, cut, discards);
  }

  private async replace(edited: Head, segment: Segment): Promise<void> {
    const found = await this.pages.find(({ endOffset }) => endOffset > segment.firstOffset);
    invariant(found?.segment.firstOffset === segment.firstOffset, 'only a kept segment is replaced');
    invariant(segment.copies.length > 0, 'a segment keeps a copy');
    const { pageNumber } = found;
    const page = pageNumber === undefined ? undefined : await this.pages.page(pageNumber);
    const { segments, former } = withReplacement(page?.value.segments ?? edited.recent, segment);
    const head = recounted(edited, former, [segment]);
    const discards = discardsOf(copiesLeftOut(former, segment));
    if (pageNumber === undefined || !page) return this.commit({ ...head, recent: segments }, [], discards);

    const rewrite = change.put(
      pageRecord,
      pagePath(this.path, pageNumber),
      { ...page.value, segments },
      page.version,
    );
    await this.commit({ ...head, pageRevision: (head.pageRevision ?? 0) + 1 }, [rewrite], discards);
  }

  private async commit(edited: Head, changes: readonly Change[], discards: Discards = {}): Promise<void> {
    const head = { ...edited };
    head.lostBlocks &&= head.lostBlocks.filter(([ledgerId]) => !discards.ledgerIds?.includes(ledgerId));
    await commitDiscarding(
      this.context,
      [this.replaceHead(head), ...changes],
      discards,
      this.tableNews(head),
    );
    this.adopt(head);
  }

  private tableNews(head: Head): TableNews {
    const { freshnessMs = 0, snapshotMs = 0 } = head.table?.settings ?? {};
    return {
      partitionKey: this.partitionKey,
      freshnessMs,
      snapshotMs,
      isChanged: changesTable(this.committed, head),
    };
  }

  private replaceHead(head: Head): Change {
    return change.put(headRecord, this.path, head, this.version);
  }

  private adopt(head: Head): void {
    this.committed = head;
    this.version = versionAfter(this.version);
  }
}
