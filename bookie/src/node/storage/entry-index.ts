import type { KeyValueChange } from '@varve/runtime';
import { firstIndexWhere } from '@varve/runtime';
import { LRUCache } from 'lru-cache';
import { type IndexStore, put, remove } from '../index-store/index-store.ts';
import { firstIdOf, keyOf, keysUnder, lastIdOf } from '../index-store/keys.ts';
import { type BoundedRange, type EntryRange, overlay } from './entry-range.ts';
import type { IndexEdit, LedgerSummary } from './index-edit.ts';
import {
  decodePage,
  encodePage,
  type IndexPage,
  isSamePlace,
  isStandIn,
  type Location,
  lostPage,
  splitPage,
} from './index-page.ts';

const PAGES_PER_FETCH = 16;
const PAGES_PER_DROP = 256;
const CACHED_LOCATIONS = 64 * 1024;
const CACHED_SUMMARIES = 32 * 1024;
/** What an empty page costs to cache, counted in locations. */
const PAGE_WEIGHT = 4;

/** Where each flushed entry is. Reads may overlap anything; edits must be built and committed one at a time. */
export class EntryIndex {
  /** For each ledger, the page that was read or written last. */
  private readonly recentPages = new LRUCache<number, IndexPage>({
    maxSize: CACHED_LOCATIONS,
    sizeCalculation: (page) => PAGE_WEIGHT + page.locations.length,
  });
  /** The latest that were committed. Every flush and most reads of a ledger begin with its summary. */
  private readonly summaries = new LRUCache<number, LedgerSummary>({
    maxSize: CACHED_SUMMARIES,
    sizeCalculation: () => 1,
  });
  private commits = 0;

  private constructor(
    private readonly store: IndexStore,
    private readonly pageEntries: number,
    /** No ledger above this has a record. New ledgers have rising ids, so most need no lookup. */
    private highestLedgerId: number,
  ) {}

  static async open(store: IndexStore, pageEntries: number): Promise<EntryIndex> {
    let highestLedgerId = -1;
    for (const kind of ['summary', 'page'] as const) {
      const [last] = await store.range({ ...keysUnder(kind), limit: 1, reverse: true });
      // The key of a damaged record cannot be trusted.
      if (last) highestLedgerId = Math.max(highestLedgerId, last.fields ? firstIdOf(last.key) : Infinity);
    }
    return new EntryIndex(store, pageEntries, highestLedgerId);
  }

  async summary(ledgerId: number): Promise<LedgerSummary> {
    if (ledgerId > this.highestLedgerId) return { highestEntryId: -1, lastConfirmed: -1 };
    const cached = this.summaries.get(ledgerId);
    if (cached) return cached;
    const fields = (await this.store.get(keyOf('summary', ledgerId)))?.fields;
    if (fields) return { highestEntryId: fields.next() - 1, lastConfirmed: fields.next() - 1 };
    // The ledger is new, or its summary is lost. A mark that is too low only makes recovery start earlier.
    const [lastPage] = await this.store.range({ ...keysUnder('page', ledgerId), limit: 1, reverse: true });
    return { highestEntryId: lastPage ? lastIdOf(lastPage.key) : -1, lastConfirmed: -1 };
  }

  /** In rising order. */
  async ledgerIds(after: number, limit: number): Promise<number[]> {
    const from = keyOf('summary', after + 1);
    const records = await this.store.range({ from, to: keysUnder('summary').to, limit });
    return records.map(({ key }) => firstIdOf(key));
  }

  /**
   * The range's entries, up to and including the one that passes its bound, and whether the index can vouch
   * for the first being absent if it is not among them.
   */
  async locate(range: BoundedRange): Promise<{ locations: Location[]; complete: boolean }> {
    const locations: Location[] = [];
    let complete = true;
    let bytes = 0;
    for await (const page of this.pagesForReading(range)) {
      if (page.firstEntryId <= range.firstEntryId) complete = page.complete;
      const start = firstIndexWhere(page.locations, ({ entryId }) => entryId >= range.firstEntryId);
      for (const location of page.locations.slice(start)) {
        if (location.entryId > range.lastEntryId) break;
        locations.push(location);
        bytes += location.bytes;
        if (bytes > range.maxBytes) return { locations, complete };
      }
    }
    return { locations, complete };
  }

  /** The pages that cover the range as far as the ledger goes, with stand-ins for any that are lost. */
  async *pages({ ledgerId, firstEntryId, lastEntryId }: EntryRange): AsyncGenerator<IndexPage> {
    // The summary comes first: whatever it promises was committed before the pages are fetched.
    const { highestEntryId } = await this.summary(ledgerId);
    const end = Math.min(lastEntryId, highestEntryId);
    let next = firstEntryId;
    if (next > end) return;

    const keys = { from: keyOf('page', ledgerId, next), to: keysUnder('page', ledgerId).to };
    for await (const records of this.store.scan(keys, PAGES_PER_FETCH)) {
      for (const { key, fields } of records) {
        const page = fields ? decodePage(lastIdOf(key), fields) : lostPage(next, lastIdOf(key));
        if (page.firstEntryId > next) yield lostPage(next, page.firstEntryId - 1);
        if (page.firstEntryId <= end) yield page;
        next = page.lastEntryId + 1;
        if (next > end) return;
      }
    }
    yield lostPage(next, highestEntryId);
  }

