import type { Span } from '@varve/log';
import { onEach } from '../admin/partitions.ts';
import { hasPartition, type TopicRecord } from '../catalog/catalog-records.ts';
import { formatWholeTopic, type NamespaceName, type TopicName } from '../catalog/names.ts';
import type { Owners } from '../orders/owners.ts';
import { bundleOf } from '../ownership/bundle-records.ts';
import { partitionKey } from '../topics/partition-key.ts';
import type { GroupOutline } from './group-outline.ts';
import { isCurrent, type KnownRecords, topicIn } from './known-records.ts';

/** Where a group is in a partition that it has an offset for, or has assigned to a member. */
export interface GroupPlace {
  /** The whole topic's full name. */
  readonly topic: string;
  /** Nothing for a plain topic. */
  readonly partition: number | undefined;
  readonly offset: number | undefined;
  readonly committedAt: number | undefined;
  readonly endOffset: number;
  /** The messages that are stored from its offset on. Nothing if it has no offset. */
  readonly lag: number | undefined;
  readonly memberId: string | undefined;
}

export interface MeasuredGroup extends Omit<GroupOutline, 'offsets'> {
  readonly lag: number;
  readonly partitions: readonly GroupPlace[];
}

interface Stake {
  readonly name: TopicName;
  offset?: number;
  committedAt?: number;
  memberId?: string;
}

/** Sets groups' offsets against the ends of their partitions, with one question to each bundle. */
export class LagMeter {
  constructor(
    private readonly owners: Owners,
    private readonly known: KnownRecords,
  ) {}

  /** @param only leaves all other topics out */
  async measure(
    namespace: NamespaceName,
    outlines: readonly GroupOutline[],
    only?: TopicName,
  ): Promise<MeasuredGroup[]> {
    const topics = only ? [only.topic] : outlines.flatMap(topicsOf);
    const records = await this.known.topics(namespace, topics, () => true);
    const isWanted = ([, { name }]: [string, Stake]): boolean =>
      only?.partition === undefined || name.partition === only.partition;
    const stakes = outlines.map((outline) => [...stakesOf(namespace, outline, records)].filter(isWanted));
    const spans = await this.spansOf(namespace, new Map(stakes.flat()));
    return outlines.map(({ offsets: _, ...outline }, index) => {
      const partitions = (stakes[index] ?? []).map(([key, stake]) => placeOf(stake, spans.get(key)));
      const lag = partitions.reduce((sum, place) => sum + (place.lag ?? 0), 0);
      return { ...outline, lag, partitions: partitions.sort(inOrder) };
    });
  }

  private async spansOf(
    namespace: NamespaceName,
    stakes: ReadonlyMap<string, Stake>,
  ): Promise<Map<string, Span>> {
    const spans = new Map<string, Span>();
    if (stakes.size === 0) return spans;
    const { bundles } = await this.known.namespace(namespace);
    const byBundle = new Map<number, Map<string, TopicName>>();
    for (const [key, { name }] of stakes) {
      const { bundle } = bundleOf(name, bundles);
      byBundle.set(bundle, (byBundle.get(bundle) ?? new Map<string, TopicName>()).set(key, name));
    }
    await onEach([...byBundle], async ([bundle, names]) => {
      const told = await this.owners.groupOrder({ ...namespace, bundle }, 'spans', {
        keys: [...names.keys()],
      });
      for (const [index, [key, name]] of [...names].entries())
        spans.set(key, told[index] ?? (await this.load(name)));
    });
    return spans;
  }

  /** For a partition that its last owner left open, which is about to be loaded anyway. */
  private async load(name: TopicName): Promise<Span> {
    const { startOffset, endOffset } = await this.owners.order(name, 'stats', {});
    return { firstOffset: startOffset, endOffset };
  }
}

function topicsOf({ offsets, members }: GroupOutline): string[] {
  return [...offsets, ...members.flatMap(({ assignment }) => assignment)].map(({ topic }) => topic);
}

/** By partition key, of the partitions that exist. */
function stakesOf(
  namespace: NamespaceName,
  { offsets, members }: GroupOutline,
  records: ReadonlyMap<string, TopicRecord>,
): Map<string, Stake> {
  const stakes = new Map<string, Stake>();
  const note = (topic: string, index: number, facts: Omit<Stake, 'name'>): void => {
    const record = records.get(topic);
    if (!record || !hasPartition(record, index)) return;
    const name = { ...topicIn(namespace, topic), partition: record.partitions === 0 ? undefined : index };
    const key = partitionKey(record.id, name);
    stakes.set(key, { ...stakes.get(key), ...facts, name });
  };
  for (const { topic, topicId, partitions } of offsets) {
    if (!isCurrent(topicId, records.get(topic))) continue;
    // A negative offset is a client's way of saying that it has none.
    for (const { partition, ...facts } of partitions) if (facts.offset >= 0) note(topic, partition, facts);
  }
  for (const { memberId, assignment } of members) {
    for (const { topic, partitions } of assignment)
      for (const index of partitions) note(topic, index, { memberId });
  }
  return stakes;
}

function placeOf({ name, offset, committedAt, memberId }: Stake, span: Span | undefined): GroupPlace {
  const { firstOffset = 0, endOffset = 0 } = span ?? {};
  const lag = offset === undefined ? undefined : Math.max(0, endOffset - Math.max(offset, firstOffset));
  const topic = formatWholeTopic(name);
  return { topic, partition: name.partition, offset, committedAt, endOffset, lag, memberId };
}

function inOrder(a: GroupPlace, b: GroupPlace): number {
  if (a.topic !== b.topic) return a.topic < b.topic ? -1 : 1;
  return (a.partition ?? 0) - (b.partition ?? 0);
}
