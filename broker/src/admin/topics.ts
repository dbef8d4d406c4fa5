import type { LogEntry } from '@varve/log';
import { change } from '@varve/metadata';
import { BrokerError } from '../broker-error.ts';
import { checkPartitionCount } from '../catalog/catalog.ts';
import { type DeadLetterPolicy, type TopicRecord, topicRecord } from '../catalog/catalog-records.ts';
import { formatTopicName, type NamespaceName, quote, type TopicName } from '../catalog/names.ts';
import type { ListedTopic, PageQuery, TopicPage } from '../catalog/topic-lister.ts';
import type { SettingOverrides } from '../catalog/topic-settings.ts';
import { unpackEntry } from '../orders/packed-entry.ts';
import type { PartitionStats } from '../orders/partition-stats.ts';
import type { BundleName } from '../ownership/bundle-records.ts';
import { planChores } from '../ownership/chore-records.ts';
import type { Position } from '../subscriptions/position.ts';
import { type AdminContext, commitPlan, readLatest } from './admin-context.ts';
import { type Explanation, explain } from './explain/explain.ts';
import { Growth } from './growth.ts';
import { dismissKeepers } from './letter-topics.ts';
import { onEach, onEachPartition, onlyPartition, partitionsFor, partitionsNamed } from './partitions.ts';
import { topicPlace } from './places.ts';
import { checkSettings } from './settings.ts';
import { beginFollowing, checkSourcePartitions } from './source-settings.ts';

export const KEY_ORDER_WARNING =
  'Producers will now send most keys to other partitions than before, so a message can be consumed ahead of an ' +
  'earlier one with the same key until the existing backlog is drained.';

/** Subscriptions that keep coming and going must not hold a topic back from growing. */
const MAX_GROWTH_ROUNDS = 3;

export interface TopicInfo {
  /** Message ids start from it. */
  readonly id: number;
  /** Zero for a plain topic. */
  readonly partitions: number;
  readonly settings: SettingOverrides;
  readonly deadLetters: readonly DeadLetterPolicy[];
}

/** A name with no partition means all of them, wherever that makes sense. Results are in partition order. */
export class Topics {
  constructor(private readonly context: AdminContext) {}

  async list(namespace: NamespaceName): Promise<ListedTopic[]> {
    return (await this.context.catalog.topics(namespace)).map(({ name, partitions }) => ({
      name,
      partitions,
    }));
  }

  page(namespace: NamespaceName, query: PageQuery): Promise<TopicPage> {
    return this.context.catalog.topicPage(namespace, query);
  }

  /** A partition's name stands for its topic. */
  async get(name: TopicName): Promise<TopicInfo> {
    await partitionsNamed(this.context, name);
    const stored = await readLatest(this.context, topicPlace({ ...name, partition: undefined }));
    const { id, partitions, settings, deadLetters = [] } = stored.value;
    return { id, partitions, settings, deadLetters };
  }

  /** @param partitions zero for a plain topic */
  async create(name: TopicName, partitions: number, settings: SettingOverrides = {}): Promise<void> {
    checkSettings(this.context, await this.context.catalog.levelsAbove(name), 'topic', settings);
    checkSourcePartitions(name, settings, partitions);
    await this.context.catalog.createTopic(name, partitions, settings);
    if (settings['table.source']) await beginFollowing(this.context, name);
  }

  /**
   * The new partitions get the topic's durable subscriptions before any client can see them, so that consumers
   * miss nothing while they have yet to notice, and are terminated if it is. Whoever asked is to be shown `KEY_ORDER_WARNING`.
   */
  async grow(name: TopicName, partitions: number): Promise<void> {
    checkPartitionCount(partitions);
    const before = await this.edit(name, (topic) => {
      checkMayGrow(name, topic, partitions);
      checkSourcePartitions(name, topic.settings, partitions);
      return { ...topic, reserved: Math.max(partitions, topic.reserved ?? 0) };
    });
    const growth = new Growth(this.context, name, before.partitions, partitions);
    for (let round = 0; round < MAX_GROWTH_ROUNDS; round++) {
      if (!(await growth.catchUp())) break;
    }
    await this.edit(name, (topic) => {
      if (topic.id === before.id) return { ...topic, partitions: Math.max(partitions, topic.partitions) };
      throw new BrokerError('TOPIC_NOT_FOUND', `${formatTopicName(name)} was deleted while it was growing`);
    });
    await growth.catchUp();
  }