  /** Points the index at `locations`, which are in rising order, and raises the ledger's mark. */
  async record(
    edit: IndexEdit,
    ledgerId: number,
    locations: readonly Location[],
    lastConfirmed: number,
  ): Promise<void> {
    const before = await this.summary(ledgerId);
    const firstNew = firstIndexWhere(locations, ({ entryId }) => entryId > before.highestEntryId);
    await this.amendPages(edit, ledgerId, locations.slice(0, firstNew));

    const highestEntryId = Math.max(before.highestEntryId, locations.at(-1)?.entryId ?? -1);
    this.putPage(edit, ledgerId, {
      firstEntryId: before.highestEntryId + 1,
      lastEntryId: highestEntryId,
      complete: true,
      locations: locations.slice(firstNew),
    });
    const summary = { highestEntryId, lastConfirmed: Math.max(before.lastConfirmed, lastConfirmed) };
    edit.changes.push(put(keyOf('summary', ledgerId), [highestEntryId + 1, summary.lastConfirmed + 1]));
    edit.touch(ledgerId, { summary });
  }

  /** Removes a bounded number of the ledger's pages from `firstEntryId` on. Returns where to go on, if anywhere. */
  async dropSome(edit: IndexEdit, ledgerId: number, firstEntryId: number): Promise<number | undefined> {
    const from = keyOf('page', ledgerId, firstEntryId);
    const records = await this.store.range({
      from,
      to: keysUnder('page', ledgerId).to,
      limit: PAGES_PER_DROP,
    });
    for (const { key, fields } of records) {
      edit.changes.push(remove(key));
      if (fields) edit.displaced.push(...decodePage(lastIdOf(key), fields).locations);
      else edit.spoilsCounts = true;
    }
    edit.touch(ledgerId);
    const lastOfFullBatch = records[PAGES_PER_DROP - 1];
    if (lastOfFullBatch) return lastIdOf(lastOfFullBatch.key) + 1;
    edit.changes.push(remove(keyOf('summary', ledgerId)));
    return undefined;
  }

  async commit(edit: IndexEdit, alongside: readonly KeyValueChange[]): Promise<void> {
    await this.store.commit([...edit.changes, ...alongside]);
    this.commits++;
    for (const [ledgerId, { summary, lastPage }] of edit.ledgers) {
      this.recentPages.set(ledgerId, lastPage);
      this.summaries.set(ledgerId, summary);
      this.highestLedgerId = Math.max(this.highestLedgerId, ledgerId);
    }
  }

  private async *pagesForReading(range: EntryRange): AsyncGenerator<IndexPage> {
    const { ledgerId, lastEntryId } = range;
    let { firstEntryId } = range;
    const recent = this.recentPages.get(ledgerId);
    if (recent && recent.firstEntryId <= firstEntryId && firstEntryId <= recent.lastEntryId) {
      yield recent;
      firstEntryId = recent.lastEntryId + 1;
      if (firstEntryId > lastEntryId) return;
    }
    const commitsBefore = this.commits;
    for await (const page of this.pages({ ledgerId, firstEntryId, lastEntryId })) {
      // A page fetched across a commit is good enough for this read, which began earlier, but not for later ones.
      if (this.commits === commitsBefore) this.recentPages.set(ledgerId, page);
      yield page;
    }
  }

  /** For entries that came late, came again, were moved by compaction, or were found damaged. */
  private async amendPages(edit: IndexEdit, ledgerId: number, locations: readonly Location[]): Promise<void> {
    const first = locations[0];
    const last = locations.at(-1);
    if (!first || !last) return;
    let start = 0;
    for await (const page of this.pages({
      ledgerId,
      firstEntryId: first.entryId,
      lastEntryId: last.entryId,
    })) {
      const end = firstIndexWhere(locations, ({ entryId }) => entryId > page.lastEntryId);
      if (end === start) continue;
      const amended = overlay(page.locations, locations.slice(start, end));
      const kept = new Map(amended.map((location) => [location.entryId, location]));
      edit.displaced.push(...page.locations.filter((old) => !isSamePlace(old, kept.get(old.entryId))));
      edit.spoilsCounts ||= isStandIn(page);
      this.putPage(edit, ledgerId, { ...page, locations: amended });
      start = end;
    }
  }

  private putPage(edit: IndexEdit, ledgerId: number, page: IndexPage): void {
    for (const part of splitPage(page, this.pageEntries)) {
      edit.changes.push(put(keyOf('page', ledgerId, part.lastEntryId), encodePage(part)));
      edit.touch(ledgerId, { lastPage: part });
    }
  }
}
