import type { LedgerClient } from '@varve/bookie';
import { change, decodeName, type Records, type RecordType } from '@varve/metadata';
import { hasCode } from '@varve/runtime';
import { LRUCache } from 'lru-cache';
import { BrokerError } from '../broker-error.ts';
import { unlessCutOff } from '../metadata-outage.ts';
import {
  type NamespaceRecord,
  namespacePath,
  namespaceRecord,
  TENANTS_PATH,
  type TopicRecord,
  tenantPath,
  tenantRecord,
  topicPath,
  topicRecord,
} from './catalog-records.ts';
import type { ClusterSettings } from './cluster-settings.ts';
import { DEFAULT_NAMESPACE, formatTopicName, type NamespaceName, type TopicName } from './names.ts';
import { inherit, MAX_PARTITIONS, type TopicSettings } from './topic-settings.ts';

const DEFAULT_BUNDLES = 64;
const MAX_REMEMBERED_RECORDS = 50_000;

/** One partition of a topic that exists. */
export interface PartitionInfo {
  readonly name: TopicName;
  readonly topicId: number;
  readonly settings: TopicSettings;
}

/** The tenants, namespaces and topics that exist, and the settings that they inherit. */
export class Catalog {
  /** By path. It stands in while the metadata store is away, so that clients can still reach loaded topics. */
  private readonly lastRead = new LRUCache<string, object>({
    maxSize: MAX_REMEMBERED_RECORDS,
    sizeCalculation: () => 1,
  });

  constructor(
    private readonly records: Records,
    private readonly ledgers: LedgerClient,
    readonly clusterSettings: ClusterSettings,
  ) {}

  async createDefaults(): Promise<void> {
    await this.records.getOrCreate(tenantRecord, tenantPath(DEFAULT_NAMESPACE.tenant), () => ({
      settings: {},
    }));
    const initial = (): NamespaceRecord => ({ bundles: DEFAULT_BUNDLES, settings: {} });
    await this.records.getOrCreate(namespaceRecord, namespacePath(DEFAULT_NAMESPACE), initial);
  }

  /** It reads each one's record, so that any topic can then be looked up during an outage. */
  async *namespaces(): AsyncGenerator<NamespaceName> {
    for (const tenant of (await this.records.children(TENANTS_PATH)).map(decodeName)) {
      for (const segment of await this.records.children(tenantPath(tenant))) {
        const name = { tenant, namespace: decodeName(segment) };
        const stored = await this.records.get(namespaceRecord, namespacePath(name));
        this.lastRead.set(namespacePath(name), stored?.value);
        yield name;
      }
    }
  }

  async namespace(name: NamespaceName): Promise<NamespaceRecord> {
    const namespace = await this.read(namespaceRecord, namespacePath(name));
    if (namespace) return namespace;
    throw new BrokerError('TOPIC_NOT_FOUND', `the namespace ${name.tenant}/${name.namespace} does not exist`);
  }

  /** Zero for a plain topic, and for one partition of a partitioned one. */
  async partitionCount(name: TopicName, { create }: { create: boolean }): Promise<number> {
    if (name.partition !== undefined) {
      await this.partition(name, { create });
      return 0;
    }
    const topic = await this.findTopic(name);
    if (topic) return topic.partitions;
    const settings = await this.namespaceSettings(name);
    checkMayCreate(name, settings, create);
    // A plain topic is made when it is used, so that asking about one does not bring it into being.
    return settings['num.partitions'] > 1 ? (await this.createOnUse(name, settings)).partitions : 0;
  }

  /** @param create allows a topic to be made on first use, if its namespace does too */
  async partition(name: TopicName, { create }: { create: boolean }): Promise<PartitionInfo> {
    const settings = await this.namespaceSettings(name);
    let topic = await this.findTopic(name);
    if (!topic) {
      checkMayCreate(name, settings, create && name.partition === undefined);
      topic = await this.createOnUse(name, settings);
    }
    if (name.partition === undefined && topic.partitions > 0) {
      const problem = `${formatTopicName(name)} has ${topic.partitions} partitions`;
      throw new BrokerError('NOT_ALLOWED', `${problem}; name one of them, as in ${name.topic}-partition-0`);
    }
    if (name.partition !== undefined && name.partition >= topic.partitions) throw notFound(name);
    return { name, topicId: topic.id, settings: inherit(settings, topic.settings) };
  }

  /** @param partitions zero for a plain topic */
  async createTopic(name: TopicName, partitions: number): Promise<void> {
    if (name.partition !== undefined) {
      throw new BrokerError(
        'INVALID_NAME',
        'a topic name cannot end in -partition-N, which names a partition',
      );
    }
    if (!Number.isInteger(partitions) || partitions < 0 || partitions > MAX_PARTITIONS) {
      throw new BrokerError(
        'NOT_ALLOWED',
        `a topic has at most ${MAX_PARTITIONS} partitions, not ${partitions}`,
      );
    }
    await this.namespace(name);
    const path = topicPath(name);
    const creation = change.create(topicRecord, path, await this.promptly(() => this.newTopic(partitions)));
    if (await this.promptly(() => this.records.tryCommit(path, [creation]))) return;
    throw new BrokerError('TOPIC_EXISTS', `${formatTopicName(name)} exists already`);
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
    const partitions = settings['num.partitions'] > 1 ? settings['num.partitions'] : 0;
    const topic = await this.promptly(() =>
      this.records.getOrCreate(topicRecord, topicPath(name), () => this.newTopic(partitions)),
    );
    this.lastRead.set(topicPath(name), topic.value);
    return topic.value;
  }

  private async newTopic(partitions: number): Promise<TopicRecord> {
    return { id: await this.ledgers.ids.next(), partitions, settings: {} };
  }

  private async namespaceSettings(name: NamespaceName): Promise<TopicSettings> {
    const namespace = await this.namespace(name);
    const tenant = await this.read(tenantRecord, tenantPath(name.tenant));
    return inherit(this.clusterSettings.current, tenant?.settings ?? {}, namespace.settings);
  }
}

function checkMayCreate(name: TopicName, settings: TopicSettings, requested: boolean): void {
  if (!requested || !settings['auto.create.topics.enable']) throw notFound(name);
}

function notFound(name: TopicName): BrokerError {
  return new BrokerError('TOPIC_NOT_FOUND', `${formatTopicName(name)} does not exist`);
}
