import type { Records, Watch } from '@varve/metadata';
import type { Logger } from '@varve/runtime';
import {
  namespaceRecord,
  namespaceRecordPath,
  tenantRecord,
  tenantRecordPath,
  topicPath,
  topicRecord,
} from './catalog-records.ts';
import type { ClusterSettings } from './cluster-settings.ts';
import { FollowedRecords, type Following } from './followed-records.ts';
import type { NamespaceName } from './names.ts';
import { describePartition, type Levels, type PartitionInfo } from './partition-info.ts';

export interface Inheritance {
  readonly levels: Omit<Levels, 'topic'>;
  /** It differs after any change above the topics that may bring their upkeep forward. */
  readonly upkeepStamp: string;
}

/** Tells loaded partitions and open bundles when what they inherit has changed. */
export class CatalogWatcher {
  private readonly followed: FollowedRecords;

  constructor(
    records: Records,
    private readonly cluster: ClusterSettings,
    logger: Logger,
  ) {
    this.followed = new FollowedRecords(records, logger);
  }

  /** What a namespace's topics inherit, or nothing once it is gone. */
  followNamespace(name: NamespaceName, changed: () => void): Following<Inheritance> {
    const { cluster } = this;
    const tenant = this.followed.follow(tenantRecord, tenantRecordPath(name.tenant), changed);
    const namespace = this.followed.follow(namespaceRecord, namespaceRecordPath(name), changed);
    return new Combination([tenant, namespace], cluster.onChanged(changed), () => {
      if (!tenant.current || !namespace.current) return undefined;
      const edits = [cluster.version, tenant.current.upkeepEdits ?? 0, namespace.current.upkeepEdits ?? 0];
      return {
        levels: {
          cluster: cluster.overrides,
          tenant: tenant.current.settings,
          namespace: namespace.current.settings,
        },
        upkeepStamp: edits.join('/'),
      };
    });
  }

  /** The partition as it now is, or nothing once its topic is gone, even if another has taken the name. */
  followPartition({ name, topicId }: PartitionInfo, changed: () => void): Following<PartitionInfo> {
    const above = this.followNamespace(name, changed);
    const topic = this.followed.follow(topicRecord, topicPath(name), changed);
    return new Combination([above, topic], undefined, () => {
      const inherited = above.current;
      if (!inherited || topic.current?.id !== topicId) return undefined;
      return describePartition(name, inherited.levels, topic.current);
    });
  }
}

/** What is derived from several records. */
class Combination<T> implements Following<T> {
  constructor(
    private readonly parts: readonly Following<unknown>[],
    private readonly extra: Watch | undefined,
    private readonly derive: () => T | undefined,
  ) {}

  get current(): T | undefined {
    return this.derive();
  }

  async refresh(): Promise<void> {
    await Promise.all(this.parts.map((part) => part.refresh()));
  }

  cancel(): void {
    for (const part of this.parts) part.cancel();
    this.extra?.cancel();
  }
}
