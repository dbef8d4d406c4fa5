import { noObjectStore } from '@varve/log';
import { type Change, change } from '@varve/metadata';
import { BrokerError } from '../broker-error.ts';
import { type NamespaceName, quote, type TopicName } from '../catalog/names.ts';
import { LEVELS, type Level, type Levels, settingsFrom } from '../catalog/partition-info.ts';
import {
  DEFAULT_SETTINGS,
  limitOf,
  overridesSchema,
  quorumsOf,
  type SettingName,
  type SettingOverrides,
  TENANT_SETTINGS,
  type TopicSettings,
  UPKEEP_SETTINGS,
} from '../catalog/topic-settings.ts';
import { planChores } from '../ownership/chore-records.ts';
import { type AdminContext, commitPlan, type RecordPlace, readLatest } from './admin-context.ts';
import { unlessGone } from './partitions.ts';
import { namespacePlace, tenantPlace, topicPlace } from './places.ts';
import { checkSource } from './source-settings.ts';

const QUORUM_SETTINGS = ['ledger.ensemble', 'ledger.write.quorum', 'ledger.ack.quorum'] as const;
const LAG_SETTINGS = ['min.compaction.lag.ms', 'max.compaction.lag.ms'] as const;

export type Scope =
  | { readonly level: 'tenant'; readonly name: string }
  | { readonly level: 'namespace'; readonly name: NamespaceName }
  | { readonly level: 'topic'; readonly name: TopicName };

/** Null takes a setting away, so that it is inherited again. */
export type SettingChanges = { readonly [Name in SettingName]?: TopicSettings[Name] | null };

export interface SettingsView {
  /** What is set at this level. */
  readonly own: SettingOverrides;
  readonly effective: TopicSettings;
  /** The level that each setting comes from. One that is missing has its default. */
  readonly origins: Readonly<Partial<Record<SettingName, Level>>>;
}

/** The one place where settings are read and changed, whichever protocol asks. */
export class Settings {
  constructor(private readonly context: AdminContext) {}

  /** A partition has its topic's settings. */
  async get(scope: Scope): Promise<SettingsView> {
    const whole: Scope =
      scope.level === 'topic' ? { ...scope, name: { ...scope.name, partition: undefined } } : scope;
    const own = (await readLatest(this.context, placeOf(whole))).value.settings;
    return viewOf(await this.levelsAbove(scope), scope.level, own);
  }

  /** What a topic would have after the changes, or if it were created with them. It refuses as they would. */
  async preview(name: TopicName, changes: SettingChanges): Promise<SettingsView> {
    const before = (await unlessGone(this.context.catalog.topic(name)))?.settings;
    const above = await this.context.catalog.levelsAbove(name);
    return viewOf(above, 'topic', this.checkedMerge(above, 'topic', before, changes));
  }

  /** Loaded partitions take the change at once, with their clients connected. Others are visited if need be. */
  async change(scope: Scope, changes: SettingChanges): Promise<void> {
    const place = placeOf(scope);
    const above = await this.levelsAbove(scope);
    await commitPlan(this.context, place, async ({ value, version }) => {
      const settings = this.checkedMerge(above, scope.level, value.settings, changes);
      const hastensUpkeep = UPKEEP_SETTINGS.some((name) => settings[name] !== value.settings[name]);
      const upkeepEdits = (value.upkeepEdits ?? 0) + Number(hastensUpkeep);
      const edit = change.put(place.type, place.path, { ...value, settings, upkeepEdits }, version);
      return hastensUpkeep && scope.level === 'topic'
        ? [edit, ...(await this.reviewsOf(scope.name))]
        : [edit];
    });
  }

  private checkedMerge(
    above: Partial<Levels>,
    level: Level,
    existing: SettingOverrides | undefined,
    changes: SettingChanges,
  ): SettingOverrides {
    const before = existing ?? {};
    const merged = Object.entries({ ...before, ...changes }).filter(([, setting]) => setting != null);
    const settings = parseSettings(Object.fromEntries(merged));
    checkLevel(level, settings);
    checkSource(this.context, level, settings, existing);
    if (settings['storage.class'] !== before['storage.class']) checkClass(this.context, settings);
    if (QUORUM_SETTINGS.some((name) => settings[name] !== before[name]))
      checkQuorums(this.context, above, level, settings);
    if (LAG_SETTINGS.some((name) => settings[name] !== before[name])) checkLags(above, level, settings);
    return settings;
  }

  /** No broker watches a topic that is not loaded, so its owners are left word. */
  private async reviewsOf(name: TopicName): Promise<Change[]> {
    if (name.nonPersistent) return [];
    const { catalog, runtime } = this.context;
    const { bundles } = await catalog.namespace(name);
    const id = runtime.random.bytes(8).toString('hex');
    return planChores('review', name, await catalog.topic(name), bundles, id).changes;
  }

