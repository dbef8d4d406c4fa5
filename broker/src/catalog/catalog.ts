import type { LedgerClient } from '@varve/bookie';
import { change, decodeName, type Records } from '@varve/metadata';
import { BrokerError } from '../broker-error.ts';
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
import { DEFAULT_NAMESPACE, formatTopicName, type NamespaceName, type TopicName } from './names.ts';
import { inherit, MAX_PARTITIONS, type TopicSettings } from './topic-settings.ts';

const DEFAULT_BUNDLES = 64;

/** One partition of a topic that exists. */
export interface PartitionInfo {
  readonly name: TopicName;
  readonly topicId: number;
  readonly settings: TopicSettings;
}

/** The tenants, namespaces and topics that exist, and the settings that they inherit. */
export class Catalog {
  constructor(
    private readonly records: Records,
    private readonly ledgers: LedgerClient,
    readonly clusterSettings: TopicSettings,
  ) {}

  async createDefaults(): Promise<void> {
    await this.records.getOrCreate(tenantRecord, tenantPath(DEFAULT_NAMESPACE.tenant), () => ({
      settings: {},
    }));
    const initial = (): NamespaceRecord => ({ bundles: DEFAULT_BUNDLES, settings: {} });
    await this.records.getOrCreate(namespaceRecord, namespacePath(DEFAULT_NAMESPACE), initial);
  }

  async *namespaces(): AsyncGenerator<NamespaceName> {
    for (const tenant of (await this.records.children(TENANTS_PATH)).map(decodeName)) {
      for (const segment of await this.records.children(tenantPath(tenant))) {
        yield { tenant, namespace: decodeName(segment) };
      }
    }
  }

  async namespace(name: NamespaceName): Promise<NamespaceRecord> {
    const stored = await this.records.find(namespaceRecord, namespacePath(name));
    if (stored) return stored.value;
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
    const creation = change.create(topicRecord, path, await this.newTopic(partitions));
    if (await this.records.tryCommit(path, [creation])) return;
    throw new BrokerError('TOPIC_EXISTS', `${formatTopicName(name)} exists already`);
  }

  private async findTopic(name: TopicName): Promise<TopicRecord | undefined> {
    return (await this.records.find(topicRecord, topicPath(name)))?.value;
  }

  private async createOnUse(name: TopicName, settings: TopicSettings): Promise<TopicRecord> {
    const partitions = settings['num.partitions'] > 1 ? settings['num.partitions'] : 0;
    const topic = await this.records.getOrCreate(topicRecord, topicPath(name), () =>
      this.newTopic(partitions),
    );
    return topic.value;
  }

  private async newTopic(partitions: number): Promise<TopicRecord> {
    return { id: await this.ledgers.ids.next(), partitions, settings: {} };
  }

  private async namespaceSettings(name: NamespaceName): Promise<TopicSettings> {
    const namespace = await this.namespace(name);
    const tenant = await this.records.find(tenantRecord, tenantPath(name.tenant));
    return inherit(this.clusterSettings, tenant?.value.settings ?? {}, namespace.settings);
  }
}

function checkMayCreate(name: TopicName, settings: TopicSettings, requested: boolean): void {
  if (!requested || !settings['auto.create.topics.enable']) throw notFound(name);
}

function notFound(name: TopicName): BrokerError {
  return new BrokerError('TOPIC_NOT_FOUND', `${formatTopicName(name)} does not exist`);
}
