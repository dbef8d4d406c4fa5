import type { Disk, File } from '@varve/runtime';

interface PooledFile {
  readonly file: Promise<File>;
  readonly reads: Set<Promise<unknown>>;
}

/** Reads files through a bounded number of handles. A read waits while all of them are busy with others. */
export class FilePool {
  /** By path, least recently used first. */
  private readonly files = new Map<string, PooledFile>();
  private readonly waiting: (() => void)[] = [];

  constructor(
    private readonly disk: Disk,
    private readonly capacity: number,
  ) {}

  /** Fills `target` unless the file ends first, and resolves to the bytes read. */
  async read(path: string, target: Buffer, position: number): Promise<number> {
    let pooled = this.tryAcquire(path);
    while (!pooled) {
      await new Promise<void>((resolve) => this.waiting.push(resolve));
      pooled = this.tryAcquire(path);
    }
    const read = pooled.file.then((file) => file.read(target, position));
    pooled.reads.add(read);
    try {
      return await read;
    } catch (error) {
      // The handle may never have opened, so the next read must try afresh.
      if (this.files.get(path) === pooled) await this.forget(path);
      throw error;
    } finally {
      pooled.reads.delete(read);
      if (pooled.reads.size === 0) for (const wake of this.waiting.splice(0)) wake();
    }
  }

  /** Closes the file once its reads are done. A removed file keeps its space until then. */
  async forget(path: string): Promise<void> {
    const pooled = this.files.get(path);
    if (!pooled) return;
    this.files.delete(path);
    await Promise.allSettled(pooled.reads);
    // Nothing was written through the handle, so failing to open or close it loses nothing.
    await pooled.file.then((file) => file.close()).catch(() => undefined);
  }

  async close(): Promise<void> {
    await Promise.all([...this.files.keys()].map((path) => this.forget(path)));
  }

  private tryAcquire(path: string): PooledFile | undefined {
    let pooled = this.files.get(path);
    if (!pooled) {
      const room = this.makeRoom();
      if (!room) return undefined;
      pooled = { file: room.then(() => this.disk.open(path)), reads: new Set() };
    }
    this.files.delete(path);
    this.files.set(path, pooled);
    return pooled;
  }

  private makeRoom(): Promise<void> | undefined {
    if (this.files.size < this.capacity) return Promise.resolve();
    for (const [path, { reads }] of this.files) if (reads.size === 0) return this.forget(path);
    return undefined;
  }
}
