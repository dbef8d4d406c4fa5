import { notAllowed } from '@varve/log';
import { toError } from '@varve/runtime';
import { BrokerError } from '../broker-error.ts';
import type { TopicName } from '../catalog/names.ts';
import type { Level } from '../catalog/partition-info.ts';
import {
  FIXED_WHILE_FOLLOWING,
  type SettingName,
  type SettingOverrides,
  TOPIC_SETTINGS,
} from '../catalog/topic-settings.ts';
import type { AdminContext } from './admin-context.ts';
import { onEachPartition } from './partitions.ts';

/**
 * A topic follows a table from its creation or never, so a table's rows and producers' records cannot race for offsets.
 * @param before is missing for what is being created
 */
export function checkSource(
  context: AdminContext,
  level: Level,
  own: SettingOverrides,
  before?: SettingOverrides,
): void {
  const misplaced = TOPIC_SETTINGS.find((name) => own[name]);
  if (misplaced && level !== 'topic') throw invalid(misplaced, `set it on a topic, and not on a ${level}`);
  const source = own['table.source'];
  if (before && Boolean(source) !== Boolean(before['table.source']))
    throw invalid(
      'table.source',
      'it is given when a topic is created, and can be changed but not added or taken away',
    );
  if (!source) return;
  for (const [name, fixed] of Object.entries(FIXED_WHILE_FOLLOWING)) {
    if ((own[name as SettingName] ?? fixed) !== fixed)
      throw invalid(name, "the topic's records stay in the table that it follows");
  }
  if (source !== before?.['table.source']) checkAllowed(context, source);
}

/** One order of rows needs one partition. */
export function checkSourcePartitions(name: TopicName, settings: SettingOverrides, partitions: number): void {
  if (!settings['table.source']) return;
  if (name.nonPersistent) throw invalid('table.source', 'a non-persistent topic cannot follow a table');
  if (partitions > 1)
    throw new BrokerError('NOT_ALLOWED', `a topic that follows a table has one partition, not ${partitions}`);
}

/** A partition has no deadline until its first load. Should this one fail, its first client's does as well. */
export async function beginFollowing(context: AdminContext, name: TopicName): Promise<void> {
  try {
    await onEachPartition(context, name, (partition) => context.owners.order(partition, 'open', {}));
  } catch (err) {
    context.runtime.logger.warn(
      { err, topic: name },
      'a new topic will not follow its table until it is used',
    );
  }
}

function checkAllowed({ sources }: AdminContext, source: string): void {
  try {
    if (!sources) throw notAllowed(source);
    sources.files.check(source);
  } catch (error) {
    throw invalid('table.source', toError(error).message);
  }
}

function invalid(name: string, reason: string): BrokerError {
  return new BrokerError('NOT_ALLOWED', `${name} is invalid: ${reason}`);
}