  /** @param force does so even while clients are connected. They create the topic anew, if they may. */
  async delete(name: TopicName, force: boolean): Promise<void> {
    const { catalog, owners, schemas } = this.context;
    const place = topicPlace(name);
    const { bundles: bundleCount } = await catalog.namespace(name);
    if (!force) checkUnused(await this.stats(name));
    let bundles: BundleName[] = [];
    const deleted = await commitPlan(this.context, place, async ({ value, version }) => {
      // Any later, and it could take the schema of a topic that reconnecting clients have just made again.
      await schemas.erase(name);
      const chores = planChores('erase', name, value, bundleCount, `erase-${value.id}`);
      bundles = chores.bundles;
      return [change.delete(place.path, version), ...chores.changes];
    });
    await onEach(bundles, (bundle) => owners.tidy(bundle, false));
    await dismissKeepers(this.context, deleted);
  }

  stats(name: TopicName): Promise<PartitionStats[]> {
    return onEachPartition(this.context, name, (partition) =>
      this.context.owners.order(partition, 'stats', {}),
    );
  }

  /** Unlike `stats`, it reads nothing that is stored. */
  offsets(name: TopicName): Promise<Pick<PartitionStats, 'partition' | 'startOffset' | 'endOffset'>[]> {
    return onEachPartition(this.context, name, async (each) => ({
      partition: each.partition,
      ...(await this.context.owners.order(each, 'offsets', {})),
    }));
  }

  /** Why its subscriptions are not moving, and what is holding its disk. */
  async explain(name: TopicName): Promise<Explanation> {
    const { owners } = this.context;
    return explain(
      name,
      await onEachPartition(this.context, name, (each) => owners.order(each, 'diagnose', {})),
    );
  }

  /** Entries of one partition from the one that holds the position, and the offset that the position stands for. */
  async read(
    name: TopicName,
    position: Position,
    maxEntries: number,
  ): Promise<{ offset: number; entries: LogEntry[] }> {
    const partition = await onlyPartition(this.context, name);
    const { offset, entries } = await this.context.owners.order(partition, 'read', { position, maxEntries });
    return { offset, entries: entries.map(unpackEntry) };
  }

  /** How much one partition stores from the position on. */
  async bytesFrom(name: TopicName, position: Position): Promise<number> {
    return this.context.owners.order(await onlyPartition(this.context, name), 'bytesFrom', { position });
  }

  /** Deletes all that comes before the position, acknowledged or not. Resolves to the new start offsets. */
  async truncate(name: TopicName, position: Position): Promise<number[]> {
    const partitions = await partitionsFor(this.context, name, position);
    return onEach(partitions, (partition) => this.context.owners.order(partition, 'truncate', { position }));
  }

  /** Resolves to the final end offsets. */
  terminate(name: TopicName): Promise<number[]> {
    return onEachPartition(this.context, name, (partition) =>
      this.context.owners.order(partition, 'terminate', {}),
    );
  }

  /** Resolves to the record as it was before. */
  edit(name: TopicName, edited: (topic: TopicRecord) => TopicRecord): Promise<TopicRecord> {
    const place = topicPlace(name);
    return commitPlan(this.context, place, ({ value, version }) => [
      change.put(topicRecord, place.path, edited(value), version),
    ]);
  }
}

function checkMayGrow(name: TopicName, { partitions }: TopicRecord, wanted: number): void {
  const title = formatTopicName(name);
  if (partitions === 0) {
    throw new BrokerError(
      'NOT_ALLOWED',
      `${title} is not partitioned, and its clients could not follow if it became so`,
    );
  }
  if (wanted < partitions) {
    throw new BrokerError(
      'NOT_ALLOWED',
      `partitions is invalid: ${title} has ${partitions}, and can only gain more`,
    );
  }
}

function checkUnused(partitions: readonly PartitionStats[]): void {
  for (const { topic, producers, subscriptions } of partitions) {
    const [client] = [...producers, ...subscriptions.flatMap(({ consumers }) => consumers)];
    if (!client) continue;
    const problem = `${topic} has clients connected, such as ${quote(client.name)} at ${client.address}`;
    throw new BrokerError('IN_USE', `${problem}; close them first, or use force`);
  }
}
