import { BundleStorage } from '@varve/log';
import { ConflictError } from '@varve/metadata';
import type { Timer } from '@varve/runtime';
import type { BrokerContext } from '../broker-context.ts';
import { BrokerError } from '../broker-error.ts';
import type { PartitionInfo } from '../catalog/catalog.ts';
import type { NamespaceName, TopicName } from '../catalog/names.ts';
import { logSettingsOf, quorumsOf } from '../catalog/topic-settings.ts';
import { ServedPartition } from '../topics/served-partition.ts';
import { type BundleName, bundlePath } from './ownership-records.ts';

/** How long a partition stays loaded after its last client has left. */
export const IDLE_UNLOAD_MS = 60_000;

/** Keeps a partition loaded until it is released. Releasing it again does nothing. */
export interface Lease {
  readonly partition: ServedPartition;
  release(): void;
}

interface Slot {
  readonly loaded: Promise<ServedPartition>;
  leases: number;
  idleTimer?: Timer | undefined;
  unloading?: Promise<void>;
}

/** A bundle that this broker owns, and those of its partitions that are in use. */
export class OwnedBundle {
  private readonly slots = new Map<string, Slot>();
  private closing = false;

  private constructor(
    private readonly context: BrokerContext,
    private readonly name: BundleName,
    private readonly storage: BundleStorage,
  ) {}

  /** @param dropped is called if the bundle can no longer be served as it is. Its clients have been told. */
  static async open(
    context: BrokerContext,
    name: BundleName,
    version: number,
    dropped: (error: Error) => void,
  ): Promise<OwnedBundle> {
    const storage = await BundleStorage.open(context, {
      path: bundlePath(name),
      version,
      stateQuorums: quorumsOf(context.catalog.clusterSettings),
      visit: (key): Promise<void> => bundle.visit(key),
      failed: dropped,
    });
    const bundle: OwnedBundle = new OwnedBundle(context, name, storage);
    return bundle;
  }

  async lease(info: PartitionInfo): Promise<Lease> {
    const key = partitionKey(info);
    while (this.slots.get(key)?.unloading) await this.slots.get(key)?.unloading;
    const slot = this.slots.get(key) ?? this.load(key, info);
    slot.leases++;
    slot.idleTimer?.cancel();
    let released = false;
    const release = (): void => {
      if (released) return;
      released = true;
      if (--slot.leases > 0 || slot.unloading || this.slots.get(key) !== slot) return;
      slot.idleTimer = this.context.runtime.clock.after(IDLE_UNLOAD_MS, () => void this.unload(key, slot));
    };
    return { partition: await slot.loaded, release };
  }

  async close(): Promise<void> {
    this.closing = true;
    await Promise.all([...this.slots].map(([key, slot]) => this.unload(key, slot)));
    await this.storage.close();
  }

  private async visit(key: string): Promise<void> {
    if (this.slots.has(key)) return;
    const info = await this.context.catalog.partition(topicNameOf(this.name, key), { create: false });
    if (this.slots.has(key)) return;
    const slot = this.load(key, info);
    await slot.loaded;
    if (slot.leases === 0) await this.unload(key, slot);
  }

  private load(key: string, info: PartitionInfo): Slot {
    if (this.closing) throw new BrokerError('NOT_HERE', 'the broker is stopping');
    let served: ServedPartition | undefined;
    let failure: Error | undefined;
    const failed = (err: Error): void => {
      if (failure) return;
      failure = err;
      this.context.runtime.logger.warn({ err, topic: info.name }, 'dropped a partition');
      this.vacate(key, slot);
      served?.disconnect();
      if (this.isDeposal(err)) this.storage.stop(err);
    };
    const loaded = this.storage
      .load({ key, settings: logSettingsOf(info.settings), failed })
      .then((stored) => {
        if (failure) throw failure;
        served = new ServedPartition(this.context, info, stored);
        return served;
      });
    loaded.catch(failed);
    const slot: Slot = { loaded, leases: 0 };
    this.slots.set(key, slot);
    return slot;
  }

  /** A failure has been logged by the time it gets here, and leaves things as a crash would. */
  private unload(key: string, slot: Slot): Promise<void> {
    slot.idleTimer?.cancel();
    const vacate = (): void => this.vacate(key, slot);
    slot.unloading ??= slot.loaded.then((partition) => partition.unload()).then(vacate, vacate);
    return slot.unloading;
  }

  private vacate(key: string, slot: Slot): void {
    slot.idleTimer?.cancel();
    if (this.slots.get(key) === slot) this.slots.delete(key);
  }

  private isDeposal(error: unknown): boolean {
    if (error instanceof ConflictError) return error.path === bundlePath(this.name);
    return error instanceof Error && this.isDeposal(error.cause);
  }
}

/** `TOPIC ID/PARTITION/TOPIC`, with no partition for a plain topic. The id makes it unique; the rest finds it. */
function partitionKey({ topicId, name }: PartitionInfo): string {
  return `${topicId}/${name.partition ?? ''}/${name.topic}`;
}

function topicNameOf({ tenant, namespace }: NamespaceName, key: string): TopicName {
  const [, partition, topic = ''] = key.split('/');
  return { tenant, namespace, topic, partition: partition ? Number(partition) : undefined };
}
