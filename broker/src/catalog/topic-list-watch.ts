import type { Records } from '@varve/metadata';
import type { Runtime } from '@varve/runtime';
import { BrokerError } from '../broker-error.ts';
import { unlessCutOff } from '../metadata-outage.ts';
import type { Catalog } from './catalog.ts';
import { namespacePath } from './catalog-records.ts';
import type { NamespaceName, TopicName } from './names.ts';
import type { IdentifiedTopic } from './topic-lister.ts';
import { type Interest, TopicMirror } from './topic-mirror.ts';

const MAX_TOPIC_LIST_WATCHES = 10_000;

/** The persistent topics of one namespace that pass a filter, kept up to date. */
export interface TopicListWatch {
  topics(): IdentifiedTopic[];
  /** Called after topics have been created, grown or deleted through any broker. A burst makes few calls. */
  onChange(changed: () => void): void;
  close(): void;
}

/** A broker's watches on lists of topics. Those on one namespace share their reads. */
export class TopicListWatches {
  private readonly mirrors = new Map<string, TopicMirror>();
  private count = 0;

  constructor(
    private readonly runtime: Pick<Runtime, 'clock' | 'logger'>,
    private readonly records: Records,
    private readonly catalog: Pick<Catalog, 'namespace'>,
  ) {}

  async watch(
    namespace: NamespaceName,
    wants: (name: TopicName) => boolean,
    closed?: () => void,
  ): Promise<TopicListWatch> {
    await this.catalog.namespace(namespace);
    if (this.count >= MAX_TOPIC_LIST_WATCHES) {
      const limit = `a broker may have at most ${MAX_TOPIC_LIST_WATCHES} topic-list watchers`;
      throw new BrokerError('NOT_ALLOWED', limit);
    }
    const key = namespacePath(namespace);
    const mirror = this.mirrors.get(key) ?? new TopicMirror(this.runtime, this.records, namespace);
    const interest: Interest = { wants, changed: () => {} };
    this.mirrors.set(key, mirror);
    this.count++;
    mirror.add(interest);
    const close = (): void => {
      if (!mirror.remove(interest)) return;
      closed?.();
      this.count--;
      if (mirror.isWanted) return;
      mirror.stop();
      this.mirrors.delete(key);
    };

    try {
      await unlessCutOff(this.records.store, () => mirror.catchUp());
    } catch (error) {
      close();
      throw error;
    }
    return {
      topics: () => mirror.topicsOf(interest),
      onChange: (changed) => {
        interest.changed = changed;
      },
      close,
    };
  }
}
