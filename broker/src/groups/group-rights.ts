import type { Watch } from '@varve/metadata';
import { hasCode } from '@varve/runtime';
import { LRUCache } from 'lru-cache';
import type { Access } from '../access/access.ts';
import { isGranted, isTopic, type Place } from '../access/rights.ts';
import { unlessGone } from '../admin/partitions.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { formatNamespaceName, type NamespaceName, type TopicName } from '../catalog/names.ts';
import type { Group } from './group.ts';
import { isCurrent, type KnownRecords, topicIn } from './known-records.ts';

const MAX_REMEMBERED = 20_000;

/** The topics that a group, or a request to it, has to do with. */
export interface Reach {
  readonly subscribed: readonly string[];
  /** It may come to use topics that it does not name. */
  readonly isOpenEnded: boolean;
  readonly committed: readonly { readonly topic: string; readonly topicId: number }[];
}

export function reachOf({ membership: { subscribed }, offsets }: Group): Reach {
  const committed = offsets.topics().map((topic) => ({ topic, topicId: offsets.latestIdOf(topic) }));
  return { subscribed: [...subscribed.topics].sort(), isOpenEnded: subscribed.isOpenEnded, committed };
}

/**
 * Who may use which groups: a role that may consume from the whole namespace any of them, and another only those
 * whose every topic it may consume from.
 */
export class GroupRights {
  /** Rights that were found, each until it is withdrawn. */
  private readonly permits = new LRUCache<string, Watch>({
    maxSize: MAX_REMEMBERED,
    sizeCalculation: () => 1,
    dispose: (permit) => permit.cancel(),
  });
  /** By role and namespace: a topic that the role had a grant of its own on. */
  private readonly footholds = new LRUCache<string, TopicName>({
    maxSize: MAX_REMEMBERED,
    sizeCalculation: () => 1,
  });

  constructor(
    private readonly access: Access,
    private readonly catalog: Catalog,
    private readonly known: KnownRecords,
  ) {}

  /** The namespace if the role may consume from all of it, or else a topic that it may. Nothing if there is none. */
  async footholdOf(role: string, namespace: NamespaceName): Promise<Place | undefined> {
    const key = keyOf(role, namespace);
    const last = this.permits.has(key) ? undefined : this.footholds.get(key);
    if (last && (await this.mayConsume(role, last))) return last;
    if (await this.mayConsume(role, namespace)) return namespace;
    const granted = this.catalog.topics(namespace, ({ grants }) => isGranted(grants, role, 'consume'));
    const found = (await unlessGone(granted))?.find(({ name }) => !name.nonPersistent)?.name;
    this.footholds.set(key, found);
    return found;
  }

  async covers(role: string, namespace: NamespaceName, reach: Reach): Promise<boolean> {
    if (reach.isOpenEnded) return this.mayConsume(role, namespace);
    for (const topic of reach.subscribed) {
      if (!(await this.mayConsume(role, topicIn(namespace, topic)))) return false;
    }
    for (const { topic, topicId } of reach.committed) {
      if (await this.mayConsume(role, topicIn(namespace, topic))) continue;
      // A deleted topic takes its grants with it, and its offsets are never shown.
      const record = (await this.known.topics(namespace, [topic], () => false)).get(topic);
      if (isCurrent(topicId, record)) return false;
    }
    return true;
  }

  async mayConsume(role: string, place: Place): Promise<boolean> {
    const key = keyOf(role, place);
    if (!this.access.isEnforced || this.permits.get(key)) return true;
    let isWithdrawn = false;
    try {
      const permit = await this.access.hold(role, { right: 'consume', place }, () => {
        isWithdrawn = true;
        this.permits.delete(key);
      });
      if (!isWithdrawn) this.permits.set(key, permit);
      return !isWithdrawn;
    } catch (error) {
      if (hasCode(error, 'NOT_AUTHORIZED')) return false;
      throw error;
    }
  }
}

function keyOf(role: string, place: Place): string {
  return JSON.stringify([role, formatNamespaceName(place), isTopic(place) ? place.topic : null]);
}
