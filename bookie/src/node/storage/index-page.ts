import type { Fields } from '../index-store/index-value.ts';
import { LENGTH_BYTES } from './entry-log-format.ts';

export interface Location {
  readonly entryId: number;
  readonly logId: number;
  /** Of the entry itself, after its length. */
  readonly offset: number;
  readonly bytes: number;
  /** This copy failed when it was last checked. Reads still try it. */
  readonly damaged?: boolean;
}

/**
 * Speaks for a span of one ledger's entry ids. A ledger's pages cover every id from 0 to its highest, gaps
 * included, so "absent" is always something that a record says, and never the lack of a record (L4).
 */
export interface IndexPage {
  readonly firstEntryId: number;
  readonly lastEntryId: number;
  /** False if the page stands in for one that was lost: an entry that it does not list may have existed. */
  readonly complete: boolean;
  /** In rising order. */
  readonly locations: readonly Location[];
}

const COMPLETE = 1;
const LISTS_DAMAGE = 2;

export function lostPage(firstEntryId: number, lastEntryId: number): IndexPage {
  return { firstEntryId, lastEntryId, complete: false, locations: [] };
}

/** Whether the page stands in for one that is lost, and nothing has been written over it since. */
export function isStandIn(page: IndexPage): boolean {
  return !page.complete && page.locations.length === 0;
}

export function isSamePlace(a: Location, b: Location | undefined): boolean {
  return a.logId === b?.logId && a.offset === b.offset;
}

export function directlyFollows(location: Location, previous: Location | undefined): boolean {
  return (
    location.logId === previous?.logId && location.offset === previous.offset + previous.bytes + LENGTH_BYTES
  );
}

/**
 * The first entry id and flags; any damaged entries, as a count and ids; then for each entry, the ids skipped
 * before it and twice its size. The size is odd, and followed by a log id and an offset, unless the entry
 * directly follows the one before.
 */
export function encodePage(page: IndexPage): number[] {
  const damagedIds = page.locations.filter(({ damaged }) => damaged).map(({ entryId }) => entryId);
  const flags = (page.complete ? COMPLETE : 0) | (damagedIds.length > 0 ? LISTS_DAMAGE : 0);
  const numbers = [page.firstEntryId, flags];
  if (damagedIds.length > 0) numbers.push(damagedIds.length, ...damagedIds);
  let previous: Location | undefined;
  for (const location of page.locations) {
    numbers.push(location.entryId - (previous ? previous.entryId + 1 : page.firstEntryId));
    if (directlyFollows(location, previous)) numbers.push(2 * location.bytes);
    else numbers.push(2 * location.bytes + 1, location.logId, location.offset);
    previous = location;
  }
  return numbers;
}

export function decodePage(lastEntryId: number, fields: Fields): IndexPage {
  const firstEntryId = fields.next();
  const flags = fields.next();
  const complete = (flags & COMPLETE) !== 0;
  const damagedCount = flags & LISTS_DAMAGE ? fields.next() : 0;
  const damagedIds = new Set<number>();
  for (let read = 0; read < damagedCount; read++) damagedIds.add(fields.next());
  const locations: Location[] = [];
  let entryId = firstEntryId;
  let logId = 0;
  let offset = 0;
  while (fields.hasMore) {
    entryId += fields.next();
    const size = fields.next();
    if (size % 2 === 1) {
      logId = fields.next();
      offset = fields.next();
    }
    const bytes = Math.floor(size / 2);
    const location = { entryId, logId, offset, bytes };
    locations.push(damagedCount > 0 && damagedIds.has(entryId) ? { ...location, damaged: true } : location);
    entryId++;
    offset += bytes + LENGTH_BYTES;
  }
  return { firstEntryId, lastEntryId, complete, locations };
}

/** Pages of at most `maxEntries` that together cover the same ids. */
export function splitPage(page: IndexPage, maxEntries: number): IndexPage[] {
  const pages: IndexPage[] = [];
  let firstEntryId = page.firstEntryId;
  for (let start = 0; firstEntryId <= page.lastEntryId; start += maxEntries) {
    const nextPageStart = page.locations[start + maxEntries];
    const lastEntryId = nextPageStart ? nextPageStart.entryId - 1 : page.lastEntryId;
    const locations = page.locations.slice(start, start + maxEntries);
    pages.push({ firstEntryId, lastEntryId, complete: page.complete, locations });
    firstEntryId = lastEntryId + 1;
  }
  return pages;
}
