import { requireAligned } from '../../direct-io.ts';
import type { File, OpenOptions } from '../../disk.ts';
import { systemError } from '../../system-error.ts';
import type { Extent, Inode } from './inode.ts';
import type { IoQueue } from './io-queue.ts';

export class SimulatedFile implements File {
  readonly direct: boolean;
  private closed = false;

  constructor(
    private readonly io: IoQueue,
    private readonly path: string,
    private readonly inode: Inode,
    private readonly options: OpenOptions,
  ) {
    this.direct = options.direct === true && io.disk.supportsDirectIo;
  }

  async read(target: Buffer, position: number): Promise<number> {
    this.requireTransferable(target, position);
    return this.io.submit(() => this.inode.read(target, position));
  }

  async write(source: Buffer, position: number): Promise<void> {
    this.requireTransferable(source, position);
    // The source is read only when the write takes effect, which exposes a caller that reuses it early.
    const write = await this.io.submit(() => {
      this.io.disk.requireSpace(this.path, position + source.length - this.inode.size);
      this.io.lifetime.scheduler.trace.recordBytes(source);
      return this.inode.write(source, position);
    });
    if (this.options.writeThrough) await this.persist([write]);
  }

  async sync(): Promise<void> {
    this.requireOpen();
    await this.persist(this.inode.unsyncedWrites());
  }

  async size(): Promise<number> {
    this.requireOpen();
    return this.io.submit(() => this.inode.size);
  }

  close(): Promise<void> {
    this.closed = true;
    return this.io.submit(() => undefined);
  }

  private persist(writes: readonly Extent[]): Promise<void> {
    return this.io.submit(() => {
      if (this.io.disk.takeSyncFault(this.path)) {
        this.inode.dropUnsynced();
        throw systemError('EIO', `sync of ${this.path}`);
      }
      this.inode.persist(writes);
    });
  }

  private requireTransferable(bytes: Buffer, position: number): void {
    this.requireOpen();
    if (this.options.direct) requireAligned(this.path, bytes, position);
  }

  private requireOpen(): void {
    if (this.closed) throw systemError('EBADF', `${this.path} is closed`);
  }
}
