import { type Disk, MiB } from '@varve/runtime';
import { AlignedBuffer } from '../aligned-buffer.ts';
import { EntryLogAppend, type OpenEntryLog } from './entry-log-append.ts';
import type { EntryLogCatalog } from './entry-log-catalog.ts';
import type { LedgerEntries } from './entry-range.ts';
import type { Location } from './index-page.ts';
import type { Manifest } from './manifest.ts';

const LARGEST_WRITE_BYTES = 2 * MiB;

export interface PlacedLedger {
  readonly ledgerId: number;
  readonly lastConfirmed: number;
  readonly locations: readonly Location[];
}

/** Appends to the current entry log. A log is never written again once it is sealed or the process ends. */
export class EntryLogWriter {
  private readonly buffer: AlignedBuffer;
  private current: OpenEntryLog | undefined;

  constructor(
    disk: Disk,
    private readonly catalog: EntryLogCatalog,
    private readonly logBytes: number,
  ) {
    this.buffer = new AlignedBuffer(disk, Math.min(LARGEST_WRITE_BYTES, logBytes));
  }

  /** How much of a log will never change. */
  settledBytes(logId: number): number {
    return this.current?.logId === logId ? this.current.durableBytes : Number.POSITIVE_INFINITY;
  }

  /** Resolves once the entries are durable. */
  async write(ledgers: readonly LedgerEntries[]): Promise<{ placed: PlacedLedger[]; manifests: Manifest[] }> {
    const placed: PlacedLedger[] = [];
    const manifests: Manifest[] = [];
    let append: EntryLogAppend | undefined;
    for (const { ledgerId, entries, lastConfirmed } of ledgers) {
      const locations: Location[] = [];
      for (const entry of entries) {
        append ??= new EntryLogAppend(await this.logWithRoom(), this.buffer);
        const location = append.tryAdd(ledgerId, entry) ?? (await append.add(ledgerId, entry));
        locations.push(entry.damaged ? { ...location, damaged: true } : location);
        if (append.endOffset < this.logBytes) continue;
        manifests.push(await append.finish());
        append = undefined;
      }
      placed.push({ ledgerId, lastConfirmed, locations });
    }
    if (append) manifests.push(await append.finish());
    return { placed, manifests };
  }

  /** Makes sure that nothing more goes into this log. */
  async seal(logId: number): Promise<void> {
    if (this.current?.logId === logId) await this.close();
  }

  releaseMemory(): void {
    this.buffer.release();
  }

  async close(): Promise<void> {
    const file = this.current?.file;
    this.current = undefined;
    await file?.close();
  }

  private async logWithRoom(): Promise<OpenEntryLog> {
    if (this.current && this.current.durableBytes < this.logBytes) return this.current;
    await this.close();
    this.current = { ...(await this.catalog.create()), durableBytes: 0 };
    return this.current;
  }
}
