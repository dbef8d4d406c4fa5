import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { DirectoryLock } from '../disk.ts';
import { toError } from '../errors.ts';
import { openLevelStore } from './level-store.ts';

/** The file that carries the lock. It must stay, or a second process could lock a new one. */
const LOCK_FILE = 'LOCK';
const DAMAGE = /^Corruption: |(MANIFEST-\d+|CURRENT): No such file/;

/** Node has no file locks. An empty LevelDB holds one, which the kernel frees if the process dies. */
export async function lock(directory: string): Promise<DirectoryLock> {
  const path = join(directory, 'lock');
  const store = await openLevelStore(path, directory).catch(async (error: unknown) => {
    if (!DAMAGE.test(toError(toError(error).cause).message)) throw error;
    // Its other files hold nothing, so damage to them is no reason not to start.
    for (const name of await readdir(path))
      if (name !== LOCK_FILE) await rm(join(path, name), { force: true });
    return openLevelStore(path, directory);
  });
  return { release: () => store.close() };
}
