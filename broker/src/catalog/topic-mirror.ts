import { decodeName, type Records, type Watch } from '@varve/metadata';
import { hasCode, Refresher, type Runtime, type Timer } from '@varve/runtime';
import pLimit from 'p-limit';
import { topicRecord, topicsPath } from './catalog-records.ts';
import type { NamespaceName, TopicName } from './names.ts';
import type { IdentifiedTopic } from './topic-lister.ts';

/** Changes that come within this time of one another are read, and reported, together. */
const GATHER_MS = 20;
const RETRY_MS = 5000;
const READS_AT_ONCE = 256;

export interface Interest {
  wants(name: TopicName): boolean;
  changed(): void;
}

/** A node of the metadata store, which is read again when its watch fires. */
interface Followed {
  watch?: Watch;
  read(): Promise<void>;
}

interface Folder extends Followed {
  /** By path segment. */
  readonly topics: Map<string, Topic>;
}

/** Only a topic that somebody wants has its record followed. */
interface Topic extends Followed {
  readonly name: TopicName;
  readonly path: string;
  readonly wantedBy: Set<Interest>;
  listed?: IdentifiedTopic;
}

/**
 * A namespace's persistent topics, as three levels of watches: on the list of folders, on each folder, and on
 * each wanted topic. So a new topic costs a listing of one folder and a read of one record.
 */
export class TopicMirror {
  private readonly path: string;
  private readonly root: Followed = { read: () => this.readRoot() };
  private readonly folders = new Map<string, Folder>();
  private readonly interests = new Map<Interest, Set<Topic>>();
  private readonly stale = new Set<Followed>();
  private readonly untold = new Set<Interest>();
  private readonly refresher = new Refresher(() => this.refresh());
  private timer: Timer | undefined;

  constructor(
    private readonly runtime: Pick<Runtime, 'clock' | 'logger'>,
    private readonly records: Records,
    private readonly namespace: NamespaceName,
  ) {
    this.path = topicsPath(namespace, false);
    this.follow(this.root, this.path);
  }

  get isWanted(): boolean {
    return this.interests.size > 0;
  }

  add(interest: Interest): void {
    this.interests.set(interest, new Set());
    for (const folder of this.folders.values()) {
      for (const topic of folder.topics.values()) this.offer(topic, interest);
    }
  }

  /** False if it had been removed already. */
  remove(interest: Interest): boolean {
    for (const topic of this.interests.get(interest) ?? []) {
      topic.wantedBy.delete(interest);
      if (topic.wantedBy.size > 0) continue;
      this.unfollow(topic);
      topic.listed = undefined;
    }
    this.untold.delete(interest);
    return this.interests.delete(interest);
  }

  topicsOf(interest: Interest): IdentifiedTopic[] {
    const topics = [...(this.interests.get(interest) ?? [])];
    return topics.flatMap(({ listed }) => listed ?? []);
  }

  async catchUp(): Promise<void> {
    await this.records.sync();
    await this.refresher.run();
  }

  /** For when no interest is left, and so no topic is followed. */
  stop(): void {
    this.timer?.cancel();
    for (const node of [this.root, ...this.folders.values()]) this.unfollow(node);
  }

  private async readRoot(): Promise<void> {
    const present = new Set(await this.records.children(this.path));
    if (!this.root.watch) return;
    for (const [number, folder] of this.folders) {
      if (present.delete(number)) continue;
      this.unfollow(folder);
      for (const topic of folder.topics.values()) this.forget(topic);
      this.folders.delete(number);
    }
    for (const number of present) {
      const path = `${this.path}/${number}`;
      const folder: Folder = { topics: new Map(), read: () => this.readFolder(folder, path) };
      this.folders.set(number, folder);
      this.follow(folder, path);
    }
  }

  private async readFolder(folder: Folder, folderPath: string): Promise<void> {
    const present = new Set(await this.records.children(folderPath));
    if (!folder.watch) return;
    for (const [segment, topic] of folder.topics) {
      if (present.delete(segment)) continue;
      this.forget(topic);
      folder.topics.delete(segment);
    }
    for (const segment of present) {
      const name = { ...this.namespace, topic: decodeName(segment), partition: undefined };
      const path = `${folderPath}/${segment}`;
      const topic: Topic = { name, path, wantedBy: new Set(), read: () => this.readTopic(topic) };
      folder.topics.set(segment, topic);
      for (const interest of this.interests.keys()) this.offer(topic, interest);
    }
  }

  private async readTopic(topic: Topic): Promise<void> {
    const record = (await this.records.get(topicRecord, topic.path))?.value;
    const { name, listed } = topic;
    if (!topic.watch || (record?.id === listed?.id && record?.partitions === listed?.partitions)) return;
    topic.listed = record && { name, id: record.id, partitions: record.partitions };
    for (const interest of topic.wantedBy) this.untold.add(interest);
  }

  private offer(topic: Topic, interest: Interest): void {
    if (!interest.wants(topic.name)) return;
    topic.wantedBy.add(interest);
    this.interests.get(interest)?.add(topic);
    if (!topic.watch) this.follow(topic, topic.path);
  }

  private forget(topic: Topic): void {
    this.unfollow(topic);
    for (const interest of topic.wantedBy) {
      this.interests.get(interest)?.delete(topic);
      this.untold.add(interest);
    }
  }

  private follow(node: Followed, path: string): void {
    this.stale.add(node);
    node.watch = this.records.store.watch(path, () => this.markStale(node, GATHER_MS));
  }

  private unfollow(node: Followed): void {
    node.watch?.cancel();
    node.watch = undefined;
    this.stale.delete(node);
  }

  private markStale(node: Followed, delayMs: number): void {
    if (!node.watch) return;
    this.stale.add(node);
    this.timer ??= this.runtime.clock.after(delayMs, () => {
      this.timer = undefined;
      this.refresher.run().catch((err) => this.report(err));
    });
  }

  /** A read can only bring to light nodes of the next level, so three rounds reach all that was there. */
  private async refresh(): Promise<void> {
    const failures: unknown[] = [];
    const limit = pLimit(READS_AT_ONCE);
    for (let round = 0; round < 3 && failures.length === 0; round++) {
      const nodes = [...this.stale];
      this.stale.clear();
      await limit.map(nodes, (node) =>
        node.read().catch((error) => {
          failures.push(error);
          if (!hasCode(error, 'METADATA_CLOSED')) this.markStale(node, RETRY_MS);
        }),
      );
    }
    for (const node of this.stale) this.markStale(node, GATHER_MS);
    for (const interest of this.untold) this.tell(interest);
    if (failures.length > 0) throw failures[0];
  }

  private tell(interest: Interest): void {
    this.untold.delete(interest);
    try {
      interest.changed();
    } catch (err) {
      this.report(err);
    }
  }

  private report(err: unknown): void {
    if (hasCode(err, 'METADATA_CLOSED')) return;
    this.runtime.logger.warn({ err, ...this.namespace }, 'could not follow a list of topics');
  }
}
