import {
  type Disk,
  type KeyRange,
  type KeyValueChange,
  type KeyValueStore,
  SetupError,
} from '@varve/runtime';
import { decodeValue, encodeValue, type Fields } from './index-value.ts';
import { keyOf, keysUnder, lastIdOf } from './keys.ts';

const SCAN_RECORDS = 1024;

export interface IndexRecord {
  readonly key: Buffer;
  /** Undefined when the record is damaged. */
  readonly fields: Fields | undefined;
}

export function put(key: Buffer, numbers: readonly number[]): KeyValueChange {
  return { kind: 'put', key, value: encodeValue(key, numbers) };
}

export function remove(key: Buffer): KeyValueChange {
  return { kind: 'delete', key };
}

/** For a record without which the bookie cannot tell what it has promised. */
export function unusableIndex(what: string): SetupError {
  return new SetupError(
    `the bookie's index has lost ${what}`,
    'restore the data directory, or empty both directories to rejoin as a new incarnation',
  );
}

/**
 * The key-value store, trusted no further than it can be checked. Values carry checksums. And since a store
 * may skip a damaged commit in its own log, each commit replaces the previous one's marker: finding two
 * markers shows that a commit between them is gone.
 */
export class IndexStore {
  private constructor(
    private readonly store: KeyValueStore,
    private lastCommit: number,
    /** Evidence of lost commits, which stays until the caller removes these keys. */
    readonly strandedMarkers: readonly Buffer[],
  ) {}

  static async open(disk: Disk, directory: string): Promise<IndexStore> {
    const store = await disk.openKeyValueStore(directory);
    try {
      const markers = await store.range({ ...keysUnder('commit'), limit: SCAN_RECORDS, reverse: true });
      const [newest, ...stranded] = markers.map((marker) => marker.key);
      return new IndexStore(store, newest ? lastIdOf(newest) : 0, stranded);
    } catch (error) {
      await store.close();
      throw error;
    }
  }

  async get(key: Buffer): Promise<IndexRecord | undefined> {
    const value = await this.store.get(key);
    return value && { key, fields: decodeValue(key, value) };
  }

  async range(range: KeyRange): Promise<IndexRecord[]> {
    const found = await this.store.range(range);
    return found.map(({ key, value }) => ({ key, fields: decodeValue(key, value) }));
  }

  /** All the records of a range, in order, some at a time. */
  async *scan(range: { from: Buffer; to: Buffer }, limit = SCAN_RECORDS): AsyncGenerator<IndexRecord[]> {
    let from = range.from;
    for (;;) {
      const records = await this.range({ from, to: range.to, limit });
      const last = records.at(-1);
      if (!last) return;
      yield records;
      if (records.length < limit) return;
      from = Buffer.concat([last.key, Buffer.of(0)]);
    }
  }

  /** Atomic and durable. Commits must not overlap. */
  async commit(changes: readonly KeyValueChange[]): Promise<void> {
    const marker = [remove(keyOf('commit', this.lastCommit)), put(keyOf('commit', this.lastCommit + 1), [])];
    await this.store.commit([...changes, ...marker]);
    this.lastCommit++;
  }

  close(): Promise<void> {
    return this.store.close();
  }
}
