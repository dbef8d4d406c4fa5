import { FormatError, hasCode } from '@varve/runtime';
import { type EntryHeader, verifyEntry } from '../../ledger-entry.ts';
import { type EntryLogReader, entryWithin, extentsOf } from './entry-log-reader.ts';
import type { Location } from './index-page.ts';

export interface CheckedCopy {
  readonly location: Location;
  /** Missing if it could not be read whole. */
  readonly entry?: Buffer;
  readonly damaged: boolean;
}

/** Whether a failed read speaks against the copy, and not just against this attempt. */
export function isSignOfDamage(error: unknown): boolean {
  if (hasCode(error, 'UNKNOWN_VERSION')) return false;
  return error instanceof FormatError || hasCode(error, 'ENOENT', 'EIO');
}

/** Throws for an entry of a newer format, which is intact and yet cannot be read. */
export function headerIfIntact(entry: Buffer): EntryHeader | undefined {
  try {
    return verifyEntry(entry);
  } catch (error) {
    if (!isSignOfDamage(error)) throw error;
    return undefined;
  }
}

/** Reads copies from the disk, past the read cache, and verifies them (D3). Never rejects. */
export async function checkCopies(
  reader: EntryLogReader,
  ledgerId: number,
  locations: readonly Location[],
): Promise<CheckedCopy[]> {
  const copies: CheckedCopy[] = [];
  for (const extent of extentsOf(locations)) {
    try {
      const bytes = await reader.readFile(extent.logId, extent.offset, extent.bytes);
      const checked = extent.locations.map((each) => check(ledgerId, each, entryWithin(extent, bytes, each)));
      for (const copy of checked) copies.push(copy);
    } catch (error) {
      for (const location of extent.locations) {
        copies.push({ location, damaged: isSignOfDamage(error) || location.damaged === true });
      }
    }
  }
  return copies;
}

/** Whether the index says something else of the copy than its check did. */
export function isMisflagged({ location, damaged }: CheckedCopy): boolean {
  return damaged !== (location.damaged === true);
}

function check(ledgerId: number, location: Location, entry: Buffer): CheckedCopy {
  if (entry.length < location.bytes) return { location, damaged: true };
  const header = headerIfIntact(entry);
  return { location, entry, damaged: header?.ledgerId !== ledgerId || header.entryId !== location.entryId };
}
