import { hasCode, toError, within } from '@varve/runtime';
import type { AdminContext } from '../admin/admin-context.ts';
import { onEach, partitionsNamed } from '../admin/partitions.ts';
import { formatTopicName, type TopicName } from '../catalog/names.ts';
import {
  DEFAULT_SETTINGS,
  isDiskless,
  quorumsOf,
  type SettingName,
  type TopicSettings,
} from '../catalog/topic-settings.ts';
import type { Diagnosis } from '../orders/diagnosis.ts';
import { MAX_LISTED, type TopicCheckup } from './checkup.ts';

/** With too few bookies a partition never finishes loading, and the rest of the answer says why. */
export const TOPIC_PATIENCE_MS = 10_000;

/** Of a wider topic, only the first so many are loaded. */
const MAX_PARTITIONS_CHECKED = 128;

/** Each is off by default. */
const RESTRICTIONS: readonly SettingName[] = [
  'publish.rate.messages',
  'publish.rate.bytes',
  'total.publish.rate.messages',
  'total.publish.rate.bytes',
  'schema.required',
];

/** Has the owner of each partition load it, as a producer would. It creates nothing, and never rejects. */
export async function checkTopic(context: AdminContext, name: TopicName): Promise<TopicCheckup> {
  const found: TopicCheckup = {
    topic: formatTopicName(name),
    existence: 'unknown',
    restrictions: [],
    refusals: [],
    exclusiveProducers: [],
  };
  const done = fillIn(found, context, name).then(
    () => ({ failure: undefined }),
    (error: unknown) => ({ failure: toError(error).message }),
  );
  const late = { failure: `it did not load within ${TOPIC_PATIENCE_MS / 1000} s` };
  const { failure } = (await within(context.runtime.clock, TOPIC_PATIENCE_MS, done)) ?? late;
  return { ...structuredClone(found), failure };
}

/** What it has found stays found if a later step fails or is late. */
async function fillIn(found: TopicCheckup, context: AdminContext, name: TopicName): Promise<void> {
  let settings: TopicSettings | undefined;
  let partitions: TopicName[];
  try {
    settings = await context.catalog.settingsOf(name);
    found.quorums = name.nonPersistent || isDiskless(settings) ? undefined : quorumsOf(settings);
    found.restrictions = restrictionsIn(settings);
    partitions = await partitionsNamed(context, name);
  } catch (error) {
    if (!hasCode(error, 'TENANT_NOT_FOUND', 'NAMESPACE_NOT_FOUND', 'TOPIC_NOT_FOUND')) throw error;
    const isCreated = settings?.['auto.create.topics.enable'] && name.partition === undefined;
    if (!hasCode(error, 'TOPIC_NOT_FOUND')) found.existence = 'no-namespace';
    else found.existence = isCreated ? 'on-first-use' : 'no-topic';
    return;
  }
  found.existence = 'exists';
  await onEach(partitions.slice(0, MAX_PARTITIONS_CHECKED), async (partition) =>
    note(found, await context.owners.order(partition, 'diagnose', {})),
  );
}

function restrictionsIn(settings: TopicSettings): string[] {
  const inForce = RESTRICTIONS.filter((key) => settings[key] !== DEFAULT_SETTINGS[key]);
  return inForce.map((key) => `${key}=${settings[key]}`);
}

function note({ refusals, exclusiveProducers }: TopicCheckup, { stats, refusal }: Diagnosis): void {
  const { topic: partition, terminated, producers } = stats;
  if (refusal && refusals.length < MAX_LISTED) refusals.push({ partition, terminated, reason: refusal });
  const holder = producers.find(({ accessMode }) => accessMode !== 'shared');
  if (holder && exclusiveProducers.length < MAX_LISTED) {
    exclusiveProducers.push({ partition, name: holder.name, address: holder.address });
  }
}
