import { type Disk, type KeyValueChange, SerialQueue } from '@varve/runtime';
import { BookieError } from '../../bookie-service.ts';
import type { Fuse } from '../fuse.ts';
import type { Volume } from '../space/volume.ts';
import type { BookieTuning } from '../tuning.ts';
import type { EntryIndex } from './entry-index.ts';
import type { EntryLogCatalog } from './entry-log-catalog.ts';
import { EntryLogReader } from './entry-log-reader.ts';
import { EntryLogWriter } from './entry-log-writer.ts';
import type { LedgerEntries } from './entry-range.ts';
import { IndexEdit } from './index-edit.ts';
import type { Location } from './index-page.ts';
import { fileBytesOf, type Manifest } from './manifest.ts';

const CONCURRENT_INDEX_LOOKUPS = 32;
/** Dropping ledgers commits whenever its edit has gathered this many records and locations. */
const DROP_EDIT_SIZE = 32 * 1024;

/**
 * Flushed entries: the entry logs and their index, kept in step. Anyone may read at any time, but every
 * method that changes something must run inside `exclusively`.
 */
export class EntryStore {
  /** Called when a lost index page has left some log counting dead entries as live. */
  onCountsSpoilt = (): void => {};
  readonly reader: EntryLogReader;
  private readonly writer: EntryLogWriter;
  private readonly turns = new SerialQueue();
  private closed = false;

  constructor(
    disk: Disk,
    directory: string,
    readonly index: EntryIndex,
    readonly catalog: EntryLogCatalog,
    readonly volume: Volume,
    private readonly fuse: Fuse,
    tuning: BookieTuning,
  ) {
    this.writer = new EntryLogWriter(disk, catalog, tuning.entryLogBytes);
    this.reader = new EntryLogReader(disk, directory, tuning, (logId) => this.writer.settledBytes(logId));
  }

  /** Flushes, collections and compaction steps take turns. If one fails, the process halts. */
  exclusively<T>(task: () => Promise<T>): Promise<T> {
    if (this.closed) return Promise.reject(new BookieError('UNAVAILABLE', 'the bookie is stopping'));
    return this.turns.run(() => this.fuse.guard(task));
  }

  /**
   * Makes the entries durable, and only then commits their index, in one step with `alongside`. Resolves to
   * whether they displaced older copies.
   */
  async write(ledgers: readonly LedgerEntries[], alongside: readonly KeyValueChange[]): Promise<boolean> {
    const { placed, manifests } = await this.writer.write(ledgers);
    const edit = new IndexEdit();
    for (let start = 0; start < placed.length; start += CONCURRENT_INDEX_LOOKUPS) {
      const recordings = placed
        .slice(start, start + CONCURRENT_INDEX_LOOKUPS)
        .map((ledger) => this.index.record(edit, ledger.ledgerId, ledger.locations, ledger.lastConfirmed));
      await Promise.all(recordings);
    }
    await this.commit(edit, manifests, alongside);
    return edit.displaced.length > 0;
  }

  /** Removes the ledgers from the index. It may take several commits, and can be repeated after a crash. */
  async drop(ledgerIds: readonly number[]): Promise<void> {
    let edit = new IndexEdit();
    for (const ledgerId of ledgerIds) {
      for (let next: number | undefined = 0; next !== undefined; ) {
        if (edit.changes.length + edit.displaced.length >= DROP_EDIT_SIZE) {
          await this.commit(edit);
          edit = new IndexEdit();
        }
        next = await this.index.dropSome(edit, ledgerId, next);
      }
    }
    await this.commit(edit);
  }

  /** Records which of these copies are damaged. They must be where the index has them, in rising order. */
  async flag(ledgerId: number, locations: readonly Location[]): Promise<void> {
    const edit = new IndexEdit();
    await this.index.record(edit, ledgerId, locations, -1);
    await this.commit(edit);
  }

  sealLog(logId: number): Promise<void> {
    return this.writer.seal(logId);
  }

  /** For a sealed log that the index no longer points into. */
  async removeLog(logId: number): Promise<void> {
    await this.catalog.remove(logId);
    await this.reader.forget(logId);
  }

  releaseMemory(): void {
    this.writer.releaseMemory();
  }

  close(): Promise<void> {
    this.closed = true;
    return this.turns.run(async () => {
      await this.reader.close();
      await this.writer.close();
    });
  }

  private async commit(
    edit: IndexEdit,
    written: readonly Manifest[] = [],
    alongside: readonly KeyValueChange[] = [],
  ): Promise<void> {
    for (const manifest of written) this.volume.spend(fileBytesOf(manifest));
    await this.index.commit(edit, [...this.catalog.account(written, edit.displaced), ...alongside]);
    if (edit.spoilsCounts) this.onCountsSpoilt();
  }
}
