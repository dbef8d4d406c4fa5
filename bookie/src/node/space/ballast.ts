import { type Disk, hasCode, MiB, type Runtime } from '@varve/runtime';

const CHUNK_BYTES = MiB;

/** A file that holds space for the day when another program fills the file system. Its bytes mean nothing. */
export class Ballast {
  /** Its size, as far as this process knows. */
  bytes = 0;
  private readonly disk: Disk;
  private readonly path: string;

  constructor(
    private readonly runtime: Runtime,
    private readonly directory: string,
  ) {
    this.disk = runtime.disk;
    this.path = `${directory}/ballast`;
  }

  /** Finds what an earlier run left. */
  async weigh(): Promise<void> {
    const space = await this.disk.space(this.path).catch(ignoreMissing);
    this.bytes = space?.usedBytes ?? 0;
  }

  /** Nothing rests on these writes, so their failure halts nothing. */
  async growTo(bytes: number): Promise<void> {
    const file = await this.disk.open(this.path, { create: true });
    try {
      // Random, since a file system that compresses would set nothing aside for zeros.
      const chunk = this.runtime.random.bytes(Math.min(CHUNK_BYTES, bytes));
      while (this.bytes < bytes) {
        const part = chunk.subarray(0, bytes - this.bytes);
        await file.write(part, this.bytes);
        this.bytes += part.length;
      }
      await file.sync();
    } finally {
      await file.close();
      // It may have been dropped meanwhile, or a failed write may have left more than was counted.
      await this.weigh();
    }
    await this.disk.syncDirectory(this.directory);
  }

  async drop(): Promise<void> {
    await this.disk.remove(this.path).catch(ignoreMissing);
    await this.disk.syncDirectory(this.directory);
    this.bytes = 0;
  }
}

function ignoreMissing(error: unknown): undefined {
  if (hasCode(error, 'ENOENT')) return undefined;
  throw error;
}
