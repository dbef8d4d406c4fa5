import { type CommandOf, type Int64, MAX_LISTED_TOPICS, type OutgoingCommand } from '@varve/protocol/pulsar';
import { crc32c, hasCode } from '@varve/runtime';
import type { Visit } from '../access/visit.ts';
import type { Broker } from '../broker.ts';
import { BrokerError } from '../broker-error.ts';
import { partitionsOf } from '../catalog/catalog-records.ts';
import { formatTopicName, parseNamespaceName } from '../catalog/names.ts';
import type { TopicListWatch } from '../catalog/topic-list-watch.ts';
import type { ListedTopic } from '../catalog/topic-lister.ts';
import { Handles } from './handles.ts';
import { compileTopicPattern, type TopicFilter } from './topic-pattern.ts';
import type { Wire } from './wire.ts';

export const MAX_WATCHERS_PER_CONNECTION = 1000;
/** A name's tag and length. */
const NAME_OVERHEAD_BYTES = 3;

/** The listings and topic-list watchers of one connection, which pattern subscriptions are made of. */
export class TopicLists {
  private readonly watchers = new Handles<TopicListWatch>();

  constructor(
    private readonly broker: Broker,
    private readonly wire: Wire,
    private readonly visit: Visit,
    private readonly maxListBytes: number,
  ) {}

  /** A pattern that cannot be matched here is left to the client, which then gets every name. */
  async list(request: CommandOf<'getTopicsOfNamespace'>): Promise<OutgoingCommand> {
    const { requestId, mode, topicsPattern } = request;
    const namespace = parseNamespaceName(request.namespace);
    const matches = topicsPattern ? await filterIfPossible(topicsPattern) : undefined;
    const wanted = (await this.broker.catalog.topics(namespace))
      .filter(({ name }) => mode === 'all' || mode === (name.nonPersistent ? 'nonPersistent' : 'persistent'))
      .filter(({ name }) => matches?.(name) ?? true);
    const names = this.namesOf(wanted);
    const topicsHash = hashOf(names);
    const changed = topicsHash !== request.topicsHash;
    const filtered = matches !== undefined;
    return {
      type: 'getTopicsOfNamespaceResponse',
      requestId,
      topics: changed ? names : [],
      filtered,
      topicsHash,
      changed,
    };
  }

  /** It sends its own reply, so that no update can come first. A repeated request starts the watcher afresh. */
  async watch(request: CommandOf<'watchTopicList'>): Promise<undefined> {
    const { requestId, watcherId } = request;
    const namespace = parseNamespaceName(request.namespace);
    this.watchers.close(watcherId);
    if (this.watchers.size >= MAX_WATCHERS_PER_CONNECTION) {
      const limit = `a connection may have at most ${MAX_WATCHERS_PER_CONNECTION} topic-list watchers`;
      throw new BrokerError('NOT_ALLOWED', limit);
    }
    const watch = await this.watchers.open(watcherId, (withdraw) =>
      this.visit.open(
        { right: 'consume', place: namespace },
        {
          open: async (ended) =>
            this.broker.topicLists.watch(namespace, await compileTopicPattern(request.topicsPattern), ended),
          withdraw(opened): void {
            withdraw();
            opened.close();
          },
        },
      ),
    );
    let told = this.namesWatched(watcherId, watch);
    const topicsHash = hashOf(told);
    const topics = topicsHash === request.topicsHash ? [] : told;
    this.wire.send({ type: 'watchTopicListSuccess', requestId, watcherId, topics, topicsHash });
    watch.onChange(() => {
      const names = this.namesWatched(watcherId, watch);
      this.sendUpdates(watcherId, told, names);
      told = names;
    });
    return undefined;
  }

  close({ requestId, watcherId }: CommandOf<'watchTopicListClose'>): OutgoingCommand {
    this.watchers.close(watcherId);
    return { type: 'success', requestId };
  }

  closeAll(): void {
    this.watchers.closeAll();
  }

  /** Deletions and creations go apart, so that neither frame is larger than a whole list may be. */
  private sendUpdates(watcherId: Int64, before: readonly string[], after: readonly string[]): void {
    const deletedTopics = without(before, after);
    const newTopics = without(after, before);
    if (deletedTopics.length > 0) {
      const topicsHash = hashOf(without(before, deletedTopics));
      this.wire.send({ type: 'watchTopicUpdate', watcherId, deletedTopics, topicsHash });
    }
    if (newTopics.length > 0) {
      this.wire.send({ type: 'watchTopicUpdate', watcherId, newTopics, topicsHash: hashOf(after) });
    }
  }

  /** A watcher whose list is too long is ended. Its client polls too, and is told why then. */
  private namesWatched(watcherId: Int64, watch: TopicListWatch): string[] {
    try {
      return this.namesOf(watch.topics());
    } catch (error) {
      this.watchers.close(watcherId);
      throw error;
    }
  }

  /** Each partition is listed by itself. A client would drop its connection over a list too long for a frame. */
  private namesOf(topics: readonly ListedTopic[]): string[] {
    const names: string[] = [];
    let bytes = 0;
    for (const { name, partitions } of topics) {
      for (const text of partitionsOf(name, partitions).map(formatTopicName)) {
        names.push(text);
        bytes += Buffer.byteLength(text) + NAME_OVERHEAD_BYTES;
      }
      if (bytes > this.maxListBytes || names.length > MAX_LISTED_TOPICS) {
        const limit = `${MAX_LISTED_TOPICS} names or max-message-bytes (${this.maxListBytes})`;
        throw new BrokerError('NOT_ALLOWED', `the list of topics is over the limit of ${limit}`);
      }
    }
    return names.sort();
  }
}

async function filterIfPossible(pattern: string): Promise<TopicFilter | undefined> {
  try {
    return await compileTopicPattern(pattern);
  } catch (error) {
    if (hasCode(error, 'NOT_ALLOWED')) return undefined;
    throw error;
  }
}

/** Java works this out for the names that it has, and prints the checksum's low byte first. */
function hashOf(sortedNames: readonly string[]): string {
  const checksum = Buffer.alloc(4);
  checksum.writeUInt32LE(crc32c(Buffer.from(sortedNames.join(','))));
  return checksum.toString('hex');
}

function without(names: readonly string[], others: readonly string[]): string[] {
  const unwanted = new Set(others);
  return names.filter((name) => !unwanted.has(name));
}
