import {
  type AuditOptions,
  auditCopies,
  type CopyAudit,
  findOrphanedLedgers,
  findOrphanedObjects,
  type ObjectOrphanPage,
  type OrphanPage,
} from '@varve/log';
import { BrokerError } from '../broker-error.ts';
import { formatTopicName, type TopicName } from '../catalog/names.ts';
import { despiteOwners } from '../metadata-outage.ts';
import type { PartitionLayout } from '../orders/partition-layout.ts';
import type { StorageStats } from '../orders/storage-stats.ts';
import { LATEST, type Position } from '../subscriptions/position.ts';
import { partitionKey } from '../topics/partition-key.ts';
import type { AdminContext } from './admin-context.ts';
import { onEach, onlyPartition, partitionsFor } from './partitions.ts';

/** Where topics' records are kept. An audit reads the index itself, so it needs no owner and loads no partition. */
export class Storage {
  constructor(private readonly context: AdminContext) {}

  /** Has the closed segments before the position copied to the object store. It does not wait for that. */
  async offload(name: TopicName, position: Position): Promise<void> {
    const partitions = await partitionsFor(this.context, name, position);
    await onEach(partitions, (partition) => this.context.owners.order(partition, 'offload', { position }));
  }

  /** Has all that is stored by now compacted. It does not wait for that. */
  async compact(name: TopicName): Promise<void> {
    const partitions = await partitionsFor(this.context, name, LATEST);
    await onEach(partitions, (partition) => this.context.owners.order(partition, 'compact', {}));
  }

  async statsOf(name: TopicName): Promise<StorageStats> {
    return this.context.owners.order(await onlyPartition(this.context, name), 'storage', {});
  }

  async layoutOf(name: TopicName): Promise<PartitionLayout> {
    return this.context.owners.order(await onlyPartition(this.context, name), 'layout', {});
  }

  async audit(name: TopicName, options: AuditOptions): Promise<CopyAudit> {
    const { context } = this;
    const partition = await onlyPartition(context, name);
    if (name.nonPersistent)
      throw new BrokerError('NOT_ALLOWED', `${formatTopicName(name)} is non-persistent, and stores nothing`);
    const { topicId } = await context.catalog.partition(partition, { create: false, reserved: true });
    return despiteOwners(context.records.store, () =>
      auditCopies(context, partitionKey(topicId, partition), options),
    );
  }

  orphanedLedgers(fromId: number): Promise<OrphanPage<number>> {
    return despiteOwners(this.context.records.store, () => findOrphanedLedgers(this.context, fromId));
  }

  orphanedObjects(after: string | undefined): Promise<ObjectOrphanPage> {
    return despiteOwners(this.context.records.store, () => findOrphanedObjects(this.context, after));
  }
}
