import type { DeadLetterPolicy, TopicRecord } from './catalog-records.ts';
import type { TopicName } from './names.ts';
import {
  DEFAULT_SETTINGS,
  FIXED_WHILE_FOLLOWING,
  inherit,
  type SettingOverrides,
  type TopicSettings,
} from './topic-settings.ts';

/** Later ones win. */
export const LEVELS = ['cluster', 'tenant', 'namespace', 'topic'] as const;
export type Level = (typeof LEVELS)[number];

/** What each level sets itself. */
export type Levels = Readonly<Record<Level, SettingOverrides>>;

/** One partition of a topic that exists. */
export interface PartitionInfo {
  readonly name: TopicName;
  readonly topicId: number;
  readonly settings: TopicSettings;
  readonly levels: Levels;
  readonly deadLetters: readonly DeadLetterPolicy[];
}

export function settingsFrom(levels: Partial<Levels>): TopicSettings {
  const fixed = levels.topic?.['table.source'] ? FIXED_WHILE_FOLLOWING : {};
  return inherit(DEFAULT_SETTINGS, ...LEVELS.map((level) => levels[level] ?? {}), fixed);
}

export function describePartition(
  name: TopicName,
  above: Omit<Levels, 'topic'>,
  { id, settings, deadLetters = [] }: TopicRecord,
): PartitionInfo {
  const levels = { ...above, topic: settings };
  return { name, topicId: id, settings: settingsFrom(levels), levels, deadLetters };
}
