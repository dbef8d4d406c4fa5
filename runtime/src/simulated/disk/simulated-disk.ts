import type { DiskSpace } from '../../disk.ts';
import { invariant } from '../../errors.ts';
import { systemError } from '../../system-error.ts';
import type { SeededRandom } from '../seeded-random.ts';
import { absolute, isWithin, Namespace } from './namespace.ts';
import { SortedTable } from './sorted-table.ts';

/** What a disk with no set capacity gives as its size. */
const AMPLE_BYTES = 2 ** 40;

/** A part of the path, a pattern or a test. */
export type PathFilter = string | RegExp | ((path: string) => boolean);

/** A machine's storage, which outlives its processes, and the faults that a scenario can cause in it. */
export class SimulatedDisk {
  /** Applies to files opened from now on. */
  supportsDirectIo = true;
  /** Added to every operation, to make a slow disk. */
  extraLatencyMs = 0;
  /** A write or commit that would take `usedBytes` past this fails with `ENOSPC`. */
  capacityBytes = Number.POSITIVE_INFINITY;

  readonly namespace = new Namespace();
  readonly lockedDirectories = new Set<string>();
  private readonly tables = new Map<string, SortedTable>();
  private readonly armedSyncFaults: PathFilter[] = [];

  constructor(private readonly random: SeededRandom) {}

  /**
   * The next matching file sync, write-through write or key-value commit fails with `EIO`. As on Linux, the
   * dirty data is gone, and a retry succeeds.
   */
  failNextSync(pathFilter: PathFilter = ''): void {
    this.armedSyncFaults.push(pathFilter);
  }

  /** Flips the lowest bit of the byte at `position`. */
  flipBit(path: string, position: number): void {
    const inode = this.namespace.find(absolute(path));
    invariant(position >= 0 && position < inode.size, `byte ${position} is within ${path}`);
    inode.flipBit(position);
  }

  /** Sorted by path. Key-value stores have no files. */
  files(): { path: string; size: number }[] {
    const files = [...this.namespace.files].map(([path, { size }]) => ({ path, size }));
    return files.sort((one, other) => (one.path < other.path ? -1 : 1));
  }

  /** A copy of what a reader would see now. */
  contents(path: string): Buffer {
    const inode = this.namespace.find(absolute(path));
    const contents = Buffer.alloc(inode.size);
    inode.read(contents, 0);
    return contents;
  }

  /** Of files and key-value stores together. */
  usedBytes(): number {
    let bytes = 0;
    for (const inode of this.namespace.files.values()) bytes += inode.size;
    for (const table of this.tables.values()) bytes += table.usedBytes;
    return bytes;
  }

  space(path: string): DiskSpace {
    this.namespace.requirePresent(path);
    let usedBytes = 0;
    for (const [name, { size }] of this.namespace.files) if (isWithin(path, name)) usedBytes += size;
    for (const [name, table] of this.tables) if (isWithin(path, name)) usedBytes += table.usedBytes;
    const totalBytes = Math.min(this.capacityBytes, AMPLE_BYTES);
    return { usedBytes, freeBytes: Math.max(0, totalBytes - this.usedBytes()), totalBytes };
  }

  /** Leaves the directory empty, as if its device had been replaced. */
  wipe(directory: string): void {
    const root = absolute(directory);
    this.namespace.wipe(root);
    for (const path of this.tables.keys()) {
      if (isWithin(root, path)) this.tables.delete(path);
    }
  }

  losePower(): void {
    this.namespace.losePower(this.random);
    for (const inode of this.namespace.files.values()) inode.losePower(this.random);
  }

  tableIn(directory: string): SortedTable {
    const table = this.tables.get(directory) ?? new SortedTable();
    this.tables.set(directory, table);
    return table;
  }

  /** Whether a sync of this path is to fail, which uses up the fault. */
  takeSyncFault(path: string): boolean {
    const index = this.armedSyncFaults.findIndex((filter) => matches(filter, path));
    if (index >= 0) this.armedSyncFaults.splice(index, 1);
    return index >= 0;
  }

  requireSpace(path: string, moreBytes: number): void {
    if (moreBytes <= 0 || this.capacityBytes === Number.POSITIVE_INFINITY) return;
    if (this.usedBytes() + moreBytes > this.capacityBytes) throw systemError('ENOSPC', path);
  }
}

function matches(filter: PathFilter, path: string): boolean {
  if (typeof filter === 'string') return path.includes(filter);
  return filter instanceof RegExp ? filter.test(path) : filter(path);
}
