import { type Disk, hasCode } from '@varve/runtime';

/** The whole of a file, unless there is none. */
export async function readIfPresent(disk: Disk, path: string): Promise<Buffer | undefined> {
  const file = await disk.open(path).catch((error: unknown) => {
    if (hasCode(error, 'ENOENT')) return undefined;
    throw error;
  });
  if (!file) return undefined;
  try {
    const bytes = Buffer.allocUnsafe(await file.size());
    return bytes.subarray(0, await file.read(bytes, 0));
  } finally {
    await file.close();
  }
}
