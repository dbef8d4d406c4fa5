import { readdir, realpath } from 'node:fs/promises';
import { ClassicLevel } from 'classic-level';
import { MiB } from '../bytes.ts';
import { directoryInUse, directoryUnusable } from '../directory-errors.ts';
import { hasCode, toError } from '../errors.ts';
import type { KeyRange, KeyValue, KeyValueChange, KeyValueStore } from '../key-value-store.ts';
import { systemError } from '../system-error.ts';
import { makeDirectory, syncDirectory } from './directories.ts';

type Level = ClassicLevel<Buffer, Buffer>;

const LEVEL_OPTIONS = {
  keyEncoding: 'buffer',
  valueEncoding: 'buffer',
  cacheSize: 4 * MiB,
  writeBufferSize: 2 * MiB,
  maxOpenFiles: 128,
} as const;

/** LevelDB reads a limit as a 32-bit number. */
const LARGEST_LIMIT = 2 ** 31 - 1;

/**
 * The stores open in this process, by real path. LevelDB refuses a second open too, but closes the lock file
 * as it does, and POSIX then drops the lock that the first one holds against other processes. Being here also
 * keeps a store, and so its lock, from the garbage collector.
 */
const openHere = new Map<string, Level>();

/** Failures are `SetupError`s about the directory `shownAs`. */
export async function openLevelStore(directory: string, shownAs: string): Promise<KeyValueStore> {
  const path = await prepare(directory, shownAs);
  if (openHere.has(path)) throw directoryInUse(shownAs);

  const level: Level = new ClassicLevel(path, LEVEL_OPTIONS);
  openHere.set(path, level);
  try {
    await level.open();
    // D2: LevelDB renames its CURRENT file into place as it opens, and does not sync the directory after.
    await syncDirectory(path);
    return new LevelStore(level);
  } catch (thrown) {
    await level.close();
    openHere.delete(path);
    const error = toError(thrown);
    const cause = error.cause instanceof Error ? error.cause : error;
    throw hasCode(cause, 'LEVEL_LOCKED') ? directoryInUse(shownAs, cause) : directoryUnusable(shownAs, cause);
  }
}

async function prepare(directory: string, shownAs: string): Promise<string> {
  try {
    await makeDirectory(directory);
    return await realpath(directory);
  } catch (error) {
    throw directoryUnusable(shownAs, toError(error));
  }
}

class LevelStore implements KeyValueStore {
  private closing: Promise<void> | undefined;
  /** The names of the log files, as they were before the directory was last synced. */
  private durableLogs = '';

  constructor(private readonly level: Level) {}

  get(key: Buffer): Promise<Buffer | undefined> {
    return this.level.get(key).catch(throwAsSystemError);
  }

  async range({ from, to, limit, reverse = false }: KeyRange): Promise<KeyValue[]> {
    try {
      const options = { gte: from, lt: to, limit: Math.min(limit, LARGEST_LIMIT), reverse };
      const rows = await this.level.iterator(options).all();
      return rows.map(([key, value]) => ({ key, value }));
    } catch (error) {
      return throwAsSystemError(error);
    }
  }

  async commit(changes: readonly KeyValueChange[]): Promise<void> {
    try {
      const batch = this.level.batch();
      for (const change of changes) {
        if (change.kind === 'put') batch.put(change.key, change.value);
        else batch.del(change.key);
      }
      await batch.write({ sync: true });
      await this.syncLogNames();
    } catch (error) {
      throwAsSystemError(error);
    }
  }

  close(): Promise<void> {
    this.closing ??= this.level.close().then(() => void openHere.delete(this.level.location));
    return this.closing;
  }

  /** D2: LevelDB starts a new log file when its write buffer fills, and commits to it before its name is durable. */
  private async syncLogNames(): Promise<void> {
    const names = await readdir(this.level.location);
    const logs = names.filter((name) => name.endsWith('.log')).join();
    if (logs === this.durableLogs) return;
    await syncDirectory(this.level.location);
    this.durableLogs = logs;
  }
}

/** Gives LevelDB's failures the codes that the rest of the disk uses. */
function throwAsSystemError(thrown: unknown): never {
  const error = toError(thrown);
  if (hasCode(error, 'LEVEL_DATABASE_NOT_OPEN')) throw systemError('EBADF', error.message);
  if (!hasCode(error, 'LEVEL_IO_ERROR', 'LEVEL_CORRUPTION')) throw error;
  if (error.message.endsWith('No space left on device')) throw systemError('ENOSPC', error.message);
  throw systemError('EIO', `${error.message}; check the disk, and restore or rebuild what is damaged`);
}