  private async levelsAbove(scope: Scope): Promise<Partial<Levels>> {
    const cluster = this.context.catalog.clusterSettings.overrides;
    if (scope.level === 'tenant') return { cluster };
    const { namespace, ...above } = await this.context.catalog.levelsAbove(scope.name);
    return scope.level === 'topic' ? { ...above, namespace } : above;
  }
}

export function viewOf(above: Partial<Levels>, level: Level, own: SettingOverrides): SettingsView {
  const levels: Partial<Levels> = { ...above, [level]: own };
  const origins = LEVELS.flatMap((each) => Object.keys(levels[each] ?? {}).map((name) => [name, each]));
  return { own, effective: settingsFrom(levels), origins: Object.fromEntries(origins) };
}

/** Reads settings as people give them, with units. A refusal names the setting. */
export function parseSettings(given: Readonly<Record<string, unknown>>): SettingOverrides {
  for (const name of Object.keys(given)) checkSettingName(name);
  const parsed = overridesSchema.safeParse(given);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new BrokerError('NOT_ALLOWED', `${issue?.path.join('.')} is invalid: ${issue?.message}`);
}

/** Like `parseSettings`, where null takes a setting away. */
export function parseSettingChanges(given: Readonly<Record<string, unknown>>): SettingChanges {
  const removed = Object.entries(given).filter(([, value]) => value === null);
  for (const [name] of removed) checkSettingName(name);
  const kept = Object.entries(given).filter(([, value]) => value !== null);
  return { ...parseSettings(Object.fromEntries(kept)), ...Object.fromEntries(removed) };
}

/** Of something that is being created. */
export function checkSettings(
  context: AdminContext,
  above: Partial<Levels>,
  level: Level,
  own: SettingOverrides,
): void {
  checkLevel(level, own);
  checkSource(context, level, own);
  checkClass(context, own);
  checkQuorums(context, above, level, own);
  if (LAG_SETTINGS.some((name) => own[name] !== undefined)) checkLags(above, level, own);
}

function checkLevel(level: Level, own: SettingOverrides): void {
  const misplaced = TENANT_SETTINGS.find((name) => own[name] !== undefined);
  if (level === 'tenant' || !misplaced) return;
  throw new BrokerError(
    'NOT_ALLOWED',
    `${misplaced} is invalid: set it on the tenant, and not on a ${level}`,
  );
}

function checkClass({ bucket }: AdminContext, own: SettingOverrides): void {
  if (bucket || (own['storage.class'] ?? 'ledger') === 'ledger') return;
  throw new BrokerError('NOT_ALLOWED', `storage.class is invalid: ${noObjectStore().message}`);
}

/** Refuses quorums with which no ledger could be written. */
function checkQuorums(
  { ledgers }: AdminContext,
  above: Partial<Levels>,
  level: Level,
  own: SettingOverrides,
): void {
  const quorums = quorumsOf(settingsFrom({ ...above, [level]: own }));
  const inherited = quorumsOf(settingsFrom(above));
  if (JSON.stringify(quorums) === JSON.stringify(inherited)) return;
  const { ensemble, write, ack } = quorums;
  const stated = `${QUORUM_SETTINGS.join(', ')} would be ${ensemble}, ${write}, ${ack}`;
  if (ensemble < write || write < ack) {
    throw new BrokerError('NOT_ALLOWED', `${stated}; each must be at least as great as the next`);
  }
  if (!ledgers.reachesEnough(quorums))
    throw new BrokerError('NOT_ALLOWED', `${stated}; there are too few bookies`);
}

function checkLags(above: Partial<Levels>, level: Level, own: SettingOverrides): void {
  const settings = settingsFrom({ ...above, [level]: own });
  const least = settings['min.compaction.lag.ms'];
  const most = limitOf(settings['max.compaction.lag.ms']);
  if (least <= most) return;
  throw new BrokerError(
    'NOT_ALLOWED',
    `${LAG_SETTINGS.join(', ')} would be ${least}, ${most}; the first must not be the greater`,
  );
}

function checkSettingName(name: string): void {
  if (!Object.hasOwn(DEFAULT_SETTINGS, name))
    throw new BrokerError('NOT_ALLOWED', `${quote(name)} is not a setting`);
}

/** All three kinds of record have settings, and a topic's drops the count of edits. */
function placeOf(
  scope: Scope,
): RecordPlace<{ settings: SettingOverrides; upkeepEdits?: number | undefined }> {
  if (scope.level === 'tenant') return tenantPlace(scope.name);
  return scope.level === 'namespace' ? namespacePlace(scope.name) : topicPlace(scope.name);
}
