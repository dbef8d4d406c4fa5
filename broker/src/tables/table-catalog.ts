import { type CatalogEntry, catalogEntryOf } from '@varve/log';
import { decodeName } from '@varve/metadata';
import type { BrokerContext } from '../broker-context.ts';
import { BrokerError } from '../broker-error.ts';
import { namespacesPath, type TopicRecord } from '../catalog/catalog-records.ts';
import { formatTopicName, type NamespaceName, type TopicName } from '../catalog/names.ts';
import { type Levels, settingsFrom } from '../catalog/partition-info.ts';
import { hasTable } from '../catalog/topic-settings.ts';
import { latestChildren, unlessCutOff } from '../metadata-outage.ts';

/** The topics that are tables. Any broker can answer for all of them, a read-only one too. */
export class TableCatalog {
  constructor(private readonly context: BrokerContext) {}

  /** None for a tenant that does not exist. */
  async namespaces(tenant: string): Promise<NamespaceName[]> {
    const names = await latestChildren(this.context.records, namespacesPath(tenant));
    return names.map((name) => ({ tenant, namespace: decodeName(name) }));
  }

  async tables(namespace: NamespaceName): Promise<TopicName[]> {
    const { catalog } = this.context;
    const above = await catalog.levelsAbove(namespace);
    const topics = await catalog.topics(namespace, (topic) => isTable(above, topic));
    return topics.map(({ name }) => name).filter(({ nonPersistent }) => !nonPersistent);
  }

  async load(name: TopicName): Promise<CatalogEntry> {
    const { catalog, records } = this.context;
    const topic = await catalog.topic(name);
    if (name.partition === undefined && isTable(await catalog.levelsAbove(name), topic))
      return unlessCutOff(records.store, () => catalogEntryOf(this.context, topic.id));
    const remedy = 'a whole topic is one if it has table.enable, and a storage.class of tiered or diskless';
    throw new BrokerError('TOPIC_NOT_FOUND', `${formatTopicName(name)} is not a table: ${remedy}`);
  }
}

function isTable(above: Omit<Levels, 'topic'>, { settings }: TopicRecord): boolean {
  return hasTable(settingsFrom({ ...above, topic: settings }));
}
