export interface EntryRange {
  readonly ledgerId: number;
  readonly firstEntryId: number;
  readonly lastEntryId: number;
}

/** Asks for the first entry whatever its size, and later ones while the total stays within `maxBytes`. */
export interface BoundedRange extends EntryRange {
  readonly maxBytes: number;
}

export interface StoredEntry {
  readonly entryId: number;
  readonly entry: Buffer;
  /** Set by compaction, for a copy that fails its checksum. */
  readonly damaged?: boolean;
}

/** What one write adds to a ledger. */
export interface LedgerEntries {
  readonly ledgerId: number;
  /** In rising order, none twice. */
  readonly entries: readonly StoredEntry[];
  readonly lastConfirmed: number;
}

/** Merges two lists that are in rising order of entry id. Where both have an entry, `newer` wins. */
export function overlay<T extends { readonly entryId: number }>(
  older: readonly T[],
  newer: readonly T[],
): T[] {
  const merged: T[] = [];
  let olderIndex = 0;
  for (const item of newer) {
    for (let old = older[olderIndex]; old && old.entryId <= item.entryId; old = older[++olderIndex]) {
      if (old.entryId < item.entryId) merged.push(old);
    }
    merged.push(item);
  }
  return merged.concat(older.slice(olderIndex));
}

/** The longest start of `items` that a `BoundedRange` allows. */
export function takeWithin<T>(items: Iterable<T>, maxBytes: number, bytesOf: (item: T) => number): T[] {
  const taken: T[] = [];
  let totalBytes = 0;
  for (const item of items) {
    totalBytes += bytesOf(item);
    if (taken.length > 0 && totalBytes > maxBytes) break;
    taken.push(item);
  }
  return taken;
}
