import { mkdir, open } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { hasCode } from '../errors.ts';

export async function syncDirectory(path: string): Promise<void> {
  const handle = await open(path, 'r');
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/**
 * D2: a directory is durable once its parent is synced. All the ancestors are synced, not only the new ones,
 * since an earlier process may have died between making one and syncing it.
 */
export async function makeDirectory(path: string): Promise<void> {
  await mkdir(path, { recursive: true });
  for (let child = resolve(path); child !== dirname(child); child = dirname(child)) {
    try {
      await syncDirectory(dirname(child));
    } catch (error) {
      // An ancestor that we may not read, or that cannot be synced, holds nothing that we made.
      if (hasCode(error, 'EACCES', 'EPERM', 'EINVAL', 'EROFS')) return;
      throw error;
    }
  }
}
