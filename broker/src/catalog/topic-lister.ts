import { decodeName, encodeName, type Records } from '@varve/metadata';
import pLimit from 'p-limit';
import { BrokerError } from '../broker-error.ts';
import { type TopicRecord, topicFolderOf, topicPath, topicRecord, topicsPath } from './catalog-records.ts';
import { formatNamespaceName, type NamespaceName, type TopicName } from './names.ts';

export const MAX_TOPICS_LISTED_WHOLE = 500_000;
export const MAX_TOPICS_IN_PAGE = 10_000;
const READS_AT_ONCE = 256;
const MOST_FOLDERS_AT_ONCE = 64;

export interface ListedTopic {
  readonly name: TopicName;
  readonly partitions: number;
}

export interface IdentifiedTopic extends ListedTopic {
  readonly id: number;
}

export interface PageQuery {
  /** The `next` of the page before. That topic need not exist any more. */
  readonly after?: TopicName | undefined;
  readonly limit: number;
}

export interface TopicPage {
  readonly topics: IdentifiedTopic[];
  /** Nothing on the last page. */
  readonly next: TopicName | undefined;
}

/** Reads one namespace's topics out of their folders. It shows every change that finished before the call. */
export class TopicLister {
  constructor(
    private readonly records: Records,
    private readonly namespace: NamespaceName,
  ) {}

  /** In the order of their names. */
  async all(wanted: (topic: TopicRecord) => boolean): Promise<IdentifiedTopic[]> {
    const names = await this.names({ limit: MAX_TOPICS_LISTED_WHOLE + 1 });
    if (names.length > MAX_TOPICS_LISTED_WHOLE) {
      const problem = `${formatNamespaceName(this.namespace)} has over ${MAX_TOPICS_LISTED_WHOLE} topics`;
      throw new BrokerError('NOT_ALLOWED', `${problem}; list them by pages, as varve topic list does`);
    }
    names.sort((a, b) => Number(a.topic > b.topic) - Number(a.topic < b.topic));
    return this.describe(names, wanted);
  }

  /** In the order of storage, so that a page costs the same however many topics there are. */
  async page({ after, limit }: PageQuery): Promise<TopicPage> {
    const names = await this.names({ after, limit: limit + 1 });
    const next = names.length > limit ? names[limit - 1] : undefined;
    return { topics: await this.describe(names.slice(0, limit), () => true), next };
  }

  /** Persistent topics come first, and within each kind the order is by folder and then by path segment. */
  private async names({ after, limit }: PageQuery): Promise<TopicName[]> {
    await this.records.sync();
    if (after?.nonPersistent) return this.namesOfKind(true, { after, limit });
    const stored = await this.namesOfKind(false, { after, limit });
    if (stored.length === limit) return stored;
    return stored.concat(await this.namesOfKind(true, { limit: limit - stored.length }));
  }

  private async namesOfKind(nonPersistent: boolean, { after, limit }: PageQuery): Promise<TopicName[]> {
    const { tenant, namespace } = this.namespace;
    const root = topicsPath(this.namespace, nonPersistent);
    const firstFolder = after ? topicFolderOf(after.topic) : 0;
    const lastSegment = after ? encodeName(after.topic) : '';
    const segmentsIn = async (folder: number): Promise<string[]> => {
      const segments = await this.records.children(`${root}/${folder}`);
      return folder === firstFolder ? segments.filter((segment) => segment > lastSegment) : segments;
    };
    const folders = (await this.records.children(root)).map(Number).filter((folder) => folder >= firstFolder);
    folders.sort((a, b) => a - b);

    const listings: string[][] = [];
    // One folder may fill the page, or all of them may not.
    for (let found = 0, count = 1; found < limit && folders.length > 0; count *= 2) {
      const taken = folders.splice(0, Math.min(count, MOST_FOLDERS_AT_ONCE));
      const segments = (await Promise.all(taken.map(segmentsIn))).flat();
      listings.push(segments.slice(0, limit - found));
      found += segments.length;
    }
    return listings.flat().map((segment) => {
      const plain = { tenant, namespace, topic: decodeName(segment), partition: undefined };
      return nonPersistent ? { ...plain, nonPersistent } : plain;
    });
  }

  private async describe(
    names: readonly TopicName[],
    wanted: (topic: TopicRecord) => boolean,
  ): Promise<IdentifiedTopic[]> {
    const topics = await pLimit(READS_AT_ONCE).map(names, async (name) => {
      const topic = (await this.records.get(topicRecord, topicPath(name)))?.value;
      return topic && wanted(topic) ? [{ name, id: topic.id, partitions: topic.partitions }] : [];
    });
    return topics.flat();
  }
}
