import type { Visit } from '../access/visit.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { checkClientName, type TopicName } from '../catalog/names.ts';
import type { PartitionInfo } from '../catalog/partition-info.ts';
import { isDiskless, type TopicSettings, takesGuests } from '../catalog/topic-settings.ts';
import type { Schema } from '../schemas/schema-records.ts';
import type { SchemaRegistry } from '../schemas/schema-registry.ts';
import type { Consumer } from '../subscriptions/consumer.ts';
import { EARLIEST } from '../subscriptions/position.ts';
import type { SubscribeOptions } from '../subscriptions/subscription-table.ts';
import type { LoadedPartitions } from './loaded-partitions.ts';
import type { AccessMode, Producer, ProducerClient } from './producer.ts';
import type { ServedPartition } from './served-partition.ts';
import type { Tap } from './tap.ts';

export interface ProduceOptions {
  /** One is made up if there is none. */
  readonly name?: string | undefined;
  readonly client: ProducerClient;
  readonly visit: Visit;
  readonly schema?: Schema | undefined;
  readonly accessMode?: AccessMode;
  /** What it was given when it last had the partition to itself. */
  readonly epoch?: number | undefined;
  /** False if the topic must exist already. */
  readonly createTopic?: boolean;
  /** It is refused where it would wait out an outage of the metadata store. */
  readonly promptly?: boolean;
  /** A subscription to create first, if it is missing, so that nothing published is lost to retention. */
  readonly initialSubscription?: string | undefined;
}

export interface ConsumeOptions extends SubscribeOptions {
  readonly visit: Visit;
  readonly createTopic: boolean;
  readonly schema?: Schema;
}

export interface TapOptions {
  readonly visit: Visit;
  /** `use` is enough for offsets alone. */
  readonly right: 'consume' | 'use';
  /** If the partition is owned elsewhere, it is followed from here. */
  readonly mayFollow: boolean;
  changed(): void;
}

/** `follower` sees first that the partition has an owner. `leaderless` asks no other broker anything. */
export type ServingNeed = 'owner' | 'follower' | 'leaderless';

export interface ReceptionHost {
  readonly catalog: Catalog;
  readonly schemas: SchemaRegistry;
  readonly readOnly: boolean;
  /** What the names that it makes up for producers begin with. */
  readonly namePrefix: string;
  checkServing(): void;
  /** Throws `NOT_HERE` unless this broker can serve the partition. */
  partitionsFor(name: TopicName, need: ServingNeed): Promise<LoadedPartitions>;
  /** Resolves when its owner has put a diskless partition in the commit log. */
  haveOpened(name: TopicName): Promise<void>;
}

interface Attaching<T, Admission> {
  readonly create: boolean;
  needOf(settings: TopicSettings): ServingNeed;
  readonly promptly?: boolean | undefined;
  /** It runs once the topic exists. */
  admit(info: PartitionInfo): Promise<Admission>;
  /** The partition stays loaded until this fails or calls `closed`. */
  join(partition: ServedPartition, closed: () => void, admission: Admission): T | Promise<T>;
}

/** Lets producers, consumers and taps onto partitions, for as long as they have the right. */
export class Reception {
  private namedProducers = 0;

  constructor(private readonly host: ReceptionHost) {}

  async produce(topic: TopicName, options: ProduceOptions): Promise<Producer> {
    const { client, visit, schema, accessMode = 'shared', epoch, initialSubscription } = options;
    const name = options.name ?? `${this.host.namePrefix}-${this.namedProducers++}`;
    checkClientName('producer', name);
    if (initialSubscription !== undefined) {
      checkClientName('subscription', initialSubscription);
      await visit.require({ right: 'consume', place: topic });
    }
    const mayBeGuest = accessMode === 'shared' && initialSubscription === undefined;
    const open = (ended: () => void): Promise<Producer> =>
      this.attach(topic, ended, {
        create: options.createTopic ?? true,
        promptly: options.promptly,
        needOf: (settings) => (mayBeGuest && takesGuests(settings) ? 'leaderless' : 'owner'),
        admit: ({ settings }) => this.host.schemas.admitProducer(topic, schema, settings),
        join: async (partition, closed, schemaVersion) => {
          if (isDiskless(partition.info.settings)) await this.prepareDiskless(partition);
          if (initialSubscription !== undefined && partition.owned) {
            await partition.subscriptions.create(initialSubscription, EARLIEST);
          }
          return partition.inlet.addProducer({ name, client, accessMode, epoch, schemaVersion }, closed);
        },
      });
    // What it has sent is answered first, so that none of it is in doubt.
    const withdraw = (producer: Producer): void => void producer.dismiss(undefined);
    return visit.open({ right: 'produce', place: topic }, { open, withdraw });
  }

  async subscribe(name: TopicName, options: ConsumeOptions): Promise<Consumer> {
    checkClientName('subscription', options.subscription);
    if (options.name !== '') checkClientName('consumer', options.name);
    const { schemas, readOnly } = this.host;
    const isReader = !options.durable && options.type === 'exclusive';
    const open = (ended: () => void): Promise<Consumer> =>
      this.attach(name, ended, {
        create: options.createTopic,
        needOf: (settings) => (isReader && isDiskless(settings) ? 'leaderless' : 'owner'),
        admit: () => schemas.admitConsumer(name, options.schema, { readOnly }),
        join: (partition, closed) => partition.addConsumer(options, closed),
      });
    const withdraw = (consumer: Consumer): void => consumer.disconnect();
    return options.visit.open({ right: 'consume', place: name }, { open, withdraw });
  }

  tap(name: TopicName, { visit, right, mayFollow, changed }: TapOptions): Promise<Tap> {
    const otherwise = mayFollow ? 'follower' : 'owner';
    const open = (ended: () => void): Promise<Tap> =>
      this.attach(name, ended, {
        create: false,
        needOf: (settings) => (isDiskless(settings) ? 'leaderless' : otherwise),
        promptly: true,
        admit: async () => {},
        join: (partition, closed) => partition.addTap(changed, closed),
      });
    return visit.open({ right, place: name }, { open, withdraw: (tap) => tap.close() });
  }

  /** A producer may have stored its last message through another broker, and a guest may be the partition's first. */
  private async prepareDiskless({ info, log, owned, inlet }: ServedPartition): Promise<void> {
    if (info.settings.deduplication || !inlet.hasEntrance) await log.catchUp();
    if (owned || inlet.hasEntrance || log.terminated) return;
    await this.host.haveOpened(info.name);
    await log.catchUp();
  }

  private async attach<T, Admission>(
    name: TopicName,
    ended: () => void,
    { create, needOf, promptly = false, admit, join }: Attaching<T, Admission>,
  ): Promise<T> {
    const { host } = this;
    host.checkServing();
    const info = await host.catalog.partition(name, { create: create && !host.readOnly });
    const admission = await admit(info);
    const need = name.nonPersistent ? 'owner' : needOf(info.settings);
    const lease = await (await host.partitionsFor(name, need)).lease(info, promptly);
    const closed = (): void => {
      lease.release();
      ended();
    };
    try {
      return await join(lease.partition, closed, admission);
    } catch (error) {
      lease.release();
      throw error;
    }
  }
}
