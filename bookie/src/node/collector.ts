import { ConflictError, change, type Records, type Watch } from '@varve/metadata';
import { hasCode, type Logger } from '@varve/runtime';
import { deletionFolders, deletionRecord } from '../registry/deletion-records.ts';
import type { LedgerStorage } from './storage/ledger-storage.ts';

const DELETIONS_PER_BATCH = 128;

interface Deletion {
  readonly path: string;
  readonly version: number;
  readonly ledgerId: number;
}

/** Acts on this bookie's deletion records, which are the only ground for dropping a ledger (M3). */
export class Collector {
  private readonly changedFolders = new Set<string>();
  private readonly watches: readonly Watch[];
  private working = false;
  private stopped = false;

  constructor(
    private readonly logger: Logger,
    private readonly records: Records,
    private readonly storage: LedgerStorage,
    bookieName: string,
  ) {
    this.watches = deletionFolders(bookieName).map((folder) =>
      records.store.watch(folder, () => this.notice(folder)),
    );
  }

  /** Hands storage no more work. It does not wait for the metadata store, which may be away. */
  stop(): void {
    this.stopped = true;
    for (const watch of this.watches) watch.cancel();
  }

  private notice(folder: string): void {
    this.changedFolders.add(folder);
    if (!this.working) void this.work();
  }

  private async work(): Promise<void> {
    this.working = true;
    // A folder that changes again meanwhile goes to the back of the set, and this loop still reaches it.
    for (const folder of this.changedFolders) {
      if (this.stopped) break;
      this.changedFolders.delete(folder);
      try {
        await this.collectFolder(folder);
      } catch (err) {
        if (err instanceof ConflictError) this.changedFolders.add(folder);
        else if (!this.stopped && !hasCode(err, 'METADATA_CLOSED'))
          this.logger.error({ err, folder }, 'could not collect ledgers');
      }
    }
    this.working = false;
  }

  private async collectFolder(folder: string): Promise<void> {
    const names = await this.records.children(folder);
    for (let start = 0; start < names.length && !this.stopped; start += DELETIONS_PER_BATCH) {
      const batch = names.slice(start, start + DELETIONS_PER_BATCH);
      const found = await Promise.all(batch.map((name) => this.readDeletion(folder, name)));
      const deletions = found.filter((deletion) => deletion !== undefined);
      if (deletions.length === 0 || this.stopped) continue;
      // The records go last: after a crash at any point, they are there to start the work again.
      await this.storage.collect(deletions.map(({ ledgerId }) => ledgerId));
      if (this.stopped) return;
      await this.records.commit(deletions.map(({ path, version }) => change.delete(path, version)));
    }
  }

  /** A record that is not beyond question is left alone, and does not hold up the others. */
  private async readDeletion(folder: string, name: string): Promise<Deletion | undefined> {
    const path = `${folder}/${name}`;
    try {
      const record = await this.records.get(deletionRecord, path);
      if (!record) return undefined;
      const { ledgerId } = record.value;
      if (name === String(ledgerId)) return { path, version: record.version, ledgerId };
      this.logger.warn({ path, ledgerId }, 'ignoring a deletion record that is filed under another ledger');
    } catch (err) {
      if (!hasCode(err, 'METADATA_CORRUPT', 'UNKNOWN_VERSION')) throw err;
      this.logger.warn({ err, path }, 'ignoring a deletion record that cannot be read');
    }
    return undefined;
  }
}
