import type { LedgerClient } from '@varve/bookie';
import { type CacheSizes, LogCache } from '@varve/log';
import { Presence, type Records } from '@varve/metadata';
import type { Runtime } from '@varve/runtime';
import { BrokerError } from './broker-error.ts';
import { Catalog } from './catalog/catalog.ts';
import { checkClientName, formatTopicName, type TopicName } from './catalog/names.ts';
import type { TopicSettings } from './catalog/topic-settings.ts';
import type { Client } from './client.ts';
import { OwnedBundle } from './ownership/owned-bundle.ts';
import { Ownership } from './ownership/ownership.ts';
import { type BrokerListing, brokerPath, brokerRecord } from './ownership/ownership-records.ts';
import type { Consumer } from './subscriptions/consumer.ts';
import type { Producer } from './topics/producer.ts';
import type { ServedPartition, SubscribeOptions } from './topics/served-partition.ts';

export interface BrokerOptions {
  readonly clusterName: string;
  /** What every topic inherits. */
  readonly settings: TopicSettings;
  readonly cacheSizes?: CacheSizes;
}

/** What a broker does, in no protocol's terms. Front ends translate to and from it. */
export class Broker {
  private readonly catalog: Catalog;
  private readonly id: string;
  private readonly ownership: Ownership;
  private readonly presence: Presence<BrokerListing>;
  /** Set while the broker is serving. */
  private listing: BrokerListing | undefined;
  private namedProducers = 0;

  constructor(
    private readonly runtime: Runtime,
    records: Records,
    ledgers: LedgerClient,
    private readonly options: BrokerOptions,
  ) {
    this.id = runtime.random.bytes(8).toString('hex');
    this.catalog = new Catalog(records, ledgers, options.settings);
    const cache = new LogCache(options.cacheSizes);
    this.ownership = new Ownership({ runtime, records, ledgers, cache, catalog: this.catalog }, this.id);
    this.presence = new Presence(runtime, records, brokerRecord, brokerPath(this.id));
  }

  get ready(): boolean {
    return this.listing !== undefined;
  }

  /** Joins the cluster. The front ends listen first, since the listing says where. */
  async start(listing: BrokerListing): Promise<void> {
    await Promise.all([this.catalog.createDefaults(), this.presence.announce(listing)]);
    this.listing = listing;
    this.ownership.claimOrphans().catch((err: unknown) => {
      if (this.ready) this.runtime.logger.error({ err }, 'could not list the bundles');
    });
  }

  /** Answers what is in flight, lets every client go, and leaves nothing for the next owner to recover. */
  async stop(): Promise<void> {
    this.listing = undefined;
    this.presence.stop();
    await this.ownership.close();
  }

  /** Zero for a plain topic. */
  async partitionCount(name: TopicName, options: { create: boolean }): Promise<number> {
    this.checkReady();
    return this.catalog.partitionCount(name, options);
  }

  /** @param partitions zero for a plain topic */
  async createTopic(name: TopicName, partitions: number): Promise<void> {
    this.checkReady();
    await this.catalog.createTopic(name, partitions);
  }

  /** The broker that owns the topic's bundle. */
  async lookup(name: TopicName): Promise<BrokerListing> {
    const here = this.checkReady();
    const located = await this.ownership.locate(name);
    return located instanceof OwnedBundle ? here : located;
  }

  /** @param producerName is made up if there is none */
  async produce(name: TopicName, producerName: string | undefined, client: Client): Promise<Producer> {
    const chosenName = producerName ?? `${this.options.clusterName}-${this.id}-${this.namedProducers++}`;
    checkClientName('producer', chosenName);
    return this.attach(name, true, (partition, closed) => partition.addProducer(chosenName, client, closed));
  }

  async subscribe(name: TopicName, options: SubscribeOptions & { createTopic: boolean }): Promise<Consumer> {
    checkClientName('subscription', options.subscription);
    if (options.name !== '') checkClientName('consumer', options.name);
    return this.attach(name, options.createTopic, (partition, closed) =>
      partition.addConsumer(options, closed),
    );
  }

  /** The partition stays loaded until `join` fails or calls `closed`. */
  private async attach<T>(
    name: TopicName,
    create: boolean,
    join: (partition: ServedPartition, closed: () => void) => Promise<T>,
  ): Promise<T> {
    this.checkReady();
    const bundle = await this.ownership.locate(name);
    if (!(bundle instanceof OwnedBundle)) {
      throw new BrokerError('NOT_HERE', `${formatTopicName(name)} is served by ${bundle.pulsarUrl}`);
    }
    const lease = await bundle.lease(await this.catalog.partition(name, { create }));
    try {
      return await join(lease.partition, lease.release);
    } catch (error) {
      lease.release();
      throw error;
    }
  }

  private checkReady(): BrokerListing {
    if (this.listing) return this.listing;
    throw new BrokerError('NOT_HERE', 'the broker is starting or stopping');
  }
}
