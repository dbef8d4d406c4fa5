import { firstIndexWhere, MiB } from '@varve/runtime';
import type { JournalRecord } from '../journal/journal-record.ts';
import type { BoundedRange, LedgerEntries, StoredEntry } from './entry-range.ts';

// Roughly what the bookkeeping costs on the heap, so that tiny entries cannot outgrow the bound.
const ENTRY_OVERHEAD_BYTES = 160;
const LEDGER_OVERHEAD_BYTES = 320;
const LARGEST_SLAB_BYTES = 2 * MiB;

export interface CachedLedger extends LedgerEntries {
  readonly entries: StoredEntry[];
  lastConfirmed: number;
  fenced: boolean;
}

/**
 * Journalled records that no checkpoint covers yet, by ledger. Entries are copied into slabs that are reused
 * after `clear`, so whoever keeps one across an `await` must copy it.
 */
export class WriteCache {
  private readonly ledgers = new Map<number, CachedLedger>();
  private readonly slabBytes: number;
  private slabs: Buffer[] = [];
  private slabIndex = 0;
  private slabUsedBytes = 0;
  private heldBytes = 0;

  constructor(private readonly capacityBytes: number) {
    this.slabBytes = Math.min(LARGEST_SLAB_BYTES, Math.ceil(capacityBytes));
  }

  /** It still takes records: holding them back is the caller's job. */
  get isFull(): boolean {
    return this.heldBytes >= this.capacityBytes;
  }

  /** With the bookkeeping, which also covers what the entries will add to the index. */
  get bytes(): number {
    return this.heldBytes;
  }

  add(record: JournalRecord): void {
    const ledger = this.ledgers.get(record.ledgerId) ?? this.addLedger(record.ledgerId);
    if (record.kind === 'fence') ledger.fenced = true;
    else ledger.lastConfirmed = Math.max(ledger.lastConfirmed, record.lastConfirmed);
    if (record.kind === 'entry')
      insert(ledger.entries, { entryId: record.entryId, entry: this.copy(record.entry) });
  }

  lastConfirmed(ledgerId: number): number {
    return this.ledgers.get(ledgerId)?.lastConfirmed ?? -1;
  }

  /** The range's entries, up to and including the one that passes its bound. */
  entriesIn({ ledgerId, firstEntryId, lastEntryId, maxBytes }: BoundedRange): StoredEntry[] {
    const entries = this.ledgers.get(ledgerId)?.entries ?? [];
    const start = firstIndexWhere(entries, ({ entryId }) => entryId >= firstEntryId);
    let end = start;
    let bytes = 0;
    for (let next = entries[end]; next && next.entryId <= lastEntryId; next = entries[end]) {
      end++;
      bytes += next.entry.length;
      if (bytes > maxBytes) break;
    }
    return entries.slice(start, end);
  }

  ledgerIds(): number[] {
    return [...this.ledgers.keys()];
  }

  sortedLedgers(): CachedLedger[] {
    return [...this.ledgers.values()].sort((a, b) => a.ledgerId - b.ledgerId);
  }

  drop(ledgerId: number): void {
    this.ledgers.delete(ledgerId);
  }

  clear(): void {
    this.ledgers.clear();
    this.slabIndex = 0;
    this.slabUsedBytes = 0;
    this.heldBytes = 0;
  }

  /** Gives up the slabs, if nothing is in them. */
  releaseMemory(): void {
    if (this.heldBytes === 0) this.slabs = [];
  }

  private addLedger(ledgerId: number): CachedLedger {
    const ledger: CachedLedger = { ledgerId, entries: [], lastConfirmed: -1, fenced: false };
    this.ledgers.set(ledgerId, ledger);
    this.heldBytes += LEDGER_OVERHEAD_BYTES;
    return ledger;
  }

  private copy(entry: Buffer): Buffer {
    this.heldBytes += ENTRY_OVERHEAD_BYTES + entry.length;
    if (entry.length > this.slabBytes) return Buffer.from(entry);
    if (this.slabUsedBytes + entry.length > this.slabBytes) {
      this.heldBytes += this.slabBytes - this.slabUsedBytes;
      this.slabIndex++;
      this.slabUsedBytes = 0;
    }
    const slab = this.slabs[this.slabIndex] ?? Buffer.allocUnsafeSlow(this.slabBytes);
    this.slabs[this.slabIndex] = slab;
    const start = this.slabUsedBytes;
    slab.set(entry, start);
    this.slabUsedBytes += entry.length;
    return slab.subarray(start, this.slabUsedBytes);
  }
}

function insert(entries: StoredEntry[], added: StoredEntry): void {
  const last = entries.at(-1);
  if (!last || last.entryId < added.entryId) {
    entries.push(added);
    return;
  }
  const index = firstIndexWhere(entries, ({ entryId }) => entryId >= added.entryId);
  entries.splice(index, entries[index]?.entryId === added.entryId ? 1 : 0, added);
}
