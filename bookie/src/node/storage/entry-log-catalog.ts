import { type Disk, type File, hasCode, type KeyValueChange } from '@varve/runtime';
import { type IndexStore, put, remove } from '../index-store/index-store.ts';
import { keyOf, keysUnder, lastIdOf } from '../index-store/keys.ts';
import { isSignOfDamage } from './entry-check.ts';
import { entryLogPath, isIntactLogHeader, LOG_HEADER_BYTES, logIdOf } from './entry-log-format.ts';
import type { Location } from './index-page.ts';
import { decodeManifest, fileBytesOf, type Manifest, putManifest } from './manifest.ts';

/** Both count entries alone, without lengths or padding. */
export interface LogUsage {
  storedBytes: number;
  liveBytes: number;
}

/**
 * Which entry logs exist, and how much of each is live. A log's record is written before its file is created
 * and removed after its file is, so no crash leaks a file. A file with no record is never touched.
 */
export class EntryLogCatalog {
  private readonly logs = new Map<number, LogUsage>();
  private nextLogId = 1;
  private sizeOfFiles = 0;

  private constructor(
    private readonly disk: Disk,
    private readonly directory: string,
    private readonly store: IndexStore,
  ) {}

  static async load(disk: Disk, directory: string, store: IndexStore): Promise<EntryLogCatalog> {
    const catalog = new EntryLogCatalog(disk, directory, store);
    for await (const records of store.scan(keysUnder('entryLog'))) {
      for (const { key, fields } of records) {
        const logId = lastIdOf(key);
        catalog.skipPast(logId);
        if (fields) catalog.logs.set(logId, { storedBytes: fields.next(), liveBytes: fields.next() });
        else await catalog.recount(logId);
      }
    }
    await catalog.checkFormat();
    for (const name of await disk.list(directory)) catalog.skipPast(logIdOf(name) ?? 0);
    // Ids are never reused: the pages of a half-dropped ledger may still name a log that is gone.
    catalog.skipPast((await store.get(keyOf('lastLogId')))?.fields?.next() ?? 0);
    catalog.sizeOfFiles = (await disk.space(directory)).usedBytes;
    return catalog;
  }

  get usage(): ReadonlyMap<number, Readonly<LogUsage>> {
    return this.logs;
  }

  /** The size of all the logs' files. */
  get fileBytes(): number {
    return this.sizeOfFiles;
  }

  async fileBytesOf(logId: number): Promise<number> {
    return (await this.disk.space(entryLogPath(this.directory, logId))).usedBytes;
  }

  async create(): Promise<{ logId: number; file: File }> {
    const logId = this.nextLogId++;
    const usage: LogUsage = { storedBytes: 0, liveBytes: 0 };
    await this.store.commit([putUsage(logId, usage), put(keyOf('lastLogId'), [logId])]);
    this.logs.set(logId, usage);
    const file = await this.disk.open(entryLogPath(this.directory, logId), { create: true, direct: true });
    await this.disk.syncDirectory(this.directory);
    return { logId, file };
  }

  /** Takes account of an index edit, and returns the changes that must be committed with it. */
  account(written: readonly Manifest[], displaced: readonly Location[]): KeyValueChange[] {
    const changed = new Map<number, LogUsage>();
    const adjust = (logId: number, storedBytes: number, liveBytes: number): void => {
      const usage = this.logs.get(logId);
      if (!usage) return;
      usage.storedBytes += storedBytes;
      usage.liveBytes = Math.max(0, usage.liveBytes + liveBytes);
      changed.set(logId, usage);
    };
    for (const { logId, entryBytes } of written) adjust(logId, entryBytes, entryBytes);
    for (const manifest of written) this.sizeOfFiles += fileBytesOf(manifest);
    for (const { logId, bytes } of displaced) adjust(logId, 0, -bytes);
    return [...written.map(putManifest), ...Array.from(changed, ([logId, usage]) => putUsage(logId, usage))];
  }

  async remove(logId: number): Promise<void> {
    try {
      const bytes = await this.fileBytesOf(logId);
      await this.disk.remove(entryLogPath(this.directory, logId));
      this.sizeOfFiles -= bytes;
    } catch (error) {
      if (!hasCode(error, 'ENOENT')) throw error;
    }
    await this.disk.syncDirectory(this.directory);
    const changes = [remove(keyOf('entryLog', logId))];
    for await (const records of this.store.scan(keysUnder('manifest', logId))) {
      for (const { key } of records) changes.push(remove(key));
    }
    await this.store.commit(changes);
    this.logs.delete(logId);
  }

  /**
   * Reads go by the index, and would take a newer format for damage. Ids only rise, and no build gets past this
   * check to add to a later one's logs, so the last intact header speaks for all.
   */
  private async checkFormat(): Promise<void> {
    for (const logId of [...this.logs.keys()].reverse()) {
      const header = await this.readHeader(logId).catch((error: unknown) => {
        if (!isSignOfDamage(error)) throw error;
      });
      if (header && isIntactLogHeader(header)) return;
    }
  }

  private async readHeader(logId: number): Promise<Buffer> {
    const file = await this.disk.open(entryLogPath(this.directory, logId));
    try {
      const header = Buffer.alloc(LOG_HEADER_BYTES);
      return header.subarray(0, await file.read(header, 0));
    } finally {
      await file.close();
    }
  }

  /** Takes all as live, which a scrub corrects. With a manifest damaged too, the log is kept for ever. */
  private async recount(logId: number): Promise<void> {
    let storedBytes = 0;
    for await (const records of this.store.scan(keysUnder('manifest', logId))) {
      for (const record of records) {
        const manifest = decodeManifest(logId, record);
        if (!manifest) return;
        storedBytes += manifest.entryBytes;
      }
    }
    if (storedBytes > 0) this.logs.set(logId, { storedBytes, liveBytes: storedBytes });
  }

  private skipPast(logId: number): void {
    this.nextLogId = Math.max(this.nextLogId, logId + 1);
  }
}

function putUsage(logId: number, usage: LogUsage): KeyValueChange {
  return put(keyOf('entryLog', logId), [usage.storedBytes, usage.liveBytes]);
}
