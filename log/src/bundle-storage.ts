import type { Quorums } from '@varve/bookie';
import type { Records } from '@varve/metadata';
import { Deadlines, type Visit } from './deadlines.ts';
import type { Span } from './entry.ts';
import { type Glance, glanceAt } from './glance.ts';
import type { LogContext } from './log-context.ts';
import type { LogError } from './log-error.ts';
import { noObjectStore } from './objects/store-marker.ts';
import { Partition, type PartitionHome, type PartitionOptions } from './partition.ts';
import { closedBytesOf, isOpenEnded, logStartOf } from './segments/index-records.ts';
import { SegmentIndex } from './segments/segment-index.ts';
import { GroupStore } from './state/group-store.ts';
import { listPathUnder } from './state/state-ledger-list.ts';
import { DEFAULT_STATE_ROLL_BYTES, StateLog } from './state/state-log.ts';

export interface BundleStorageOptions {
  /** The record that names the bundle's owner, and the version that made this process the owner. */
  readonly path: string;
  readonly version: number;
  readonly stateQuorums: Quorums;
  readonly stateRollBytes?: number;
  /** Whether the state log goes to objects even though there are bookies. */
  readonly prefersObjects?: () => boolean;
  /** A partition's deadline has come. If it is for errands, they get their turn before it is unloaded. */
  readonly visit: Visit;
  /** The state log has failed, and with it every loaded partition. */
  failed(error: LogError): void;
}

/** What the record of a partition that is not loaded says. */
interface Resting {
  readonly bytes: number;
  /** Nothing if only a load can tell its end. */
  readonly span: Span | undefined;
}

/** What the owner of a bundle stores: its partitions, and the state log that they share with its groups. */
export class BundleStorage {
  readonly groups: GroupStore;
  private readonly loaded = new Set<Partition>();
  private readonly settling = new Map<string, Promise<void>>();
  /** Of partitions that are not loaded, which cannot change until they are. */
  private readonly resting = new Map<string, Promise<Resting>>();
  private readonly home: PartitionHome;
  private failure: LogError | undefined;

  private constructor(context: LogContext, state: StateLog, options: BundleStorageOptions) {
    const deadlines = new Deadlines(context.runtime, state, options.visit);
    this.groups = new GroupStore(state);
    this.home = {
      context,
      state,
      deadlines,
      path: options.path,
      released: (partition, settled) => this.released(partition, settled),
    };
  }

  /** Every metadata write made through the result fails once the bundle's record has changed. */
  static async open(shared: LogContext, options: BundleStorageOptions): Promise<BundleStorage> {
    const records = shared.records.guardedBy(options.path, options.version);
    const context = { ...shared, records, ledgers: shared.ledgers.through(records) };
    const state = await StateLog.open(context, {
      path: listPathUnder(options.path),
      quorums: options.stateQuorums,
      rollBytes: options.stateRollBytes ?? DEFAULT_STATE_ROLL_BYTES,
      prefersObjects: options.prefersObjects ?? (() => false),
      failed: (error) => {
        storage.failed(error);
        options.failed(error);
      },
    });
    const storage: BundleStorage = new BundleStorage(context, state, options);
    return storage;
  }

  /** The caller keeps at most one instance of a partition at a time. */
  async load(options: PartitionOptions): Promise<Partition> {
    await this.settling.get(options.key);
    let partition: Partition;
    try {
      partition = await Partition.load(this.home, options);
    } catch (error) {
      this.home.deadlines.retryLater(options.key);
      throw error;
    }
    this.loaded.add(partition);
    if (!this.failure) return partition;
    partition.stop(this.failure);
    throw this.failure;
  }

  /** Every commit made through these fails once the bundle has another owner. */
  get records(): Records {
    return this.home.context.records;
  }

  /** Of one copy of all the partitions' records. Each that is not loaded costs a read, once. */
  async storedBytes(): Promise<number> {
    const loaded = new Map([...this.loaded].map(({ key, extent }) => [key, extent.storedBytes]));
    const sizes = this.home.deadlines
      .partitionKeys()
      .map(async (key) => loaded.get(key) ?? (await this.restingOf(key)).bytes);
    return (await Promise.all(sizes)).reduce((sum, bytes) => sum + bytes, 0);
  }

  /** The offsets that each partition holds, where that can be told with no load. It costs what `storedBytes` does. */
  spansOf(keys: readonly string[]): Promise<(Span | undefined)[]> {
    const logs = new Map([...this.loaded].map(({ key, views }) => [key, views.whole]));
    const spans = keys.map(async (key) => {
      const log = logs.get(key);
      return log
        ? { firstOffset: log.startOffset, endOffset: log.endOffset }
        : (await this.restingOf(key)).span;
    });
    return Promise.all(spans);
  }

  /** Of the partitions that are loaded, or store records. */
  storedKeys(): string[] {
    return this.home.deadlines.partitionKeys();
  }

  /** For a partition that is not loaded. */
  glance(key: string): Promise<Glance | undefined> {
    return glanceAt(this.home.context, this.home.state, key);
  }

  /** Moves the state log to ledgers or to objects, if the bookies or `prefersObjects` now call for that. */
  reconsiderState(): void {
    this.home.state.reconsider();
  }

  /** Tells the partitions that are not loaded of a change in settings. */
  get deadlines(): Pick<Deadlines, 'adoptSettings' | 'hasten'> {
    return this.home.deadlines;
  }

  /** Deletes all that is stored of a partition, which must not be loaded. It can be repeated after a failure. */
  async erase(key: string): Promise<void> {
    await this.settling.get(key);
    const { context } = this.home;
    const index = await SegmentIndex.load(context, key);
    const { openingId } = index.head;
    if (openingId !== undefined && !context.diskless) throw noObjectStore();
    if (openingId !== undefined) await context.diskless?.discard(openingId, context.records);
    await index.erase();
    await this.home.state.deleteScope(key);
    this.resting.delete(key);
  }

  /** Call it once the partitions are unloaded. */
  async close(): Promise<void> {
    const { deadlines, state } = this.home;
    deadlines.stop();
    await state.close();
    if (deadlines.partitionKeys().length === 0 && this.groups.groupIds().length === 0) await state.discard();
  }

  /** Drops everything as a crash would. */
  stop(cause: Error): void {
    this.home.state.stop(cause);
  }

  private restingOf(key: string): Promise<Resting> {
    const measure = async (): Promise<Resting> => {
      await this.settling.get(key);
      const { head } = await SegmentIndex.load(this.home.context, key);
      const span = { firstOffset: logStartOf(head), endOffset: head.endOffset };
      return { bytes: closedBytesOf(head), span: isOpenEnded(head) ? undefined : span };
    };
    const known = this.resting.get(key);
    if (known) return known;
    const resting = measure();
    this.resting.set(key, resting);
    // A read that failed is made again for the next to ask.
    resting.catch(() => this.resting.delete(key));
    return resting;
  }

  private released(partition: Partition, settled: Promise<void>): void {
    if (!this.loaded.delete(partition)) return;
    this.resting.delete(partition.key);
    this.settling.set(partition.key, settled);
    void settled.then(() => this.settling.delete(partition.key));
  }

  private failed(error: LogError): void {
    this.failure = error;
    this.home.deadlines.stop();
    for (const partition of this.loaded) partition.stop(error);
  }
}
