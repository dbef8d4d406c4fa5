import { alignedBuffer } from '../../direct-io.ts';
import { directoryInUse, directoryUnusable } from '../../directory-errors.ts';
import type { DirectoryLock, Disk, DiskSpace, File, OpenOptions } from '../../disk.ts';
import { toError } from '../../errors.ts';
import type { KeyValueStore } from '../../key-value-store.ts';
import type { Lifetime } from '../lifetime.ts';
import { IoQueue } from './io-queue.ts';
import { absolute, type Namespace } from './namespace.ts';
import type { SimulatedDisk } from './simulated-disk.ts';
import { SimulatedFile } from './simulated-file.ts';
import { SimulatedStore } from './simulated-store.ts';

/** A machine's disk as one of its processes uses it. */
export class ProcessDisk implements Disk {
  private readonly io: IoQueue;
  private readonly names: Namespace;

  constructor(disk: SimulatedDisk, lifetime: Lifetime) {
    this.io = new IoQueue(disk, lifetime);
    this.names = disk.namespace;
  }

  makeDirectory(path: string): Promise<void> {
    return this.io.submit(() => this.names.makeDirectory(absolute(path)));
  }

  list(directory: string): Promise<string[]> {
    return this.io.submit(() => this.names.list(absolute(directory)));
  }

  open(path: string, options: OpenOptions = {}): Promise<File> {
    const name = absolute(path);
    return this.io.submit(() => {
      const inode = options.create ? this.names.findOrCreate(name) : this.names.find(name);
      return new SimulatedFile(this.io, name, inode, options);
    });
  }

  rename(from: string, to: string): Promise<void> {
    return this.io.submit(() => this.names.rename(absolute(from), absolute(to)));
  }

  remove(path: string): Promise<void> {
    return this.io.submit(() => this.names.remove(absolute(path)));
  }

  syncDirectory(path: string): Promise<void> {
    return this.io.submit(() => this.names.syncDirectory(absolute(path)));
  }

  space(path: string): Promise<DiskSpace> {
    return this.io.submit(() => this.io.disk.space(absolute(path)));
  }

  lock(directory: string): Promise<DirectoryLock> {
    return this.io.submit(() => this.claim(absolute(`${directory}/lock`), directory));
  }

  openKeyValueStore(directory: string): Promise<KeyValueStore> {
    const name = absolute(directory);
    return this.io.submit(() => new SimulatedStore(this.io, name, this.claim(name, directory)));
  }

  allocateAligned(bytes: number): Buffer {
    return alignedBuffer(new ArrayBuffer(bytes), bytes);
  }

  private claim(path: string, shownAs: string): DirectoryLock {
    const { lockedDirectories } = this.io.disk;
    if (lockedDirectories.has(path)) throw directoryInUse(shownAs);
    try {
      this.names.makeDirectory(path);
    } catch (error) {
      throw directoryUnusable(shownAs, toError(error));
    }

    lockedDirectories.add(path);
    let held = true;
    const unlock = () => {
      if (held) lockedDirectories.delete(path);
      held = false;
    };
    this.io.lifetime.atEnd(unlock);
    return { release: () => this.io.submit(unlock) };
  }
}
