import type { LedgerClient } from '@varve/bookie';
import type { Bucket, Diskless, DisklessReading, Tables } from '@varve/log';
import { clusterIdOf, Presence, type Records } from '@varve/metadata';
import { DEFAULT_MAX_MESSAGE_BYTES } from '@varve/protocol/pulsar';
import { crc32c, type RpcServer, type Runtime } from '@varve/runtime';
import { Access } from './access/access.ts';
import { Visit, type Visitor } from './access/visit.ts';
import { Admin } from './admin/admin.ts';
import type { BrokerContext } from './broker-context.ts';
import { BrokerError } from './broker-error.ts';
import type { BrokerOptions } from './broker-options.ts';
import { Catalog } from './catalog/catalog.ts';
import { topicHash } from './catalog/catalog-records.ts';
import { ClusterSettings } from './catalog/cluster-settings.ts';
import type { TopicName } from './catalog/names.ts';
import { TopicListWatches } from './catalog/topic-list-watch.ts';
import { takesGuests } from './catalog/topic-settings.ts';
import { Examiner } from './checkup/examiner.ts';
import { Supervisor } from './connectors/supervisor.ts';
import { STARTING } from './connectors/task.ts';
import { Coordinator } from './groups/coordinator.ts';
import { RateLimits } from './limits/rate-limits.ts';
import { Seats } from './limits/seats.ts';
import { StorageCaps, type TenantStorage } from './limits/storage-caps.ts';
import { logServicesOf } from './log-services.ts';
import { Batches } from './messages/batches.ts';
import { KafkaBatches } from './messages/kafka-batches.ts';
import { PulsarEntries } from './messages/pulsar-entries.ts';
import { UnmappedReports } from './messages/unmapped.ts';
import { unlessCutOff } from './metadata-outage.ts';
import { DistantOwners } from './orders/distant-owners.ts';
import { Owners } from './orders/owners.ts';
import { type BundleName, bundlePath, bundleRecord } from './ownership/bundle-records.ts';
import { Filer } from './ownership/filer.ts';
import { Ownership } from './ownership/ownership.ts';
import { Unloader } from './ownership/unloader.ts';
import { type BrokerListing, brokerPath, brokerRecord } from './peers/broker-records.ts';
import { BROKER_SERVICE, type BrokerService } from './peers/broker-service.ts';
import { pickFor } from './peers/nearby.ts';
import { Peer } from './peers/peer.ts';
import { SchemaRegistry } from './schemas/schema-registry.ts';
import type { Consumer } from './subscriptions/consumer.ts';
import { TableCatalog } from './tables/table-catalog.ts';
import { followedPartitions } from './topics/followed-partitions.ts';
import { IdlePool } from './topics/idle-pool.ts';
import { LoadTurns } from './topics/load-turns.ts';
import type { LoadedPartitions } from './topics/loaded-partitions.ts';
import type { Producer } from './topics/producer.ts';
import { type PartitionReading, readingOf } from './topics/readings.ts';
import {
  type ConsumeOptions,
  type ProduceOptions,
  Reception,
  type ServingNeed,
  type TapOptions,
} from './topics/reception.ts';
import type { Tap } from './topics/tap.ts';
import { Meter } from './topics/traffic.ts';
import { CrossZoneBytes } from './zones.ts';

export interface Leadership {
  readonly listing: BrokerListing;
  /** It rises with every change of owner. A read-only broker, which names itself, has none. */
  readonly epoch: number | undefined;
}

