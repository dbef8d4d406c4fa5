import { constants } from 'node:fs';
import { open, readdir, realpath } from 'node:fs/promises';
import { isWithin } from '@varve/log';
import { type ByteRange, type ForeignFiles, hasCode, ObjectError, toError } from '@varve/runtime';

const SCHEME = 'file://';

/** Files of this machine. A link is followed only if it ends under one of the allowed folders. */
export class LocalFiles implements Pick<ForeignFiles, 'read' | 'namesIn'> {
  private readonly folders: readonly string[];

  constructor(prefixes: readonly string[]) {
    this.folders = prefixes.filter((prefix) => prefix.startsWith(SCHEME)).map(pathOf);
  }

  async read(url: string, { start, end }: ByteRange): Promise<Buffer> {
    try {
      // Opening a pipe would otherwise wait for its writer.
      const file = await open(await this.resolve(url), constants.O_RDONLY | constants.O_NONBLOCK);
      try {
        const stats = await file.stat();
        if (!stats.isFile()) throw new ObjectError('OBJECT_STORE_REFUSED', `${url} is not a plain file`);
        const buffer = Buffer.alloc(Math.max(0, Math.min(end, stats.size) - start));
        const { bytesRead } = await file.read(buffer, 0, buffer.length, start);
        return buffer.subarray(0, bytesRead);
      } finally {
        await file.close();
      }
    } catch (error) {
      throw failureOf(url, error);
    }
  }

  async namesIn(folderUrl: string): Promise<string[]> {
    try {
      return await readdir(await this.resolve(folderUrl));
    } catch (error) {
      if (hasCode(error, 'ENOENT', 'ENOTDIR')) return [];
      throw failureOf(folderUrl, error);
    }
  }

  private async resolve(url: string): Promise<string> {
    const path = await realpath(pathOf(url));
    for (const folder of this.folders) {
      const real = await realpath(folder).catch(() => folder);
      if (isWithin(path, real)) return path;
    }
    throw new ObjectError('OBJECT_STORE_REFUSED', `${url} is a link that leads out of --table-sources`);
  }
}

function pathOf(url: string): string {
  return url.slice(SCHEME.length);
}

function failureOf(url: string, cause: unknown): ObjectError {
  if (cause instanceof ObjectError) return cause;
  if (hasCode(cause, 'ENOENT', 'ENOTDIR'))
    return new ObjectError('OBJECT_MISSING', `the file ${url} is missing`);
  const code = hasCode(cause, 'EACCES', 'EPERM') ? 'OBJECT_STORE_REFUSED' : 'OBJECT_STORE_UNAVAILABLE';
  return new ObjectError(code, `cannot use ${url}: ${toError(cause).message}`, { cause });
}
