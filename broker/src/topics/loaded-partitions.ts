import { hasCode, type Timer } from '@varve/runtime';
import type { BrokerContext } from '../broker-context.ts';
import { BrokerError } from '../broker-error.ts';
import type { Following } from '../catalog/followed-records.ts';
import { topicNotFound } from '../catalog/missing.ts';
import type { PartitionInfo } from '../catalog/partition-info.ts';
import { unlessCutOff } from '../metadata-outage.ts';
import type { BrokerListing } from '../peers/broker-records.ts';
import type { QueuedLoad } from './load-turns.ts';
import { partitionKey } from './partition-key.ts';
import type { ServedPartition } from './served-partition.ts';

/** Keeps a partition loaded until it is released. Releasing it again does nothing. */
export interface Lease {
  readonly partition: ServedPartition;
  release(): void;
}

/** @param failed is to be called if the partition becomes useless, then or later */
export type LoadPartition = (
  key: string,
  info: PartitionInfo,
  failed: (error: Error) => void,
) => Promise<ServedPartition>;

interface Slot extends QueuedLoad<ServedPartition> {
  readonly info: Following<PartitionInfo>;
  /** Once it has loaded. */
  served?: ServedPartition;
  leases: number;
  idleTimer?: Timer | undefined;
  unloading?: Promise<void>;
}

/** The partitions that are in use. Each is loaded for its first client, and at most once at a time. */
export class LoadedPartitions {
  private readonly slots = new Map<string, Slot>();
  private closing = false;

  constructor(
    private readonly context: BrokerContext,
    private readonly loadPartition: LoadPartition,
  ) {}

  has(key: string): boolean {
    return this.slots.has(key);
  }

  *served(): Generator<ServedPartition> {
    for (const { served, unloading } of this.slots.values()) if (served && !unloading) yield served;
  }

  /** @param promptly it rejects where it would wait out an outage of the metadata store */
  async lease(info: PartitionInfo, promptly = false): Promise<Lease> {
    const key = partitionKey(info.topicId, info.name);
    const waitFor = <T>(work: Promise<T>): Promise<T> =>
      promptly ? unlessCutOff(this.context.records.store, () => work) : work;
    for (let leaving = this.slots.get(key); leaving?.unloading; leaving = this.slots.get(key))
      await waitFor(leaving.unloading);
    const slot = this.slots.get(key) ?? this.load(key, info);
    slot.leases++;
    slot.idleTimer?.cancel();
    let released = false;
    const release = (): void => {
      if (released) return;
      released = true;
      if (--slot.leases > 0 || slot.unloading || this.slots.get(key) !== slot) return;
      slot.idleTimer = this.context.idle.add(() => void this.unloadIfUnused(key, slot));
    };
    const partition = await (slot.served ? slot.loaded : waitFor(slot.loaded)).catch((error: unknown) => {
      release();
      throw error;
    });
    // Whoever has just changed a setting, and then connects, must not be quicker than the watch.
    const isBehind = sourcesOf(partition.info) !== sourcesOf(info);
    if (isBehind) await unlessCutOff(this.context.records.store, () => slot.info.refresh()).catch(() => {});
    return { partition, release };
  }

  /** Loads a partition for the sake of its upkeep or its errands, and unloads it again unless a client has come. */
  async visit(info: PartitionInfo, runsErrands: boolean): Promise<void> {
    const key = partitionKey(info.topicId, info.name);
    if (this.slots.has(key)) return;
    const slot = this.load(key, info);
    slot.leases++;
    const { owned } = await slot.loaded;
    if (runsErrands) await owned?.runErrands();
    if (--slot.leases === 0 && this.slots.get(key) === slot) await this.unload(key, slot);
  }

  /** Resolves when the partition is not loaded, or has the settings that the metadata store had at the call. */
  async refresh(key: string): Promise<void> {
    const slot = this.slots.get(key);
    await slot?.info.refresh();
    await slot?.unloading;
  }

  /** Sends its clients away. A later load finds out whether the topic still exists. */
  async evict(key: string): Promise<void> {
    const slot = this.slots.get(key);
    if (slot) await this.unload(key, slot);
  }

  /** @param destination is where the clients are to go, if that is known */
  async close(destination?: BrokerListing): Promise<void> {
    this.closing = true;
    await Promise.all([...this.slots].map(([key, slot]) => this.unload(key, slot, destination)));
  }

  /** Lets go of every client at once, as a crash would. */
  drop(): void {
    this.closing = true;
    for (const [key, slot] of this.slots) {
      slot.withdraw(beingUnloaded);
      this.vacate(key, slot);
      slot.loaded.then((partition) => partition.disconnect()).catch(() => {});
    }
  }

  private load(key: string, asked: PartitionInfo): Slot {
    if (this.closing) throw beingUnloaded();
    let failure: Error | undefined;
    const failed = (err: Error): void => {
      if (failure) return;
      failure = err;
      if (!hasCode(err, 'TOPIC_NOT_FOUND', 'NOT_ALLOWED', 'NOT_HERE'))
        this.context.runtime.logger.warn({ err, topic: asked.name }, 'dropped a partition');
      this.vacate(key, slot);
      slot.served?.disconnect();
    };
    const followCatalog = (): void => {
      const { current } = info;
      if (current) slot.served?.reconfigure(current);
      else if (slot.served) void this.unload(key, slot);
    };
    const info = this.context.catalog.watcher.followPartition(asked, followCatalog);
    const load = async (): Promise<ServedPartition> => {
      // A topic whose deletion has been committed is never loaded, so nothing is written after its erasure.
      await this.context.records.sync();
      await info.refresh();
      if (!info.current) throw topicNotFound(asked.name);
      const served = await this.loadPartition(key, info.current, failed);
      slot.served = served;
      if (failure) {
        served.disconnect();
        throw failure;
      }
      followCatalog();
      return served;
    };
    const slot: Slot = { ...this.context.loads.add(load), info, leases: 0 };
    slot.loaded.catch(failed);
    this.slots.set(key, slot);
    return slot;
  }

  /** It lets an upload or a compaction finish, or one that takes longer than the idle time might never do so. */
  private async unloadIfUnused(key: string, slot: Slot): Promise<void> {
    const longStep = slot.served?.owned?.longStep;
    if (longStep) await longStep;
    if (slot.leases === 0 && this.slots.get(key) === slot) await this.unload(key, slot);
  }

  /** A failure has been logged by the time it gets here, and leaves things as a crash would. */
  private unload(key: string, slot: Slot, destination?: BrokerListing): Promise<void> {
    slot.idleTimer?.cancel();
    // A hand-over or a deletion must not wait for other partitions' loads.
    slot.withdraw(beingUnloaded);
    const vacate = (): void => this.vacate(key, slot);
    slot.unloading ??= slot.loaded.then((partition) => partition.unload(destination)).then(vacate, vacate);
    return slot.unloading;
  }

  private vacate(key: string, slot: Slot): void {
    slot.idleTimer?.cancel();
    slot.info.cancel();
    if (this.slots.get(key) === slot) this.slots.delete(key);
  }
}

function beingUnloaded(): BrokerError {
  return new BrokerError('NOT_HERE', 'the topic is being unloaded');
}

/** The rest of it follows from these. */
function sourcesOf({ levels, deadLetters }: PartitionInfo): string {
  return JSON.stringify([levels, deadLetters]);
}
