import type { Records, RecordType } from '@varve/metadata';
import { hasCode } from '@varve/runtime';
import { LRUCache } from 'lru-cache';
import { onEach, unlessGone } from '../admin/partitions.ts';
import type { BrokerContext } from '../broker-context.ts';
import type { Catalog } from '../catalog/catalog.ts';
import {
  type NamespaceRecord,
  namespaceRecord,
  namespaceRecordPath,
  type TopicRecord,
  topicPath,
  topicRecord,
} from '../catalog/catalog-records.ts';
import { FollowedRecords, type Following } from '../catalog/followed-records.ts';
import type { NamespaceName, TopicName } from '../catalog/names.ts';
import { unlessCutOff } from '../metadata-outage.ts';

const MAX_FOLLOWED_RECORDS = 20_000;

/** A topic of the namespace, by the name that a group has for it. */
export function topicIn({ tenant, namespace }: NamespaceName, topic: string): TopicName {
  return { tenant, namespace, topic, partition: undefined };
}

/** Whether an offset is for the topic that now has the name. Ids rise, so a record with a lower one is out of date. */
export function isCurrent(topicId: number, record: TopicRecord | undefined): record is TopicRecord {
  return record !== undefined && record.id <= topicId;
}

/** Follows the records that groups use, so that a heartbeat or a commit needs no read of the metadata store. */
export class KnownRecords {
  private readonly records: Records;
  private readonly catalog: Catalog;
  private readonly followed: FollowedRecords;
  private readonly byPath = new LRUCache<string, Following<unknown>>({
    maxSize: MAX_FOLLOWED_RECORDS,
    sizeCalculation: () => 1,
    dispose: (record) => record.cancel(),
  });

  constructor({ records, catalog, runtime }: Pick<BrokerContext, 'records' | 'catalog' | 'runtime'>) {
    this.records = records;
    this.catalog = catalog;
    this.followed = new FollowedRecords(records, runtime.logger);
  }

  async namespace(name: NamespaceName): Promise<NamespaceRecord> {
    const path = namespaceRecordPath(name);
    const known = this.byPath.get(path)?.current as NamespaceRecord | undefined;
    if (known && !known.deleting) return known;
    const found = await this.catalog.namespace(name);
    this.follow(namespaceRecord, path);
    return found;
  }

  /**
   * Those that exist, by name.
   * @param isEnough whether a record will do although it may be a moment behind
   */
  async topics(
    namespace: NamespaceName,
    names: Iterable<string>,
    isEnough: (record: TopicRecord, name: string) => boolean,
  ): Promise<Map<string, TopicRecord>> {
    const found = new Map<string, TopicRecord>();
    const unsure: TopicName[] = [];
    for (const topic of new Set(names)) {
      const name = topicIn(namespace, topic);
      const known = this.byPath.get(topicPath(name))?.current as TopicRecord | undefined;
      if (known && isEnough(known, topic)) found.set(topic, known);
      else unsure.push(name);
    }
    if (unsure.length > 0) await this.catchUp();
    await onEach(unsure, async (name) => {
      const record = await unlessGone(this.catalog.topic(name));
      if (!record) return;
      found.set(name.topic, record);
      this.follow(topicRecord, topicPath(name));
    });
    return found;
  }

  /** During an outage the catalog answers with what it last read. */
  private async catchUp(): Promise<void> {
    try {
      await unlessCutOff(this.records.store, () => this.records.sync());
    } catch (error) {
      if (!hasCode(error, 'NOT_HERE')) throw error;
    }
  }

  private follow<T>(type: RecordType<T>, path: string): void {
    if (this.byPath.has(path)) return;
    const following = this.followed.follow(type, path, () => {});
    this.byPath.set(path, following);
    following.refresh().catch(() => this.byPath.delete(path));
  }
}
