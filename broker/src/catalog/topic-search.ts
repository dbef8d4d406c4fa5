import { decodeName, type Records } from '@varve/metadata';
import type { Clock } from '@varve/runtime';
import { topicsPath } from './catalog-records.ts';
import type { NamespaceName, TopicName } from './names.ts';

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

/** One page of a namespace's topics, in the order of their names. It reads every name, and keeps only the page. */
export async function searchTopics(
  { records, clock }: { readonly records: Records; readonly clock: Clock },
  namespace: NamespaceName,
  { text, after, before, limit }: SearchQuery,
): Promise<SearchResult> {
  const wanted = text.toLowerCase();
  const [afterKey, beforeKey] = [after && keyOf(after), before && keyOf(before)];
  let page: string[] = [];
  let matchCount = 0;
  let inRangeCount = 0;
  for await (const keys of keysIn(records, namespace)) {
    const matches = keys.filter((key) => key.toLowerCase().includes(wanted));
    const inRange = matches.filter((key) => key > (afterKey ?? '') && (!beforeKey || key < beforeKey));
    matchCount += matches.length;
    inRangeCount += inRange.length;
    page = page.concat(inRange).sort();
    page = before ? page.slice(-limit) : page.slice(0, limit);
    // An embedded store answers at once, and would keep the event loop from turning.
    await new Promise<void>((resolve) => clock.defer(resolve));
  }
  const precedingCount = before ? inRangeCount - page.length : matchCount - inRangeCount;
  return { names: page.map((key) => nameOf(namespace, key)), matchCount, precedingCount };
}

async function* keysIn(records: Records, namespace: NamespaceName): AsyncGenerator<string[]> {
  await records.sync();
  for (const nonPersistent of [false, true]) {
    const root = topicsPath(namespace, nonPersistent);
    const folders = [...(await records.children(root))];
    while (folders.length > 0) {
      const taken = folders.splice(0, FOLDERS_AT_ONCE);
      const listings = await Promise.all(taken.map((folder) => records.children(`${root}/${folder}`)));
      yield listings.flat().map((segment) => keyOf({ topic: decodeName(segment), nonPersistent }));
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
