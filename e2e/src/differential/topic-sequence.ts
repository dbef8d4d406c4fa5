import { NO_UUID, type ResponseOf } from '@varve/protocol/kafka';
import { randomBatch } from './batches.ts';
import { type Conversation, TIMEOUT_MS, TOPIC_RESOURCE } from './conversation.ts';
import { mostly, someOf, takeSteps } from './steps.ts';

const STEPS = 50;
const [SET, DELETE, APPEND, SUBTRACT] = [0, 1, 2, 3];
const FIRST_DELETE_VERSION_WITH_IDS = 6;
const FIRST_METADATA_VERSION_WITH_IDS = 12;
const TOPIC_SOURCE = 1;

/** Their defaults are the same on both. */
const SOUND_CONFIGS = {
  'retention.ms': ['-1', '86400000'],
  'retention.bytes': ['-1', '1000000000'],
  'cleanup.policy': ['delete', 'compact', 'compact,delete'],
  'min.insync.replicas': ['1'],
  'compression.type': ['producer'],
  'delete.retention.ms': ['1000'],
  'min.cleanable.dirty.ratio': ['0.1'],
  'message.timestamp.type': ['CreateTime'],
};
const UNSOUND_CONFIGS = [
  { name: 'retention.mss', value: '1' },
  { name: 'retention.ms', value: 'soon' },
  { name: 'retention.ms', value: '-2' },
  { name: 'retention.ms', value: null },
  { name: 'segment.bytes', value: '1' },
  { name: 'cleanup.policy', value: 'shred' },
  { name: 'compression.type', value: 'zip' },
  { name: 'min.insync.replicas', value: '0' },
  { name: 'delete.retention.ms', value: '-1' },
  { name: 'delete.retention.ms', value: '1.5' },
  { name: 'min.cleanable.dirty.ratio', value: '2' },
];

const ONE_REPLICA = [{ index: 0, brokerIds: [1] }];
const SHAPES = [
  { numPartitions: -1 },
  { numPartitions: 0 },
  { numPartitions: -2 },
  { replicationFactor: -1 },
  { replicationFactor: 0 },
  { assignments: ONE_REPLICA },
  { assignments: ONE_REPLICA, numPartitions: -1, replicationFactor: -1 },
];

