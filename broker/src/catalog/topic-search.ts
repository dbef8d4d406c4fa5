import { decodeName, type Records } from '@varve/metadata';
import { type Clock, firstIndexWhere, type Timer } from '@varve/runtime';
import { LRUCache } from 'lru-cache';
import { BrokerError } from '../broker-error.ts';
import { topicsPath } from './catalog-records.ts';
import { formatNamespaceName, type NamespaceName, type TopicName } from './names.ts';
import { MAX_TOPICS_LISTED_WHOLE } from './topic-lister.ts';

/** A list this long costs too much to read again for each key that is typed. A shorter one is always read afresh. */
export const LONG_LIST_NAMES = 5000;
export const LONG_LIST_KEPT_MS = 15_000;
const FOLDERS_AT_ONCE = 32;
/** No name has a control character, so with this a non-persistent topic sorts just after its namesake. */
const NON_PERSISTENT_MARK = '\0';

export interface SearchQuery {
  /** Part of a name, in any case. */
  readonly text: string;
  /** At most one of these. That topic need not exist. */
  readonly after?: TopicName | undefined;
  readonly before?: TopicName | undefined;
  readonly limit: number;
}

export interface SearchResult {
  readonly names: TopicName[];
  readonly matchCount: number;
  /** Of the matches that come before this page. */
  readonly precedingCount: number;
}

/** Gives pages of a namespace's topics in the order of their names, which is not the order that they are stored in. */
export class TopicSearch {
  private readonly longLists = new LRUCache<string, { readonly keys: string[]; readonly expiry: Timer }>({
    maxSize: MAX_TOPICS_LISTED_WHOLE,
    sizeCalculation: ({ keys }) => keys.length,
    dispose: ({ expiry }) => expiry.cancel(),
  });

  constructor(
    private readonly records: Records,
    private readonly clock: Clock,
  ) {}

  async page(namespace: NamespaceName, { text, after, before, limit }: SearchQuery): Promise<SearchResult> {
    const wanted = text.toLowerCase();
    const matches = (await this.sortedKeys(namespace)).filter((key) => key.toLowerCase().includes(wanted));
    const next = after ? firstIndexWhere(matches, (key) => key > keyOf(after)) : 0;
    const end = before ? firstIndexWhere(matches, (key) => key >= keyOf(before)) : next + limit;
    const start = Math.max(0, end - limit);
    const names = matches.slice(start, end).map((key) => nameOf(namespace, key));
    return { names, matchCount: matches.length, precedingCount: start };
  }

  stop(): void {
    this.longLists.clear();
  }

  private async sortedKeys(namespace: NamespaceName): Promise<string[]> {
    const title = formatNamespaceName(namespace);
    const kept = this.longLists.get(title);
    if (kept) return kept.keys;
    const listings: string[][] = [];
    let count = 0;
    for await (const listing of this.listingsOf(namespace)) {
      listings.push(listing);
      count += listing.length;
      if (count <= MAX_TOPICS_LISTED_WHOLE) continue;
      const problem = `${title} has over ${MAX_TOPICS_LISTED_WHOLE} topics, which is too many to search`;
      throw new BrokerError('NOT_ALLOWED', problem);
    }
    const keys = listings.flat().sort();
    if (keys.length >= LONG_LIST_NAMES) {
      const expiry = this.clock.after(LONG_LIST_KEPT_MS, () => this.longLists.delete(title));
      this.longLists.set(title, { keys, expiry });
    }
    return keys;
  }

  private async *listingsOf(namespace: NamespaceName): AsyncGenerator<string[]> {
    const { records } = this;
    await records.sync();
    for (const nonPersistent of [false, true]) {
      const root = topicsPath(namespace, nonPersistent);
      const folders = await records.children(root);
      while (folders.length > 0) {
        const taken = folders.splice(0, FOLDERS_AT_ONCE);
        const listings = await Promise.all(taken.map((folder) => records.children(`${root}/${folder}`)));
        yield listings.flat().map((segment) => keyOf({ topic: decodeName(segment), nonPersistent }));
      }
    }
  }
}

function keyOf({ topic, nonPersistent }: Pick<TopicName, 'topic' | 'nonPersistent'>): string {
  return nonPersistent ? topic + NON_PERSISTENT_MARK : topic;
}

function nameOf({ tenant, namespace }: NamespaceName, key: string): TopicName {
  const name = { tenant, namespace, topic: key, partition: undefined };
  return key.endsWith(NON_PERSISTENT_MARK) ? { ...name, topic: key.slice(0, -1), nonPersistent: true } : name;
}
