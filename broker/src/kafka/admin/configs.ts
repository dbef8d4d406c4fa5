import type { OutgoingResponse, RequestOf } from '@varve/protocol/kafka';
import { parseSettingChanges, type SettingsView, viewOf } from '../../admin/settings.ts';
import { formatTopicName, quote, type TopicName } from '../../catalog/names.ts';
import { settingsFrom } from '../../catalog/partition-info.ts';
import { DEFAULT_SETTINGS, isDiskless, type TopicSettings } from '../../catalog/topic-settings.ts';
import type { Call, Handlers } from '../call.ts';
import { findTopic } from '../find-topic.ts';
import { KafkaError, refusalOf } from '../refusals.ts';
import { checkRepeats, forEachTopic } from '../request-parts.ts';
import { ADMIN_WORDING, audited, repeatedIn } from './changes.ts';
import { INERT_SETTINGS } from './inert-settings.ts';
import {
  type Config,
  configOf,
  describeSettings,
  type GivenConfig,
  listOf,
  parseConfigs,
  SOURCES,
  settingBehind,
} from './topic-configs.ts';

const TOPIC = 2;
const BROKER = 4;
const OPERATIONS = ['set', 'delete', 'append', 'subtract'] as const;
const CONFIG_WORDING = { ...ADMIN_WORDING, NOT_ALLOWED: 'invalidConfig' } as const;

interface Resource {
  readonly resourceType: number;
  readonly resourceName: string;
}

type Alteration = RequestOf<'incrementalAlterConfigs'>['resources'][number]['configs'][number];

/** What is to be set, and the names of what is to be taken away. */
interface Plan {
  readonly set: readonly GivenConfig[];
  readonly removed: readonly string[];
}

export const CONFIG_HANDLERS: Handlers<'describeConfigs' | 'alterConfigs' | 'incrementalAlterConfigs'> = {
  async describeConfigs({ resources, includeSynonyms }, call) {
    checkRepeats(resources.length - new Set(resources.map(({ resourceName }) => resourceName)).size);
    const results = await forEachTopic(resources, async ({ configurationKeys, ...resource }) => {
      try {
        const keys = new Set(configurationKeys);
        const wanted = (await describe(resource, call)).filter(
          ({ name }) => keys.size === 0 || keys.has(name),
        );
        const configs = includeSynonyms ? wanted : wanted.map((config) => ({ ...config, synonyms: [] }));
        return { ...resource, configs };
      } catch (error) {
        return { ...resource, ...refusalOf(error, call, ADMIN_WORDING), configs: [] };
      }
    });
    return { results };
  },

  /** What it does not name goes back to being inherited, but for a class that Kafka's tools do not know to name. */
  alterConfigs: ({ resources, validateOnly }, call) =>
    alterAll(resources, validateOnly, call, ({ configs }, { own, effective }) => ({
      set: configs.map(withValue),
      removed: [
        ...Object.keys(own).filter((name) => name !== 'storage.class' || !isDiskless(effective)),
        ...INERT_SETTINGS.keys(),
      ],
    })),

  incrementalAlterConfigs: ({ resources, validateOnly }, call) =>
    alterAll(resources, validateOnly, call, ({ configs }, view) => planOf(configs, view)),
};

async function describe({ resourceType, resourceName }: Resource, call: Call): Promise<Config[]> {
  if (resourceType === BROKER) return resourceName === '' ? [] : describeBroker(call);
  const { name, record } = await findTopic(call, topicOf({ resourceType, resourceName }), 'use');
  const view = viewOf(await call.broker.catalog.levelsAbove(name), 'topic', record.settings);
  return describeSettings(view, record.inertSettings ?? {});
}

