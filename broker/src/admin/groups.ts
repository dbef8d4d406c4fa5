import { invariant } from '@varve/runtime';
import { BrokerError } from '../broker-error.ts';
import {
  formatNamespaceName,
  formatTopicName,
  type NamespaceName,
  quote,
  type TopicName,
} from '../catalog/names.ts';
import { checkGroupId } from '../groups/group-error.ts';
import type { GroupOutline } from '../groups/group-outline.ts';
import { isCurrent, topicIn } from '../groups/known-records.ts';
import type { MeasuredGroup } from '../groups/lag.ts';
import { type BundleName, usedBundles } from '../ownership/bundle-records.ts';
import type { Position } from '../subscriptions/position.ts';
import type { AdminContext } from './admin-context.ts';
import { onEach, partitionsFor, partitionsNamed } from './partitions.ts';

/** Kafka's consumer groups, wherever their coordinators are. Every change is durable when it resolves. */
export class Groups {
  constructor(private readonly context: AdminContext) {}

  /** By name. */
  async list(namespace: NamespaceName): Promise<MeasuredGroup[]> {
    await this.context.catalog.namespace(namespace);
    return this.context.groups.meter.measure(namespace, await this.outlines(namespace, undefined));
  }

  /** Those that read the topic and that the role may use, each with its lag on that topic alone. */
  async listOn(name: TopicName, role: string): Promise<MeasuredGroup[]> {
    const { rights, meter } = this.context.groups;
    await partitionsNamed(this.context, name);
    if (name.nonPersistent) return [];
    const namespace = { tenant: name.tenant, namespace: name.namespace };
    const visible: GroupOutline[] = [];
    for (const outline of await this.outlines(namespace, name.topic)) {
      const isAllowed =
        (await rights.mayConsume(role, namespace)) || (await rights.covers(role, namespace, outline.reach));
      if (isAllowed) visible.push(outline);
    }
    const measured = await meter.measure(namespace, visible, name);
    return measured.filter(
      ({ partitions, reach }) => partitions.length > 0 || reach.subscribed.includes(name.topic),
    );
  }

  async get(namespace: NamespaceName, groupId: string): Promise<MeasuredGroup> {
    const [measured] = await this.context.groups.meter.measure(namespace, [
      await this.outline(namespace, groupId),
    ]);
    invariant(measured, 'each outline is measured');
    return measured;
  }

  /** It must have no members. */
  async delete(namespace: NamespaceName, groupId: string): Promise<void> {
    await this.context.owners.groupOrder(await this.bundleOf(namespace, groupId), 'delete', { groupId });
  }

  /**
   * Sets its offsets, all together. It must have no members.
   * @param topic with one, the group need not exist; with none, every topic that it has offsets for
   */
  async reset(
    namespace: NamespaceName,
    groupId: string,
    topic: TopicName | undefined,
    to: Position,
  ): Promise<void> {
    const { catalog, owners } = this.context;
    const bundle = await this.bundleOf(namespace, groupId);
    if (topic) checkReadable(namespace, topic);
    const topics = topic ? [topic] : await this.committedTopics(namespace, groupId);
    const partitions = await onEach(topics, (each) => partitionsFor(this.context, each, to));
    const offsets = await onEach(partitions.flat(), async (name) => {
      const { topicId } = await catalog.partition(name, { create: false });
      const { offset } = await owners.order(name, 'read', { position: to, maxEntries: 1 });
      return { topic: name.topic, topicId, partition: name.partition ?? 0, offset };
    });
    await owners.groupOrder(bundle, 'reset', { groupId, offsets });
  }

  private async committedTopics(namespace: NamespaceName, groupId: string): Promise<TopicName[]> {
    const { offsets } = await this.outline(namespace, groupId);
    const names = offsets.map(({ topic }) => topic);
    const records = await this.context.groups.known.topics(namespace, names, () => false);
    const current = offsets.filter(({ topic, topicId }) => isCurrent(topicId, records.get(topic)));
    if (current.length > 0) return current.map(({ topic }) => topicIn(namespace, topic));
    throw new BrokerError('NOT_ALLOWED', `the group ${quote(groupId)} has no offsets; name a topic`);
  }

  private async outline(namespace: NamespaceName, groupId: string): Promise<GroupOutline> {
    return this.context.owners.groupOrder(await this.bundleOf(namespace, groupId), 'get', { groupId });
  }

  private async outlines(namespace: NamespaceName, topic: string | undefined): Promise<GroupOutline[]> {
    const { records, owners } = this.context;
    const bundles = await usedBundles(records, namespace);
    const outlines = await onEach(bundles, (bundle) => owners.groupOrder(bundle, 'list', { topic }));
    return outlines.flat().sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  private bundleOf(namespace: NamespaceName, groupId: string): Promise<BundleName> {
    checkGroupId(groupId);
    return this.context.groups.bundleOf(namespace, groupId);
  }
}

export function checkReadable(namespace: NamespaceName, topic: TopicName): void {
  const own = formatNamespaceName(namespace);
  if (!topic.nonPersistent && formatNamespaceName(topic) === own) return;
  const problem = `a group of ${own} reads only its persistent topics`;
  throw new BrokerError('NOT_ALLOWED', `topic is invalid: ${problem}, and not ${formatTopicName(topic)}`);
}
