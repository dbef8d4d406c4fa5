import { constants } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { requireAligned } from '../direct-io.ts';
import { BLOCK_BYTES, type File, type OpenOptions } from '../disk.ts';
import { hasCode } from '../errors.ts';

/** Missing on macOS, whatever its type says. */
const O_DIRECT: number | undefined = constants.O_DIRECT;

export async function openFile(path: string, options: OpenOptions, mayBeDirect: boolean): Promise<File> {
  const flags = constants.O_RDWR | (options.create ? constants.O_CREAT : 0);
  if (options.direct && mayBeDirect && O_DIRECT !== undefined) {
    try {
      const handle = await open(path, flags | O_DIRECT | (options.writeThrough ? constants.O_DSYNC : 0));
      return new RealFile(handle, path, options, true);
    } catch (error) {
      // This is how a file system says that it has no direct I/O.
      if (!hasCode(error, 'EINVAL')) throw error;
    }
  }
  return new RealFile(await open(path, flags), path, options, false);
}

class RealFile implements File {
  constructor(
    private readonly handle: FileHandle,
    private readonly path: string,
    private readonly options: OpenOptions,
    readonly direct: boolean,
  ) {}

  async read(target: Buffer, position: number): Promise<number> {
    if (this.options.direct) requireAligned(this.path, target, position);
    let done = 0;
    while (done < target.length) {
      const { bytesRead } = await this.handle.read(target, done, target.length - done, position + done);
      done += bytesRead;
      // A direct read stops within a block only where the file ends, and could not go on from there.
      if (bytesRead === 0 || (this.direct && done % BLOCK_BYTES !== 0)) break;
    }
    return done;
  }

  async write(source: Buffer, position: number): Promise<void> {
    if (this.options.direct) requireAligned(this.path, source, position);
    let done = 0;
    while (done < source.length) {
      const { bytesWritten } = await this.handle.write(source, done, source.length - done, position + done);
      done += bytesWritten;
    }
    // Not O_DSYNC, which on macOS leaves the data in the drive's cache. Node's datasync flushes that too.
    if (this.options.writeThrough && !this.direct) await this.handle.datasync();
  }

  sync(): Promise<void> {
    return this.handle.datasync();
  }

  async size(): Promise<number> {
    const { size } = await this.handle.stat();
    return size;
  }

  close(): Promise<void> {
    return this.handle.close();
  }
}
