import { BundleStorage, type Partition } from '@varve/log';
import type { Watch } from '@varve/metadata';
import type { BrokerContext } from '../broker-context.ts';
import type { PartitionInfo } from '../catalog/partition-info.ts';
import { isDiskless, logSettingsOf, quorumsOf } from '../catalog/topic-settings.ts';
import { BundleGroups } from '../groups/bundle-groups.ts';
import type { BrokerListing } from '../peers/broker-records.ts';
import { describeBackground } from '../recovery/background.ts';
import { LoadedPartitions } from '../topics/loaded-partitions.ts';
import { nonPersistentSource } from '../topics/non-persistent-source.ts';
import { topicNameOf } from '../topics/partition-key.ts';
import type { ProducerStorage } from '../topics/producer-roster.ts';
import { ServedPartition } from '../topics/served-partition.ts';
import type { Traffic } from '../topics/traffic.ts';
import { type BundleName, bundlePath } from './bundle-records.ts';
import { Housekeeper } from './housekeeper.ts';

export interface OwnedBundleOptions {
  readonly name: BundleName;
  /** Of the record that made this broker the owner. */
  readonly version: number;
  readonly epoch: number;
  readonly traffic: Traffic;
  /** The bundle can no longer be served as it is. Its clients have been told. */
  dropped(error: Error): void;
}

/** What the owner of a bundle has open: its storage, its groups, and those of its partitions that are in use. */
export class OwnedBundle {
  readonly partitions: LoadedPartitions;
  readonly housekeeper: Housekeeper;
  private readonly watches: readonly Watch[];

  private constructor(
    private readonly context: BrokerContext,
    private readonly options: OwnedBundleOptions,
    readonly storage: BundleStorage,
    readonly groups: BundleGroups,
  ) {
    this.partitions = new LoadedPartitions(context, (key, info, failed) => this.load(key, info, failed));
    this.housekeeper = new Housekeeper(context, options.name, storage, this.partitions);
    const capWatch = context.caps.add({
      name: options.name,
      storedBytes: () => storage.storedBytes(),
      dismissProducers: () => this.dismissProducers(),
    });
    const reconsider = (): void => storage.reconsiderState();
    this.watches = [
      capWatch,
      context.ledgers.watchBookies(reconsider),
      context.catalog.clusterSettings.onChanged(reconsider),
    ];
    reconsider();
  }

  static async open(context: BrokerContext, options: OwnedBundleOptions): Promise<OwnedBundle> {
    const storage = await BundleStorage.open(context, {
      path: bundlePath(options.name),
      version: options.version,
      stateQuorums: quorumsOf(context.catalog.clusterSettings.current),
      prefersObjects: () => isDiskless(context.catalog.clusterSettings.current),
      visit: (key, purpose): Promise<void> => bundle.visit(key, purpose === 'errands'),
      failed: (error) => {
        bundle.letGo();
        options.dropped(error);
      },
    });
    const { tenant, namespace } = options.name;
    let groups: BundleGroups;
    try {
      groups = new BundleGroups(context, { tenant, namespace }, storage.groups);
    } catch (error) {
      await storage.close();
      throw error;
    }
    const bundle: OwnedBundle = new OwnedBundle(context, options, storage, groups);
    return bundle;
  }

  /** Leaves nothing for the next owner to recover. */
  async close(destination: BrokerListing | undefined): Promise<void> {
    for (const watch of this.watches) watch.cancel();
    this.groups.stop();
    await Promise.all([this.housekeeper.stop(), this.partitions.close(destination)]);
    await this.storage.close();
  }

  /** Lets go of everything as a crash would. */
  drop(cause: Error): void {
    this.storage.stop(cause);
  }

  /** Stored partitions stop with their storage, and this sees to the rest. */
  private letGo(): void {
    for (const watch of this.watches) watch.cancel();
    this.groups.stop();
    void this.housekeeper.stop();
    this.partitions.drop();
  }

  private dismissProducers(): void {
    for (const partition of this.partitions.served()) {
      if (partition.owned && partition.producerCount > 0) void partition.inlet.dismissProducers();
    }
  }

  private async visit(key: string, runsErrands: boolean): Promise<void> {
    if (this.partitions.has(key)) return;
    const name = topicNameOf(this.options.name, key);
    await this.partitions.visit(
      await this.context.catalog.partition(name, { create: false, reserved: true }),
      runsErrands,
    );
  }

  private async load(
    key: string,
    info: PartitionInfo,
    failed: (error: Error) => void,
  ): Promise<ServedPartition> {
    const { context, options } = this;
    if (info.name.nonPersistent) {
      return new ServedPartition(context, info, options.traffic, nonPersistentSource(context));
    }
    const background = (): Promise<string> => describeBackground(context.records, info);
    const owned = await this.storage.load({
      key,
      objectFolder: `${info.topicId}/${info.name.partition ?? 'plain'}`,
      settings: logSettingsOf(info.settings),
      background,
      schemas: () => context.schemas.forTable(info.name),
      failed,
    });
    const unload = (): Promise<void> => owned.unload();
    const source = {
      views: owned.views,
      writable: producerStorageOf(owned),
      owned,
      epoch: options.epoch,
      unload,
    };
    return new ServedPartition(context, info, options.traffic, source);
  }
}

function producerStorageOf(owned: Partition): ProducerStorage {
  return {
    log: owned.log,
    route: () => owned,
    get producerEpoch(): number | undefined {
      return owned.producerEpoch;
    },
    raiseProducerEpoch: () => owned.raiseProducerEpoch(),
    reserve: (isReserved) => owned.reserve(isReserved),
  };
}
