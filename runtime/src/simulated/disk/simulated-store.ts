import type { DirectoryLock } from '../../disk.ts';
import type { KeyRange, KeyValue, KeyValueChange, KeyValueStore } from '../../key-value-store.ts';
import { systemError } from '../../system-error.ts';
import type { IoQueue } from './io-queue.ts';
import type { SortedTable } from './sorted-table.ts';

export class SimulatedStore implements KeyValueStore {
  private readonly table: SortedTable;
  private readonly inFlight = new Set<Promise<unknown>>();
  private closed = false;

  constructor(
    private readonly io: IoQueue,
    private readonly directory: string,
    private readonly lock: DirectoryLock,
  ) {
    this.table = io.disk.tableIn(directory);
  }

  get(key: Buffer): Promise<Buffer | undefined> {
    return this.submit(() => this.table.get(key));
  }

  range(range: KeyRange): Promise<KeyValue[]> {
    return this.submit(() => this.table.range(range));
  }

  commit(changes: readonly KeyValueChange[]): Promise<void> {
    // LevelDB takes its copy during the call, so the caller is free to reuse its buffers.
    const copies = changes.map(copyOf);
    return this.submit(() => {
      if (this.io.disk.takeSyncFault(this.directory)) throw systemError('EIO', `commit to ${this.directory}`);
      this.io.disk.requireSpace(this.directory, addedBytes(copies));
      for (const change of copies) this.table.apply(change);
    });
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.allSettled(this.inFlight);
    await this.lock.release();
  }

  private async submit<T>(effect: () => T): Promise<T> {
    if (this.closed) throw systemError('EBADF', `the store in ${this.directory} is closed`);
    const operation = this.io.submit(effect);
    this.inFlight.add(operation);
    try {
      return await operation;
    } finally {
      this.inFlight.delete(operation);
    }
  }
}

function copyOf(change: KeyValueChange): KeyValueChange {
  const key = Buffer.from(change.key);
  return change.kind === 'put'
    ? { kind: 'put', key, value: Buffer.from(change.value) }
    : { kind: 'delete', key };
}

function addedBytes(changes: readonly KeyValueChange[]): number {
  let bytes = 0;
  for (const change of changes) {
    if (change.kind === 'put') bytes += change.key.length + change.value.length;
  }
  return bytes;
}
