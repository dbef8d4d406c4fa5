import type { LedgerClient } from '@varve/bookie';
import {
  type Change,
  ConflictError,
  change,
  decodeName,
  type Records,
  type RecordType,
} from '@varve/metadata';
import { hasCode, type Logger } from '@varve/runtime';
import { LRUCache } from 'lru-cache';
import { BrokerError } from '../broker-error.ts';
import { latestChildren, unlessCutOff } from '../metadata-outage.ts';
import {
  type NamespaceRecord,
  namespaceRecord,
  namespaceRecordPath,
  namespacesPath,
  storedPartitions,
  TENANTS_PATH,
  type TopicRecord,
  tenantRecord,
  tenantRecordPath,
  topicFolderPath,
  topicHash,
  topicPath,
  topicRecord,
} from './catalog-records.ts';
import { CatalogWatcher } from './catalog-watcher.ts';
import type { ClusterSettings } from './cluster-settings.ts';
import { namespaceNotFound, topicNotFound } from './missing.ts';
import { DEFAULT_NAMESPACE, formatTopicName, type NamespaceName, type TopicName } from './names.ts';
import { describePartition, type Levels, type PartitionInfo, settingsFrom } from './partition-info.ts';
import { type IdentifiedTopic, type PageQuery, TopicLister, type TopicPage } from './topic-lister.ts';
import { MAX_PARTITIONS, type SettingOverrides, type TopicSettings } from './topic-settings.ts';

export const DEFAULT_BUNDLES = 64;
const MAX_REMEMBERED_RECORDS = 50_000;

export interface TopicClue {
  readonly hash: number;
  readonly id: number;
}

export interface PartitionQuery {
  /** Allows a topic to be made on first use, if its namespace does too. */
  readonly create: boolean;
  /** Admits the partitions that a growing topic does not show yet. */
  readonly reserved?: boolean;
}

/** The tenants, namespaces and topics that exist, and the settings that they inherit. */
export class Catalog {
  readonly watcher: CatalogWatcher;
  /** By path. It stands in while the metadata store is away, so that clients can still reach loaded topics. */
  private readonly lastRead = new LRUCache<string, object>({
    maxSize: MAX_REMEMBERED_RECORDS,
    sizeCalculation: () => 1,
  });

  constructor(
    private readonly records: Records,
    private readonly ledgers: LedgerClient,
    readonly clusterSettings: ClusterSettings,
    logger: Logger,
  ) {
    this.watcher = new CatalogWatcher(records, clusterSettings, logger);
  }

  async createDefaults(): Promise<void> {
    const tenantPath = tenantRecordPath(DEFAULT_NAMESPACE.tenant);
    await this.records.getOrCreate(tenantRecord, tenantPath, () => ({ settings: {} }));
    const initial = (): NamespaceRecord => ({ bundles: DEFAULT_BUNDLES, settings: {} });
    await this.records.getOrCreate(namespaceRecord, namespaceRecordPath(DEFAULT_NAMESPACE), initial);
  }

  /** It reads each one's record, so that any topic can then be looked up during an outage. */
  async *namespaces(): AsyncGenerator<NamespaceName> {
    for (const tenant of (await this.records.children(TENANTS_PATH)).map(decodeName)) {
      const tenantPath = tenantRecordPath(tenant);
      this.lastRead.set(tenantPath, (await this.records.get(tenantRecord, tenantPath))?.value);
      for (const segment of await this.records.children(namespacesPath(tenant))) {
        const name = { tenant, namespace: decodeName(segment) };
        const stored = await this.records.get(namespaceRecord, namespaceRecordPath(name));
        this.lastRead.set(namespaceRecordPath(name), stored?.value);
        yield name;
      }
    }
  }

  /** Nothing if there is no such tenant. */
  async tenantSettings(tenant: string): Promise<TopicSettings | undefined> {
    const record = await this.read(tenantRecord, tenantRecordPath(tenant));
    return record && settingsFrom({ cluster: this.clusterSettings.overrides, tenant: record.settings });
  }

  async namespace(name: NamespaceName): Promise<NamespaceRecord> {
    const namespace = await this.read(namespaceRecord, namespaceRecordPath(name));
    if (namespace) return namespace;
    throw namespaceNotFound(name);
  }

  /** A commit with this change in it fails if the namespace has been edited or deleted since. */
  async guardNamespace(name: NamespaceName): Promise<Change> {
    const path = namespaceRecordPath(name);
    const stored = await this.promptly(() => this.records.getLatest(namespaceRecord, path));
    if (!stored || stored.value.deleting) throw namespaceNotFound(name);
    return change.check(path, stored.version);
  }

  /** Persistent and not, by name. It shows every creation and deletion that finished before the call. */
  async topics(
    namespace: NamespaceName,
    wanted: (topic: TopicRecord) => boolean = () => true,
  ): Promise<IdentifiedTopic[]> {
    await this.namespace(namespace);
    return this.promptly(() => new TopicLister(this.records, namespace).all(wanted));
  }

  async topicPage(namespace: NamespaceName, query: PageQuery): Promise<TopicPage> {
    await this.namespace(namespace);
    return this.promptly(() => new TopicLister(this.records, namespace).page(query));
  }

  async topic(name: TopicName): Promise<TopicRecord> {
    const topic = await this.findTopic(name);
    if (topic) return topic;
    await this.namespace(name);
    throw topicNotFound(name);
  }

