import pLimit from 'p-limit';
import { BrokerError } from '../broker-error.ts';
import { namespacesPath, TENANTS_PATH } from '../catalog/catalog-records.ts';
import type { NamespaceName, TopicName } from '../catalog/names.ts';
import { settingsFrom } from '../catalog/partition-info.ts';
import { type SearchQuery, TopicSearch } from '../catalog/topic-search.ts';
import type { TopicSettings } from '../catalog/topic-settings.ts';
import { unlessCutOff } from '../metadata-outage.ts';
import type { AdminContext } from './admin-context.ts';
import { onEach, unlessGone } from './partitions.ts';
import { namesIn } from './places.ts';

export const MAX_NAMESPACES_EXAMINED = 2000;
const SEARCHES_AT_ONCE = 2;
const MAX_WAITING_SEARCHES = 32;

export interface FoundTopics {
  readonly topics: { name: TopicName; partitions: number; settings: TopicSettings }[];
  readonly matchCount: number;
  readonly precedingCount: number;
}

/** Looks through the catalog for somebody who does not know a name. Each search reads much, so they take turns. */
export class Finder {
  private readonly turns = pLimit(SEARCHES_AT_ONCE);
  private readonly search: TopicSearch;

  constructor(private readonly context: AdminContext) {
    this.search = new TopicSearch(context.records, context.runtime.clock);
  }

  /** It loads no partition. */
  topics(namespace: NamespaceName, query: SearchQuery): Promise<FoundTopics> {
    const { catalog } = this.context;
    return this.inTurn(async () => {
      await catalog.namespace(namespace);
      const above = await catalog.levelsAbove(namespace);
      const { names, ...counts } = await this.search.page(namespace, query);
      const topics = await onEach(names, async (name) => {
        const topic = await unlessGone(catalog.topic(name));
        if (!topic) return [];
        return [
          { name, partitions: topic.partitions, settings: settingsFrom({ ...above, topic: topic.settings }) },
        ];
      });
      return { topics: topics.flat(), ...counts };
    });
  }

  /** Those that the role administers or has a grant on, of the first `MAX_NAMESPACES_EXAMINED`. */
  namespacesFor(role: string): Promise<NamespaceName[]> {
    return this.inTurn(async () => {
      const examined: NamespaceName[] = [];
      for (const tenant of (await namesIn(this.context, TENANTS_PATH)).slice(0, MAX_NAMESPACES_EXAMINED)) {
        const names = await namesIn(this.context, namespacesPath(tenant));
        const room = MAX_NAMESPACES_EXAMINED - examined.length;
        examined.push(...names.slice(0, room).map((namespace) => ({ tenant, namespace })));
        if (names.length >= room) break;
      }
      const verdicts = await onEach(examined, (place) =>
        this.context.access.allows(role, { right: 'use', place }),
      );
      return examined.filter((_, index) => verdicts[index]);
    });
  }

  stop(): void {
    this.search.stop();
  }

  private async inTurn<T>(work: () => Promise<T>): Promise<T> {
    if (this.turns.pendingCount >= MAX_WAITING_SEARCHES) {
      throw new BrokerError(
        'NOT_HERE',
        `${MAX_WAITING_SEARCHES} searches are waiting at this broker; try again`,
      );
    }
    return this.turns(() => unlessCutOff(this.context.records.store, work));
  }
}
