import { FormatError, hasCode } from '@varve/runtime';
import { BookieError } from '../../bookie-service.ts';
import { verifyEntry } from '../../ledger-entry.ts';
import { isSignOfDamage } from './entry-check.ts';
import { entryWithin, extentsOf } from './entry-log-reader.ts';
import { type BoundedRange, overlay, type StoredEntry, takeWithin } from './entry-range.ts';
import type { EntryStore } from './entry-store.ts';
import { isSamePlace, type Location } from './index-page.ts';

/** An entry that is in hand, or where to get it. */
type Source = StoredEntry | Location;

/**
 * The range's first entry and what follows it, verified (D3), or nothing if the first is known not to be here.
 * `cached` is what the write caches held of the range when the read began: everything else that had been
 * acknowledged by then was already in the index. Damage to a later entry only ends the reply.
 */
export async function readRange(
  store: EntryStore,
  range: BoundedRange,
  cached: readonly StoredEntry[],
  suspect: (entryId: number) => void,
): Promise<Buffer[]> {
  let sources = await findSources(store, range, cached, suspect);
  for (;;) {
    const entries: Buffer[] = [];
    try {
      await fetchInto(entries, store, range.ledgerId, sources);
      return entries;
    } catch (cause) {
      const failed = sources[entries.length];
      if (failed && isSignOfDamage(cause)) suspect(failed.entryId);
      if (entries.length > 0) return entries;
      // Compaction may have moved the entry, and removed its log, since it was looked up.
      sources = await findSources(store, range, cached, suspect);
      if (!isSameSource(failed, sources[0])) continue;
      // A device's error may pass, so it is no proof of a loss (L4).
      if (!isSignOfDamage(cause) || hasCode(cause, 'EIO')) throw cause;
      throw new BookieError('DAMAGED', `${nameOfFirst(range)} is damaged on this bookie`, { cause });
    }
  }
}

async function findSources(
  store: EntryStore,
  range: BoundedRange,
  cached: readonly StoredEntry[],
  suspect: (entryId: number) => void,
): Promise<Source[]> {
  const lastCachedId = cached.at(-1)?.entryId;
  if (lastCachedId === range.firstEntryId + cached.length - 1) return [...cached];

  const { locations, complete } = await store.index.locate(range);
  const sources = overlay<Source>(locations, cached);
  if (sources[0]?.entryId === range.firstEntryId) return takeWithin(sources, range.maxBytes, bytesOf);
  if (complete) return [];
  suspect(range.firstEntryId);
  throw new BookieError('DAMAGED', `the index that would list ${nameOfFirst(range)} is damaged`);
}

async function fetchInto(
  entries: Buffer[],
  store: EntryStore,
  ledgerId: number,
  sources: readonly Source[],
): Promise<void> {
  let unread: Location[] = [];
  const readUnread = async (): Promise<void> => {
    for (const extent of extentsOf(unread)) {
      const bytes = await store.reader.read(extent);
      for (const location of extent.locations) {
        entries.push(verified(entryWithin(extent, bytes, location), ledgerId, location.entryId));
      }
    }
    unread = [];
  };
  for (const source of sources) {
    if (isLocation(source)) {
      unread.push(source);
      continue;
    }
    if (unread.length > 0) await readUnread();
    entries.push(verified(source.entry, ledgerId, source.entryId));
  }
  await readUnread();
}

function verified(entry: Buffer, ledgerId: number, entryId: number): Buffer {
  const header = verifyEntry(entry);
  if (header.ledgerId === ledgerId && header.entryId === entryId) return entry;
  throw new FormatError(
    'MALFORMED',
    `found entry ${header.entryId} of ledger ${header.ledgerId} in its place`,
  );
}

function isLocation(source: Source | undefined): source is Location {
  return source !== undefined && 'logId' in source;
}

function isSameSource(a: Source | undefined, b: Source | undefined): boolean {
  return isLocation(a) && isLocation(b) ? isSamePlace(a, b) : a === b;
}

function bytesOf(source: Source): number {
  return isLocation(source) ? source.bytes : source.entry.length;
}

function nameOfFirst(range: BoundedRange): string {
  return `entry ${range.firstEntryId} of ledger ${range.ledgerId}`;
}