/** What a broker does, in no protocol's terms. Front ends translate to and from it. */
export class Broker {
  readonly id: string;
  readonly readOnly: boolean;
  /** Known once it has started. */
  clusterId = '';
  /** Moves topics on command. */
  readonly unloader: Unloader;
  readonly access: Access;
  readonly seats: Seats;
  readonly catalog: Catalog;
  readonly connectors: Supervisor | undefined;
  readonly crossZone = new CrossZoneBytes();
  readonly examiner: Examiner;
  readonly groups: Coordinator;
  readonly schemas: SchemaRegistry;
  readonly tableCatalog: TableCatalog;
  readonly tables: Tables | undefined;
  readonly topicLists: TopicListWatches;
  readonly totals: BrokerContext['totals'];
  readonly unmapped: UnmappedReports;
  private readonly bucket: Bucket | undefined;
  private readonly diskless: Diskless | undefined;
  private readonly filer: Filer | undefined;
  private readonly caps: StorageCaps;
  private readonly ownership: Ownership;
  private readonly owners: Owners;
  private readonly administration: Admin;
  /** Those that it reads straight from the bookies, without owning them. */
  private readonly followed: LoadedPartitions;
  private readonly reception: Reception;
  private readonly presence: Presence<BrokerListing>;
  /** Set while the broker is serving. */
  private listing: BrokerListing | undefined;
  private stopping = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly records: Records,
    private readonly ledgers: LedgerClient,
    private readonly options: BrokerOptions,
  ) {
    this.id = runtime.random.bytes(8).toString('hex');
    this.readOnly = options.readOnly ?? false;
    this.catalog = new Catalog(
      records,
      ledgers,
      new ClusterSettings(records, runtime.logger),
      runtime.logger,
    );
    this.access = new Access(runtime, records);
    this.seats = new Seats(runtime.clock, this.catalog);
    this.caps = new StorageCaps({ runtime, records, catalog: this.catalog });
    this.schemas = new SchemaRegistry(records, this.catalog, runtime.clock);
    this.topicLists = new TopicListWatches(runtime, records, this.catalog);
    this.totals = { published: new Meter(runtime.clock), delivered: new Meter(runtime.clock) };
    this.unmapped = new UnmappedReports(runtime);
    const { farSides, maxMessageBytes = DEFAULT_MAX_MESSAGE_BYTES } = options;
    const services = logServicesOf(runtime, records, ledgers, options);
    this.bucket = services.bucket;
    this.diskless = services.diskless;
    this.tables = services.tables;
    const context: BrokerContext = {
      ...services,
      schemas: this.schemas,
      catalog: this.catalog,
      topicLists: this.topicLists,
      loads: new LoadTurns(runtime.clock, records.store),
      idle: new IdlePool(runtime.clock),
      rates: new RateLimits(runtime.clock),
      caps: this.caps,
      batches: new Batches(),
      kafkaBatches: new KafkaBatches(this.unmapped),
      pulsarEntries: new PulsarEntries(this.unmapped, maxMessageBytes),
      totals: this.totals,
      observer: options.observer,
      sendDeadLetter: (letter) => this.administration.deadLetters.send(letter),
      taskStatusOf: (connectorId, partition) => this.connectors?.statusOf(connectorId, partition) ?? STARTING,
    };
    this.ownership = new Ownership(context, this.id, options.rpc);
    this.filer = this.diskless && new Filer(context, this.diskless, () => this.ownership.tenures);
    const distant = this.readOnly && options.rpc ? new DistantOwners(context, options.rpc) : undefined;
    this.owners = new Owners(context, this.ownership, distant);
    this.groups = new Coordinator(context, {
      access: this.access,
      ownership: this.ownership,
      owners: this.owners,
      readOnly: this.readOnly,
      checkServing: () => this.checkServing(),
    });
    this.administration = new Admin({
      ...context,
      groups: this.groups,
      access: this.access,
      owners: this.owners,
      maxMessageBytes,
    });
    const { context: adminContext, deadLetters } = this.administration;
    this.connectors = farSides && new Supervisor({ ...adminContext, deadLetters, farSides }, this.ownership);
    this.examiner = new Examiner(adminContext, this.ownership, this, this.readOnly);
    this.unloader = new Unloader(context, (bundle, destinationId) => {
      this.checkWritable('move topics');
      return this.ownership.move(bundle, destinationId);
    });
    this.tableCatalog = new TableCatalog(context);
    this.followed = followedPartitions(context);
    this.reception = new Reception({
      catalog: this.catalog,
      schemas: this.schemas,
      readOnly: this.readOnly,
      namePrefix: `${options.clusterName}-${this.id}`,
      checkServing: () => this.checkServing(),
      partitionsFor: (name, need) => this.partitionsFor(name, need),
      haveOpened: (name) => this.owners.order(name, 'open', {}),
    });
    this.presence = new Presence(runtime, records, brokerRecord, brokerPath(this.id));
  }

  /** Whether new clients should be sent here. */
  get ready(): boolean {
    return this.listing !== undefined && !this.stopping && !this.ownership.isolated;
  }

  /** What to serve on the control port. */
  get control(): RpcServer<BrokerService> {
    const handlers = { ...this.ownership.handlers, ...this.owners.handlers, ...this.examiner.handlers };
    return { service: BROKER_SERVICE, handlers, isReady: () => this.ready };
  }

  get clusterName(): string {
    return this.options.clusterName;
  }

  get disklessReading(): DisklessReading | undefined {
    return this.diskless?.reading;
  }

  get objectStoreUrl(): string | undefined {
    return this.bucket?.store.url;
  }

  /** This one first, and then those that a lookup here can name. Throws unless it is serving. */
  get knownBrokers(): BrokerListing[] {
    return [this.checkServing(), ...this.ownership.peerListings];
  }

  /** Those that a client may be sent to for the sake of its zone. Throws unless this one is serving. */
  get workingBrokers(): BrokerListing[] {
    const here = this.checkServing();
    return [...(this.ready && !this.readOnly ? [here] : []), ...this.ownership.workingPeerListings];
  }

  get bundleCount(): number {
    return this.ownership.tenures.length;
  }

  /** Of the partitions that are loaded. */
  *readings(): Generator<PartitionReading> {
    for (const loaded of [this.followed, ...this.ownership.tenures.map(({ partitions }) => partitions)]) {
      for (const partition of loaded?.served() ?? []) yield readingOf(partition);
    }
  }

  /** Of every tenant in the cluster that has a storage cap. */
  tenantUsage(): Promise<TenantStorage[]> {
    return this.caps.survey();
  }

  /** For a connection that has just come. The front end ends it when that closes. */
  receive(visitor: Visitor): Visit {
    return new Visit({ clock: this.runtime.clock, access: this.access, seats: this.seats }, visitor);
  }

  /** Throws unless this broker is serving, and can change things. */
  get admin(): Admin {
    this.checkWritable('serve administrators');
    return this.administration;
  }

  /** Like `admin`, for work that only looks, which a read-only broker does too. */
  get inspector(): Admin {
    this.checkServing();
    return this.administration;
  }

  /** Joins the cluster. The front ends listen first, since the listing says where. */
  async start(addresses: Omit<BrokerListing, 'readOnly'>): Promise<void> {
    const { readOnly, settings, replaceSettings = false } = this.options;
    if (readOnly) await this.catalog.clusterSettings.follow();
    else await this.catalog.clusterSettings.start(settings, replaceSettings);
    const listing = { ...addresses, readOnly };
    await Promise.all([this.catalog.createDefaults(), this.presence.announce(listing)]);
    this.clusterId = await clusterIdOf(this.records, this.runtime.random);
    if (!readOnly) {
      await this.ownership.join();
      this.bucket?.collector.start();
      this.diskless?.start();
      this.tables?.keeper.start();
      this.connectors?.start();
    }
    this.crossZone.zone = listing.zone;
    this.listing = listing;
  }

  /** Answers what is in flight, sends every client on, and leaves nothing for the next owners to recover. */
  async stop(): Promise<void> {
    this.stopping = true;
    this.filer?.stop();
    this.connectors?.stop();
    await Promise.all([this.ownership.leave(), this.followed.close()]);
    await this.diskless?.stop();
    this.tables?.keeper.stop();
    this.bucket?.collector.stop();
    this.administration.finder.stop();
    this.presence.stop();
    this.catalog.clusterSettings.stop();
    this.listing = undefined;
  }

  /** Zero for a plain topic. */
  async partitionCount(name: TopicName, { create }: { create: boolean }): Promise<number> {
    this.checkServing();
    return this.catalog.partitionCount(name, { create: create && !this.readOnly });
  }

  /** @param partitions zero for a plain topic */
  async createTopic(name: TopicName, partitions: number): Promise<void> {
    this.checkWritable('create topics');
    await this.catalog.createTopic(name, partitions);
  }

  /** The broker that owns the topic's bundle. A read-only broker names itself. */
  async lookup(name: TopicName): Promise<BrokerListing> {
    const here = this.checkServing();
    if (this.readOnly) return here;
    const owner = await this.ownership.locate(await this.owners.bundleOf(name));
    return owner instanceof Peer ? owner.listing : here;
  }

  /** The broker for a zone's shared producers and readers, unless they need the owner. No other broker is asked. */
  async nearby(name: TopicName, zone: string): Promise<BrokerListing | undefined> {
    const candidates = this.workingBrokers.filter((listing) => listing.zone === zone);
    if (candidates.length === 0 || name.nonPersistent) return undefined;
    // The owner may have it loaded even while its settings cannot be read.
    const settings = await this.catalog.settingsOf(name).catch(() => undefined);
    if (!settings || !takesGuests(settings)) return undefined;
    return pickFor(topicHash(name.topic), name.partition ?? 0, candidates, ({ pulsarUrl }) =>
      crc32c(Buffer.from(pulsarUrl)),
    );
  }

  /** Like `lookup`, for a whole bundle. */
  async leadershipOf(bundle: BundleName): Promise<Leadership> {
    const here = this.checkServing();
    if (this.readOnly) return { listing: here, epoch: undefined };
    const owner = await this.ownership.locate(bundle);
    return owner instanceof Peer
      ? { listing: owner.listing, epoch: owner.epochOf(bundle) }
      : { listing: here, epoch: owner.epoch };
  }

  /** As the bundle's record has it. No other broker is asked, and one that has never had an owner gets none. */
  async epochOf(bundle: BundleName): Promise<number | undefined> {
    const { records } = this;
    const stored = await unlessCutOff(records.store, () => records.get(bundleRecord, bundlePath(bundle)));
    return stored?.value.epoch;
  }

  /** While it is, no partition can be loaded. */
  get isCutOff(): boolean {
    return this.records.store.sessionState !== 'connected';
  }

  /** For an idempotent producer. No other in the cluster has had it, even before a restore. */
  newProducerId(): Promise<number> {
    this.checkWritable('take producers');
    return unlessCutOff(this.records.store, () => this.ledgers.ids.next());
  }

  /** The producer may have yet to wait for its turn. */
  async produce(topic: TopicName, options: ProduceOptions): Promise<Producer> {
    this.checkWritable('take producers');
    return this.reception.produce(topic, options);
  }

  async subscribe(name: TopicName, options: ConsumeOptions): Promise<Consumer> {
    if (options.durable) this.checkWritable('keep durable subscriptions');
    return this.reception.subscribe(name, options);
  }

  tap(name: TopicName, options: TapOptions): Promise<Tap> {
    return this.reception.tap(name, options);
  }

  checkServing(): BrokerListing {
    if (this.listing) return this.listing;
    throw new BrokerError('NOT_HERE', 'the broker is starting or stopping');
  }

  checkWritable(action: string): void {
    this.checkServing();
    if (!this.readOnly) return;
    throw new BrokerError(
      'NOT_ALLOWED',
      `a read-only broker serves readers, and cannot ${action}; use another broker`,
    );
  }

  private async partitionsFor(name: TopicName, need: ServingNeed): Promise<LoadedPartitions> {
    if (this.readOnly) return this.followed;
    if (need === 'leaderless')
      return this.ownership.servedHere(await this.owners.bundleOf(name)) ?? this.followed;
    const isFollowed = need === 'follower' && (await this.lookup(name)) !== this.listing;
    return isFollowed ? this.followed : this.owners.partitionsHere(name);
  }
}