/** The few that Kafka's libraries ask a broker for. They are those of the connection's namespace. */
async function describeBroker({ broker, visit, namespace }: Call): Promise<Config[]> {
  const maySee = await broker.access.allows(visit.role, { right: 'use', place: namespace });
  const above = maySee ? await broker.catalog.levelsAbove(namespace) : {};
  const settings = settingsFrom({ cluster: broker.catalog.clusterSettings.overrides, ...above });
  const values = {
    'auto.create.topics.enable': settings['auto.create.topics.enable'],
    'default.replication.factor': settings['ledger.write.quorum'],
    'log.cleanup.policy': settings['cleanup.policy'],
    'log.retention.bytes': settings['retention.bytes'],
    'log.retention.ms': settings['retention.ms'],
    'log.roll.ms': settings['segment.ms'],
    'log.segment.bytes': settings['segment.bytes'],
    'min.insync.replicas': settings['ledger.ack.quorum'],
    'num.partitions': settings['num.partitions'],
  };
  return Object.entries(values).map(([name, value]) => ({
    ...configOf(name, value, SOURCES.broker),
    readOnly: true,
  }));
}

function topicOf({ resourceType, resourceName }: Resource): string {
  if (resourceType === TOPIC) return resourceName;
  const remedy = 'use "varve namespace set" for what topics inherit';
  throw new KafkaError('invalidRequest', `only topics have configs of their own in Varve; ${remedy}`);
}

async function alterAll<Given extends Resource & { readonly configs: readonly GivenConfig[] }>(
  resources: readonly Given[],
  validateOnly: boolean,
  call: Call,
  plan: (resource: Given, view: SettingsView) => Plan,
): Promise<OutgoingResponse<'alterConfigs'>> {
  const checkOnce = repeatedIn(resources.map(({ resourceName }) => resourceName));
  const results = await forEachTopic(resources, async (resource) => {
    const { resourceType, resourceName, configs } = resource;
    try {
      checkOnce(resourceName);
      const { name } = await findTopic(call, topicOf(resource), 'administer');
      const checkConfigOnce = repeatedIn(configs.map((config) => config.name));
      for (const config of configs) checkConfigOnce(config.name);
      const view = await call.broker.admin.settings.get({ level: 'topic', name });
      await alter(name, plan(resource, view), view.effective, validateOnly, call);
      return { resourceType, resourceName };
    } catch (error) {
      return { resourceType, resourceName, ...refusalOf(error, call, CONFIG_WORDING) };
    }
  });
  return { results };
}

function planOf(alterations: readonly Alteration[], { effective }: SettingsView): Plan {
  const set: GivenConfig[] = [];
  const removed: string[] = [];
  for (const { name, operation: number, value } of alterations) {
    const operation = OPERATIONS[number];
    if (operation === undefined) throw new KafkaError('invalidRequest', `there is no operation ${number}`);
    if (operation === 'delete') removed.push(name);
    else if (operation === 'set' || value === null) set.push(withValue({ name, value }));
    else if (name !== 'cleanup.policy') throw new KafkaError('invalidConfig', `${quote(name)} is not a list`);
    else set.push({ name, value: edited(effective[name], operation, value) });
  }
  return { set, removed };
}

function withValue(config: GivenConfig): GivenConfig {
  if (config.value !== null) return config;
  throw new KafkaError('invalidRequest', `${quote(config.name)} has no value`);
}

function edited(list: string, operation: 'append' | 'subtract', items: string): string {
  if (operation === 'append') return `${list},${items}`;
  const kept = listOf(list).filter((item) => !listOf(items).includes(item));
  return kept.join(',');
}

async function alter(
  name: TopicName,
  { set, removed }: Plan,
  present: TopicSettings,
  validateOnly: boolean,
  call: Call,
): Promise<void> {
  const { admin } = call.broker;
  const { settings, inert } = parseConfigs(set, present);
  // To take away what was never there is no mistake.
  const removals = removed
    .map((each) => settingBehind(each, present))
    .filter((each) => Object.hasOwn(DEFAULT_SETTINGS, each))
    .map((each) => [each, null]);
  const changes = parseSettingChanges({ ...Object.fromEntries(removals), ...settings });
  await admin.settings.preview(name, changes);
  if (validateOnly) return;
  await audited(call, `AlterConfigs ${formatTopicName(name)}`, { changes }, async () => {
    await admin.settings.change({ level: 'topic', name }, changes);
    await admin.topics.edit(name, (topic) => {
      const kept = Object.entries(topic.inertSettings ?? {}).filter(([each]) => !removed.includes(each));
      return { ...topic, inertSettings: { ...Object.fromEntries(kept), ...inert } };
    });
  });
}
