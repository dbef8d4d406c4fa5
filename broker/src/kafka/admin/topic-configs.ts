import type { OutgoingResponse } from '@varve/protocol/kafka';
import { GiB, hasCode, toError } from '@varve/runtime';
import { parseSettings, type SettingsView } from '../../admin/settings.ts';
import { quote } from '../../catalog/names.ts';
import {
  DEFAULT_SETTINGS,
  isDiskless,
  type SettingName,
  type SettingOverrides,
  TENANT_SETTINGS,
  type TopicSettings,
  UNLIMITED,
} from '../../catalog/topic-settings.ts';
import { KafkaError } from '../refusals.ts';
import { checkedInertValue, INERT_SETTINGS, LONG_MAX } from './inert-settings.ts';

export const SOURCES = { topic: 1, cluster: 3, broker: 4, fallback: 5 } as const;
const TYPES = { boolean: 1, string: 2, long: 5, double: 6, list: 7 } as const;

/** Kafka takes values that Varve has no room for. They are brought to the nearest that it has. */
const BOUNDS: { readonly [Name in SettingName]?: readonly [min: number, max: number] } = {
  'retention.ms': [Number.NEGATIVE_INFINITY, Number.MAX_SAFE_INTEGER],
  'retention.bytes': [-1, Number.MAX_SAFE_INTEGER],
  'local.retention.ms': [Number.NEGATIVE_INFINITY, Number.MAX_SAFE_INTEGER],
  'local.retention.bytes': [Number.NEGATIVE_INFINITY, Number.MAX_SAFE_INTEGER],
  'min.compaction.lag.ms': [Number.NEGATIVE_INFINITY, Number.MAX_SAFE_INTEGER],
  'max.compaction.lag.ms': [Number.NEGATIVE_INFINITY, Number.MAX_SAFE_INTEGER],
  'delete.retention.ms': [Number.NEGATIVE_INFINITY, Number.MAX_SAFE_INTEGER],
  'segment.ms': [1000, Number.MAX_SAFE_INTEGER],
  'segment.bytes': [Number.NEGATIVE_INFINITY, 16 * GiB],
};

/** Kafka's switch for `storage.class`. */
const REMOTE_STORAGE = 'remote.storage.enable';
const ALWAYS_REMOTE = `${REMOTE_STORAGE} is invalid: a diskless topic is always remote; set storage.class to change that`;

/** Kafka has its greatest number for no limit. */
const MAX_LAG = 'max.compaction.lag.ms';

export type InertSettings = Readonly<Record<string, string>>;
export type Config = OutgoingResponse<'describeConfigs'>['results'][number]['configs'][number];

export interface GivenConfig {
  readonly name: string;
  readonly value: string | null;
}

/**
 * Sorts Kafka's configs into Varve's settings and those with no effect. Any other is refused by name.
 * @param present what the topic has, or would inherit
 */
export function parseConfigs(
  configs: readonly GivenConfig[],
  present: TopicSettings,
): {
  settings: SettingOverrides;
  inert: InertSettings;
} {
  const settings = new Map<string, unknown>();
  const inert = new Map<string, string>();
  let isRemote: boolean | undefined;
  for (const { name, value } of configs) {
    if (value === null) throw new KafkaError('invalidConfig', `${quote(name)} has no value`);
    if (INERT_SETTINGS.has(name)) inert.set(name, checkedInertValue(name, value.trim()));
    else if (name === REMOTE_STORAGE) isRemote = parseSwitch(value.trim());
    else settings.set(name, normalised(name, value.trim()));
  }
  // Tools send back all that was described to them, and so both names.
  if (isRemote !== undefined && !settings.has('storage.class')) {
    if (!isDiskless(present)) settings.set('storage.class', isRemote ? 'tiered' : 'ledger');
    else if (!isRemote) throw new KafkaError('invalidConfig', ALWAYS_REMOTE);
  }
  try {
    return { settings: parseSettings(Object.fromEntries(settings)), inert: Object.fromEntries(inert) };
  } catch (error) {
    return asInvalidConfig(error);
  }
}

export function asInvalidConfig(error: unknown): never {
  throw hasCode(error, 'NOT_ALLOWED') ? new KafkaError('invalidConfig', toError(error).message) : error;
}

export function describeSettings({ effective, origins }: SettingsView, inert: InertSettings): Config[] {
  const names = (Object.keys(effective) as SettingName[]).filter((name) => !TENANT_SETTINGS.includes(name));
  const sourceOf = (name: SettingName): number => {
    if (origins[name] === 'topic') return SOURCES.topic;
    return effective[name] === DEFAULT_SETTINGS[name] ? SOURCES.fallback : SOURCES.cluster;
  };
  const valueFor = (name: SettingName): string | number | boolean =>
    name === MAX_LAG && effective[name] === UNLIMITED ? LONG_MAX : effective[name];
  const settings = names.map((name) => configOf(name, valueFor(name), sourceOf(name)));
  const remote = configOf(REMOTE_STORAGE, effective['storage.class'] !== 'ledger', sourceOf('storage.class'));
  const others = [...INERT_SETTINGS].map(([name, [fallback]]) =>
    configOf(name, inert[name] ?? fallback, name in inert ? SOURCES.topic : SOURCES.fallback),
  );
  return [...settings, remote, ...others];
}

export function configOf(name: string, value: string | number | boolean, source: number): Config {
  const text = String(value);
  return {
    name,
    value: text,
    readOnly: false,
    configSource: source,
    isSensitive: false,
    synonyms: [{ name, value: text, source }],
    configType: typeOf(name, text),
  };
}

/** The setting that goes when a config is taken away. */
export function settingBehind(name: string, present: TopicSettings): string {
  return name === REMOTE_STORAGE && !isDiskless(present) ? 'storage.class' : name;
}

function parseSwitch(isRemote: string): boolean {
  if (/^(true|false)$/i.test(isRemote)) return isRemote.toLowerCase() === 'true';
  throw new KafkaError('invalidConfig', `${REMOTE_STORAGE} is invalid: use true or false`);
}

function typeOf(name: string, value: string): number {
  if (name.endsWith('cleanup.policy')) return TYPES.list;
  if (name.endsWith('.ratio')) return TYPES.double;
  if (value === 'true' || value === 'false') return TYPES.boolean;
  return /^-?\d+$/.test(value) ? TYPES.long : TYPES.string;
}

function normalised(name: string, value: string): string | number {
  if (name === 'cleanup.policy') return [...new Set(listOf(value))].sort().join(',');
  if (name === MAX_LAG && value === LONG_MAX) return UNLIMITED;
  const bounds = Object.hasOwn(BOUNDS, name) ? BOUNDS[name as SettingName] : undefined;
  if (!bounds || !/^-?[1-9]\d*$/.test(value)) return value;
  const number = Number(value);
  // Less than none is a mistake, and is left to be refused.
  return number < 0 && bounds[0] > 0 ? value : Math.min(Math.max(number, bounds[0]), bounds[1]);
}

export function listOf(value: string): string[] {
  const items = value.split(',').map((item) => item.trim());
  return items.filter((item) => item !== '');
}
