import { within } from '@varve/runtime';
import pLimit from 'p-limit';
import type { Leadership } from '../broker.ts';
import { partitionCountOf } from '../catalog/catalog-records.ts';
import { settingsFrom } from '../catalog/partition-info.ts';
import type { IdentifiedTopic } from '../catalog/topic-lister.ts';
import { takesGuests } from '../catalog/topic-settings.ts';
import { bundleOf } from '../ownership/bundle-records.ts';
import type { Call, KafkaNode } from './call.ts';
import { Nodes } from './nodes.ts';

/** A bundle that is changing hands for longer has no leader, so that it does not hold up the connection. */
const LEADER_WAIT_MS = 2000;
const READS_AT_ONCE = 64;

export interface Leader {
  readonly node: KafkaNode;
  readonly epoch: number | undefined;
}

export interface Leaders {
  readonly nodes: Nodes;
  of(topic: IdentifiedTopic, index: number): Leader | undefined;
}

/**
 * A partition's leader is its owner or, if any broker will do, one in the client's zone. The epoch is the bundle's
 * either way: clients ignore metadata whose epoch has fallen, so it must not when the class changes.
 */
export async function findLeaders(call: Call, topics: readonly IdentifiedTopic[]): Promise<Leaders> {
  const { broker, namespace, zone } = call;
  const bundles = topics.length > 0 ? (await broker.catalog.namespace(namespace)).bundles : 1;
  const steered = await steeredAmong(call, topics);
  const others = topics.filter((topic) => !steered.has(topic));
  const [owners, epochs] = await Promise.all([
    byBundle(call, others, bundles, (bundle) => broker.leadershipOf({ ...namespace, bundle })),
    byBundle(call, [...steered], bundles, (bundle) => broker.epochOf({ ...namespace, bundle })),
  ]);
  const nodes = new Nodes(
    call,
    [...owners.values()].flatMap((owner) => owner?.listing ?? []),
  );
  const leaders = new Map([...owners].map(([bundle, owner]) => [bundle, owner && leaderOf(call, owner)]));
  return {
    nodes,
    of(topic, index) {
      const { bundle } = bundleOf({ ...topic.name, partition: index }, bundles);
      if (zone === undefined || !steered.has(topic)) return leaders.get(bundle);
      const node = nodes.inZone(zone, topic.id, index);
      return node && { node, epoch: epochs.get(bundle) };
    },
  };
}

function leaderOf(call: Call, { listing, epoch }: Leadership): Leader | undefined {
  const node = call.nodeOf(listing);
  return node && { node, epoch };
}

/** Those that the client is to use in its own zone. */
async function steeredAmong(call: Call, topics: readonly IdentifiedTopic[]): Promise<Set<IdentifiedTopic>> {
  const { broker, namespace, zone } = call;
  if (zone === undefined || topics.length === 0 || !new Nodes(call).hasZone(zone)) return new Set();
  const above = await broker.catalog.levelsAbove(namespace);
  const verdicts = await pLimit(READS_AT_ONCE).map(topics, async ({ name }) => {
    // It may have just been deleted, which its owner can say.
    const record = await broker.catalog.topic(name).catch(() => undefined);
    return record !== undefined && takesGuests(settingsFrom({ ...above, topic: record.settings }));
  });
  return new Set(topics.filter((_, index) => verdicts[index]));
}

async function byBundle<Found>(
  { runtime }: Call,
  topics: readonly IdentifiedTopic[],
  bundles: number,
  find: (bundle: number) => Promise<Found>,
): Promise<Map<number, Found | undefined>> {
  const numbers = new Set<number>();
  for (const topic of topics) {
    for (let partition = 0; partition < Math.min(partitionCountOf(topic), bundles); partition++)
      numbers.add(bundleOf({ ...topic.name, partition }, bundles).bundle);
  }
  const searches = [...numbers].map(async (bundle) => {
    // Whoever failed to load the bundle has logged why.
    const found = await within(runtime.clock, LEADER_WAIT_MS, find(bundle)).catch(() => undefined);
    return [bundle, found] as const;
  });
  return new Map(await Promise.all(searches));
}