/** Creates, grows, configures, describes and deletes a few topics, over and over. */
export async function topicSequence(talk: Conversation): Promise<void> {
  const { dice } = talk;
  const names = ['a', 'b', 'c'].map((short) => talk.name(short));
  const illegal = ['', '..', talk.name('a b'), talk.name('a/b'), talk.name('x'.repeat(250))];
  const ids: string[] = [];
  const existing = new Set<string>();
  const some = (odd = names): string[] => [
    ...someOf(dice, names, 2),
    ...(dice.chance(0.15) ? [dice.pick(odd)] : []),
  ];
  const validateOnly = (): boolean => dice.chance(0.15);
  const resourceOf = (resourceName: string) => ({ resourceType: TOPIC_RESOURCE, resourceName });

  function configs(mayBeUnsound: boolean): { name: string; value: string | null }[] {
    const sound = someOf(dice, Object.entries(SOUND_CONFIGS), 3).map(([name, values]) => ({
      name,
      value: dice.pick(values),
    }));
    return mayBeUnsound ? mostly(dice, sound, [dice.pick(UNSOUND_CONFIGS)]) : sound;
  }

  async function create(): Promise<void> {
    const topics = some([...illegal, ...names]).map((name) => {
      const usual = { name, numPartitions: dice.whole(1, 3), replicationFactor: 1 };
      if (dice.chance(0.6)) return { ...usual, configs: configs(true) };
      return { ...usual, ...dice.pick(SHAPES) };
    });
    const request = { topics, validateOnly: validateOnly() };
    // Kafka makes up an id even for a topic that it only validates.
    const view = (response: ResponseOf<'createTopics'>) =>
      response.topics.map(({ topicId, configs, ...topic }) => ({
        ...topic,
        topicId: request.validateOnly ? NO_UUID : topicId,
        configs: ownOf(configs ?? []),
      }));
    await talk.ask('createTopics', request, { view });
    await takeStock();
  }

  async function takeStock(): Promise<void> {
    await talk.settle();
    const wanted = { topics: names.map((name) => ({ name })), allowAutoTopicCreation: false };
    const found = await talk.ask('metadata', wanted, { version: FIRST_METADATA_VERSION_WITH_IDS });
    for (const name of names) {
      const { topicId = NO_UUID } = found.topics.find((topic) => topic.name === name) ?? {};
      if (topicId === NO_UUID) existing.delete(name);
      else existing.add(name);
      if (topicId === NO_UUID || ids.includes(topicId)) continue;
      ids.push(topicId);
      talk.alias(topicId, `id ${ids.length}`);
    }
  }

  async function remove(): Promise<void> {
    const version = talk.versionOf('deleteTopics');
    const topicNames = some();
    const byId = ids.length > 0 && dice.chance(0.5);
    const topics = byId ? [{ name: null, topicId: dice.pick(ids) }] : topicNames.map((name) => ({ name }));
    const wanted = version >= FIRST_DELETE_VERSION_WITH_IDS ? { topics } : { topicNames };
    await talk.ask('deleteTopics', { ...wanted, timeoutMs: TIMEOUT_MS }, { version });
    await takeStock();
  }

  async function grow(): Promise<void> {
    const topics = some().map((name) => ({ name, count: dice.whole(0, 5), assignments: null }));
    await talk.ask('createPartitions', { topics, timeoutMs: TIMEOUT_MS, validateOnly: validateOnly() });
    await talk.settle();
  }

  async function replaceConfigs(): Promise<void> {
    const resources = someOf(dice, names, 2).map((name) => ({
      ...resourceOf(name),
      configs: configs(existing.has(name)),
    }));
    await talk.ask('alterConfigs', { resources, validateOnly: validateOnly() });
    await talk.settle();
  }

  /** To subtract from the one config that is a list could leave it empty. */
  function operationOn(name: string): number {
    return mostly(dice, SET, DELETE, DELETE, APPEND, name === 'cleanup.policy' ? APPEND : SUBTRACT);
  }

  async function changeConfigs(): Promise<void> {
    const changes = (exists: boolean) =>
      configs(exists).map((config) => ({
        ...config,
        operation: exists ? operationOn(config.name) : SET,
      }));
    const resources = someOf(dice, names, 2).map((name) => ({
      ...resourceOf(name),
      configs: changes(existing.has(name)),
    }));
    await talk.ask('incrementalAlterConfigs', { resources, validateOnly: validateOnly() });
    await talk.settle();
  }

  function describeConfigs(): Promise<unknown> {
    const configurationKeys = [...Object.keys(SOUND_CONFIGS), 'no.such.config'];
    const resources = some().map((name) => ({ ...resourceOf(name), configurationKeys }));
    const view = ({ results }: ResponseOf<'describeConfigs'>) =>
      results.map((result) => ({ ...result, configs: result.configs.map(summaryOf) }));
    return talk.ask('describeConfigs', { resources }, { view });
  }

  function describeTopics(): Promise<unknown> {
    if (ids.length > 0 && dice.chance(0.3)) {
      const byId = { topics: [{ name: null, topicId: dice.pick(ids) }] };
      return talk.ask('metadata', byId, { version: FIRST_METADATA_VERSION_WITH_IDS });
    }
    // Before version 4, to name a topic is to create it.
    const byName = {
      topics: some([...illegal, ...names]).map((name) => ({ name })),
      allowAutoTopicCreation: false,
    };
    return talk.ask('metadata', byName, { version: talk.versionOf('metadata', 4) });
  }

  function listTopics(): Promise<unknown> {
    const version = talk.versionOf('metadata');
    const view = (response: ResponseOf<'metadata'>) => ({
      ...response,
      topics: response.topics.filter(({ name }) => names.includes(name ?? '')),
    });
    return talk.ask('metadata', { topics: version === 0 ? [] : null }, { version, view });
  }

  /** A topic that was made anew starts from offset 0. Each record has a key, since the topic may be compacted. */
  async function produce(): Promise<unknown> {
    const records = await randomBatch(dice, { change: { key: Buffer.from('k') } });
    const topics = [{ name: dice.pick(names), partitions: [{ index: dice.below(3), records }] }];
    return talk.ask('produce', { transactionalId: null, acks: -1, timeoutMs: TIMEOUT_MS, topics });
  }

  await takeSteps(dice, STEPS, [
    [5, create],
    [2, remove],
    [2, grow],
    [1, replaceConfigs],
    [3, changeConfigs],
    [4, describeConfigs],
    [3, describeTopics],
    [1, listTopics],
    [4, produce],
    [1, () => talk.ask('describeCluster', { endpointType: mostly(dice, 1, 2, 3) })],
  ]);
  await talk.deleteTopics(names);
}

interface Config {
  readonly name: string;
  readonly value: string | null;
  readonly configSource: number;
}

function ownOf(configs: readonly Config[]): string[] {
  return configs.filter(({ configSource }) => configSource === TOPIC_SOURCE).map(summaryOf);
}

/** The order of a list means nothing. */
function summaryOf({ name, value, configSource }: Config): string {
  const origin = configSource === TOPIC_SOURCE ? 'its own' : 'inherited';
  return `${name}=${value?.split(',').sort().join()}, ${origin}`;
}
