import type { ErrorName } from '@varve/protocol/kafka';
import { hasPartition, type TopicRecord } from '../catalog/catalog-records.ts';
import { CONSUMER_PROTOCOL_TYPE } from './classic/consumer-protocol.ts';
import type { Group, NewOffset } from './group.ts';
import type { GroupDesk } from './group-desk.ts';
import { GroupError } from './group-error.ts';
import { isCurrent } from './known-records.ts';
import { MAX_OFFSET_METADATA_BYTES, MAX_SUBSCRIBED_TOPICS } from './limits.ts';
import type { MemberClaim } from './membership.ts';
import type { CommittedOffset } from './stored-forms.ts';

export interface PartitionName {
  readonly topic: string;
  readonly partition: number;
}

export type OfferedOffset = Omit<NewOffset, 'topicId'>;

export interface FetchedOffsets {
  readonly offsets: readonly CommittedOffset[];
  /** Of the topics that were asked for. */
  readonly forbidden: ReadonlySet<string>;
}

/** Why one partition of a request is refused, whatever becomes of the others. */
export type Faults<T> = Map<T, ErrorName>;

/** Finds which of the partitions exist and are the caller's to use, and gives each of those its topic's id. */
async function screen<T extends PartitionName>(
  desk: GroupDesk,
  named: readonly T[],
  { mayLag }: { mayLag: boolean },
): Promise<{ topicIds: Map<T, number>; faults: Faults<T> }> {
  const highest = new Map<string, number>();
  for (const { topic, partition } of named) highest.set(topic, Math.max(partition, highest.get(topic) ?? 0));
  checkTopicCount(highest.size);
  const forbidden = await desk.forbiddenOf(highest.keys());
  const allowed = [...highest.keys()].filter((topic) => !forbidden.has(topic));
  const isEnough = (record: TopicRecord, topic: string): boolean =>
    mayLag && hasPartition(record, highest.get(topic) ?? 0);
  const records = await desk.known.topics(desk.namespace, allowed, isEnough);

  const topicIds = new Map<T, number>();
  const faults: Faults<T> = new Map();
  for (const each of named) {
    const record = records.get(each.topic);
    if (record && hasPartition(record, each.partition)) topicIds.set(each, record.id);
    else faults.set(each, forbidden.has(each.topic) ? 'topicAuthorizationFailed' : 'unknownTopicOrPartition');
  }
  return { topicIds, faults };
}

/**
 * Resolves when the sound ones are durable. It rejects if none is stored, or may not be.
 * @param faults is given those that are refused on their own
 */
export async function commitOffsets(
  desk: GroupDesk,
  groupId: string,
  claim: MemberClaim,
  offered: readonly OfferedOffset[],
  faults: Faults<OfferedOffset>,
): Promise<void> {
  // A member has read from the topic, which takes longer than news of the topic takes to arrive.
  const screened = await screen(desk, offered, { mayLag: claim.epoch >= 0 });
  for (const [each, fault] of screened.faults) faults.set(each, fault);
  const sound: NewOffset[] = [];
  const unsound: Faults<OfferedOffset> = new Map();
  for (const [each, topicId] of screened.topicIds) {
    if (Buffer.byteLength(each.metadata) > MAX_OFFSET_METADATA_BYTES)
      unsound.set(each, 'offsetMetadataTooLarge');
    else if (!Number.isSafeInteger(each.offset)) unsound.set(each, 'offsetOutOfRange');
    else sound.push({ ...each, topicId });
  }
  await desk.act(groupId, (group) => group.commit(claim, sound));
  // A refusal of the whole comes first, since it may tell the member to join again.
  for (const [each, fault] of unsound) faults.set(each, fault);
}

/** @param topics nothing for all that it has offsets for */
export async function fetchOffsets(
  desk: GroupDesk,
  groupId: string,
  claim: MemberClaim,
  topics: readonly string[] | undefined,
): Promise<FetchedOffsets> {
  checkTopicCount(topics?.length ?? 0);
  const forbidden = await desk.forbiddenOf(topics ?? []);
  const stored = await desk.actAsOwner(groupId, ({ membership, offsets }) => {
    if (membership.protocol === 'consumer') membership.checkFetch(claim);
    return (topics ?? offsets.topics()).flatMap((topic) => (forbidden.has(topic) ? [] : offsets.of(topic)));
  });
  const names = stored.map(({ topic }) => topic);
  const records = await desk.known.topics(desk.namespace, names, () => false);
  return {
    offsets: stored.filter(({ topic, topicId }) => isCurrent(topicId, records.get(topic))),
    forbidden,
  };
}

/** Resolves to those that are refused on their own. */
export async function deleteOffsets(
  desk: GroupDesk,
  groupId: string,
  named: readonly PartitionName[],
): Promise<Faults<PartitionName>> {
  const { topicIds, faults } = await screen(desk, named, { mayLag: false });
  await desk.actAsOwner(groupId, (group) => {
    checkOffsetsDeletable(group);
    const unused: PartitionName[] = [];
    for (const each of topicIds.keys()) {
      if (group.membership.uses(each.topic)) faults.set(each, 'groupSubscribedToTopic');
      else unused.push(each);
    }
    const topics = [...new Set(unused.map(({ topic }) => topic))];
    if (unused.length > 0) desk.audit("delete a group's offsets", groupId, { topics });
    for (const { topic, partition } of unused) group.offsets.remove(topic, partition);
  });
  return faults;
}

/** Only consumers say which topics they are using. */
function checkOffsetsDeletable(group: Group): void {
  group.checkExists();
  if (group.membership.protocolType !== CONSUMER_PROTOCOL_TYPE) group.checkEmpty();
}

function checkTopicCount(count: number): void {
  if (count > MAX_SUBSCRIBED_TOPICS)
    throw new GroupError('invalidRequest', `a request names at most ${MAX_SUBSCRIBED_TOPICS} topics`);
}
