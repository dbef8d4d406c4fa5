import { readdir, stat, statfs } from 'node:fs/promises';
import { join } from 'node:path';
import type { DiskSpace } from '../disk.ts';
import { hasCode } from '../errors.ts';

export async function space(path: string): Promise<DiskSpace> {
  const { bsize, bavail, blocks } = await statfs(path);
  return { usedBytes: await sizeOf(path), freeBytes: bavail * bsize, totalBytes: blocks * bsize };
}

async function sizeOf(path: string): Promise<number> {
  try {
    const status = await stat(path);
    if (!status.isDirectory()) return status.size;
    let bytes = 0;
    // One at a time, so that a large directory does not fill the thread pool ahead of urgent writes.
    for (const name of await readdir(path)) bytes += await sizeOf(join(path, name));
    return bytes;
  } catch (error) {
    // A key-value store removes files whenever it likes.
    if (hasCode(error, 'ENOENT')) return 0;
    throw error;
  }
}