  /** Creates it if it is missing, and its namespace allows that on first use. */
  async topicForUse(name: TopicName): Promise<TopicRecord> {
    const topic = await this.findTopic(name);
    if (topic) return topic;
    const settings = settingsFrom(await this.levelsAbove(name));
    checkMayCreate(name, settings, true);
    return this.createOnUse(name, settings);
  }

  /** The persistent topic that has this id, and a name with this hash. */
  async nameOf(namespace: NamespaceName, { hash, id }: TopicClue): Promise<TopicName | undefined> {
    const segments = await latestChildren(this.records, topicFolderPath(namespace, hash));
    for (const topic of segments.map(decodeName).filter((each) => topicHash(each) === hash)) {
      const name = { ...namespace, topic, partition: undefined };
      if ((await this.findTopic(name))?.id === id) return name;
    }
    return undefined;
  }

  /** What the topic has, or would have if it existed. */
  async settingsOf(name: TopicName): Promise<TopicSettings> {
    const above = await this.levelsAbove(name);
    return settingsFrom({ ...above, topic: (await this.findTopic(name))?.settings ?? {} });
  }

  /** Zero for a plain topic, and for one partition of a partitioned one. */
  async partitionCount(name: TopicName, { create }: { create: boolean }): Promise<number> {
    if (name.partition !== undefined) {
      await this.partition(name, { create });
      return 0;
    }
    const topic = await this.findTopic(name);
    if (topic) return topic.partitions;
    const settings = settingsFrom(await this.levelsAbove(name));
    checkMayCreate(name, settings, create);
    // A plain topic is made when it is used, so that asking about one does not bring it into being.
    return settings['num.partitions'] > 1 ? (await this.createOnUse(name, settings)).partitions : 0;
  }

  async partition(name: TopicName, { create, reserved }: PartitionQuery): Promise<PartitionInfo> {
    const above = await this.levelsAbove(name);
    const has = (topic: TopicRecord): boolean =>
      name.partition === undefined ||
      name.partition < (reserved ? storedPartitions(topic) : topic.partitions);
    let topic = await this.findTopic(name);
    if (topic && !has(topic)) {
      // It may have grown through another broker just now.
      await this.promptly(() => this.records.sync());
      topic = await this.findTopic(name);
    }
    if (!topic) {
      checkMayCreate(name, settingsFrom(above), create && name.partition === undefined);
      topic = await this.createOnUse(name, settingsFrom(above));
    }
    if (name.partition === undefined && topic.partitions > 0) {
      const problem = `${formatTopicName(name)} has ${topic.partitions} partitions`;
      throw new BrokerError('NOT_ALLOWED', `${problem}; name one of them, as in ${name.topic}-partition-0`);
    }
    if (!has(topic)) throw topicNotFound(name);
    return describePartition(name, above, topic);
  }

  /** @param partitions zero for a plain topic */
  async createTopic(name: TopicName, partitions: number, settings: SettingOverrides = {}): Promise<void> {
    if (name.partition !== undefined) {
      const rule = 'a topic name cannot end in -partition-N, which names a partition';
      throw new BrokerError('INVALID_NAME', rule);
    }
    checkPartitionCount(partitions);
    if (await this.tryCreate(name, partitions, settings)) return;
    throw new BrokerError('ALREADY_EXISTS', `${formatTopicName(name)} exists already`);
  }

  async levelsAbove(name: NamespaceName): Promise<Omit<Levels, 'topic'>> {
    const namespace = await this.namespace(name);
    const tenant = await this.read(tenantRecord, tenantRecordPath(name.tenant));
    const cluster = this.clusterSettings.overrides;
    return { cluster, tenant: tenant?.settings ?? {}, namespace: namespace.settings };
  }

  private findTopic(name: TopicName): Promise<TopicRecord | undefined> {
    return this.read(topicRecord, topicPath(name));
  }

  private async read<T extends object>(type: RecordType<T>, path: string): Promise<T | undefined> {
    try {
      const stored = await this.promptly(() => this.records.find(type, path));
      this.lastRead.set(path, stored?.value);
      return stored?.value;
    } catch (error) {
      if (hasCode(error, 'NOT_HERE') && this.lastRead.has(path)) return this.lastRead.get(path) as T;
      throw error;
    }
  }

  private promptly<T>(work: () => Promise<T>): Promise<T> {
    return unlessCutOff(this.records.store, work);
  }

  private async createOnUse(name: TopicName, settings: TopicSettings): Promise<TopicRecord> {
    await this.tryCreate(name, settings['num.partitions'] > 1 ? settings['num.partitions'] : 0, {});
    return this.topic(name);
  }

  /** False if the topic exists. */
  private async tryCreate(name: TopicName, partitions: number, settings: SettingOverrides): Promise<boolean> {
    const path = topicPath(name);
    for (;;) {
      const guard = await this.guardNamespace(name);
      try {
        return await this.promptly(async () => {
          const topic = { id: await this.ledgers.ids.next(), partitions, settings };
          return this.records.tryCommit(path, [guard, change.create(topicRecord, path, topic)]);
        });
      } catch (error) {
        if (!(error instanceof ConflictError)) throw error;
      }
    }
  }
}

export function checkPartitionCount(partitions: number): void {
  if (Number.isInteger(partitions) && partitions >= 0 && partitions <= MAX_PARTITIONS) return;
  throw new BrokerError('NOT_ALLOWED', `a topic has at most ${MAX_PARTITIONS} partitions, not ${partitions}`);
}

function checkMayCreate(name: TopicName, settings: TopicSettings, requested: boolean): void {
  if (!requested || !settings['auto.create.topics.enable']) throw topicNotFound(name);
}
