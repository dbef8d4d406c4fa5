import { DEFAULT_QUORUMS, MAX_ENSEMBLE, type Quorums } from '@varve/bookie';
import {
  type CompactionSettings,
  type LogSettings,
  plainLocation,
  type SourceSettings,
  type TableSettings,
} from '@varve/log';
import { GiB, KiB, MiB } from '@varve/runtime';
import { z } from 'zod';
import { durationMs, fraction, onOff, sizeBytes, wholeNumber } from './quantities.ts';

export const MAX_PARTITIONS = 10_000;
export const UNLIMITED = -1;
/** As in Kafka: a local limit that is the same as the topic's whole retention. */
export const AS_RETENTION = -2;
const HOUR_MS = 3_600_000;
const SHORTEST_SEGMENT_MS = 1000;
const WEEK_MS = 7 * 24 * HOUR_MS;

const bookieCount = wholeNumber({ min: 1, max: MAX_ENSEMBLE });

/** Zero would stop a topic for good, and in Pulsar it means the opposite, so it is refused. */
function positiveLimit(quantity: typeof wholeNumber): z.ZodType<number> {
  return quantity({ min: UNLIMITED }).refine((value) => value !== 0, 'use more than 0, or -1 for no limit');
}

function oneOf<const Choice extends string>(...choices: Choice[]): z.ZodType<Choice> {
  return z.enum(choices, { error: `use one of ${choices.join(', ')}` });
}

const backlogPolicy = oneOf('hold', 'reject', 'evict');

const settingsSchema = z.strictObject({
  'retention.ms': durationMs({ min: UNLIMITED }),
  'retention.bytes': sizeBytes({ min: UNLIMITED }),
  'retention.paused': onOff,
  'storage.class': oneOf('ledger', 'tiered', 'diskless'),
  'local.retention.ms': durationMs({ min: AS_RETENTION }),
  'local.retention.bytes': sizeBytes({ min: AS_RETENTION }),
  'cleanup.policy': z.preprocess(
    (given) => (given === 'delete,compact' ? 'compact,delete' : given),
    oneOf('delete', 'compact', 'compact,delete'),
  ),
  'min.compaction.lag.ms': durationMs({ min: 0 }),
  'max.compaction.lag.ms': positiveLimit(durationMs),
  'min.cleanable.dirty.ratio': fraction,
  'delete.retention.ms': durationMs({ min: 0 }),
  'compaction.threshold.bytes': positiveLimit(sizeBytes),
  'table.enable': onOff,
  'table.freshness.ms': durationMs({ min: 2 * SHORTEST_SEGMENT_MS }),
  'table.snapshot.retention.ms': durationMs({ min: 1000 }),
  'table.delta.enable': onOff,
  'table.source': z
    .string('give it as text')
    .refine(
      (given) => given === '' || (given.includes(':') && plainLocation(given) !== undefined),
      "write it as s3://BUCKET/FOLDER, file:///DIR or a table's URL in a REST catalog",
    ),
  'table.source.poll.ms': durationMs({ min: 100 }),
  'table.source.changes': oneOf('stop', 'skip'),
  // As a number it would lose digits.
  'table.source.after': z
    .string("give a snapshot's id as text")
    .regex(/^(-?\d{1,19})?$/, "use a snapshot's id"),
  'max.message.bytes': positiveLimit(sizeBytes),
  'segment.ms': durationMs({ min: SHORTEST_SEGMENT_MS }),
  'segment.bytes': sizeBytes({ min: KiB, max: 16 * GiB }),
  'ledger.ensemble': bookieCount,
  'ledger.write.quorum': bookieCount,
  'ledger.ack.quorum': bookieCount,
  'num.partitions': wholeNumber({ min: 1, max: MAX_PARTITIONS }),
  'auto.create.topics.enable': onOff,
  deduplication: onOff,
  'message.ttl.ms': positiveLimit(durationMs),
  'backlog.bytes': sizeBytes({ min: UNLIMITED }),
  'backlog.bytes.policy': backlogPolicy,
  'backlog.ms': positiveLimit(durationMs),
  'backlog.ms.policy': backlogPolicy,
  'consumer.max.unacked': positiveLimit(wholeNumber),
  'subscription.max.unacked': positiveLimit(wholeNumber),
  'publish.rate.messages': positiveLimit(wholeNumber),
  'publish.rate.bytes': positiveLimit(sizeBytes),
  'dispatch.rate.messages': positiveLimit(wholeNumber),
  'dispatch.rate.bytes': positiveLimit(sizeBytes),
  'dispatch.rate.period.ms': durationMs({ min: 1000 }),
  'subscription.rate.messages': positiveLimit(wholeNumber),
  'subscription.rate.bytes': positiveLimit(sizeBytes),
  'subscription.rate.period.ms': durationMs({ min: 1000 }),
  // A total is shared, on each broker, by everything under the level that sets it.
  'total.publish.rate.messages': positiveLimit(wholeNumber),
  'total.publish.rate.bytes': positiveLimit(sizeBytes),
  'total.dispatch.rate.messages': positiveLimit(wholeNumber),
  'total.dispatch.rate.bytes': positiveLimit(sizeBytes),
  'tenant.storage.bytes': sizeBytes({ min: UNLIMITED }),
  'tenant.max.connections': positiveLimit(wholeNumber),
  'schema.compatibility': oneOf(
    'always-compatible',
    'always-incompatible',
    'backward',
    'backward-transitive',
    'forward',
    'forward-transitive',
    'full',
    'full-transitive',
  ),
  'schema.auto.update': onOff,
  'schema.required': onOff,
});
export type TopicSettings = z.infer<typeof settingsSchema>;
export type SettingName = keyof TopicSettings;

/** The settings given at one level: cluster, tenant, namespace or topic. */
export const overridesSchema = settingsSchema.partial();
export type SettingOverrides = z.infer<typeof overridesSchema>;

export const DEFAULT_SETTINGS: TopicSettings = {
  'retention.ms': WEEK_MS,
  'retention.bytes': UNLIMITED,
  'retention.paused': false,
  'storage.class': 'ledger',
  'local.retention.ms': 4 * HOUR_MS,
  'local.retention.bytes': AS_RETENTION,
  'cleanup.policy': 'delete',
  'min.compaction.lag.ms': 0,
  'max.compaction.lag.ms': UNLIMITED,
  'min.cleanable.dirty.ratio': 0.5,
  'delete.retention.ms': 24 * HOUR_MS,
  'compaction.threshold.bytes': UNLIMITED,
  'table.enable': false,
  'table.freshness.ms': 5 * 60_000,
  'table.snapshot.retention.ms': HOUR_MS,
  'table.delta.enable': false,
  'table.source': '',
  'table.source.poll.ms': 10_000,
  'table.source.changes': 'stop',
  'table.source.after': '',
  'max.message.bytes': UNLIMITED,
  'segment.ms': WEEK_MS,
  'segment.bytes': 256 * MiB,
  'ledger.ensemble': DEFAULT_QUORUMS.ensemble,
  'ledger.write.quorum': DEFAULT_QUORUMS.write,
  'ledger.ack.quorum': DEFAULT_QUORUMS.ack,
  'num.partitions': 1,
  'auto.create.topics.enable': true,
  deduplication: false,
  'message.ttl.ms': UNLIMITED,
  'backlog.bytes': UNLIMITED,
  'backlog.bytes.policy': 'hold',
  'backlog.ms': UNLIMITED,
  'backlog.ms.policy': 'hold',
  'consumer.max.unacked': UNLIMITED,
  'subscription.max.unacked': UNLIMITED,
  'publish.rate.messages': UNLIMITED,
  'publish.rate.bytes': UNLIMITED,
  'dispatch.rate.messages': UNLIMITED,
  'dispatch.rate.bytes': UNLIMITED,
  'dispatch.rate.period.ms': 1000,
  'subscription.rate.messages': UNLIMITED,
  'subscription.rate.bytes': UNLIMITED,
  'subscription.rate.period.ms': 1000,
  'total.publish.rate.messages': UNLIMITED,
  'total.publish.rate.bytes': UNLIMITED,
  'total.dispatch.rate.messages': UNLIMITED,
  'total.dispatch.rate.bytes': UNLIMITED,
  'tenant.storage.bytes': UNLIMITED,
  'tenant.max.connections': UNLIMITED,
  'schema.compatibility': 'full',
  'schema.auto.update': true,
  'schema.required': false,
};

/** A change to one of these can bring forward the upkeep of a partition that is not loaded. */
export const UPKEEP_SETTINGS: readonly SettingName[] = [
  'retention.ms',
  'retention.bytes',
  'retention.paused',
  'storage.class',
  'local.retention.ms',
  'local.retention.bytes',
  'cleanup.policy',
  'min.compaction.lag.ms',
  'max.compaction.lag.ms',
  'min.cleanable.dirty.ratio',
  'delete.retention.ms',
  'compaction.threshold.bytes',
  'table.enable',
  'table.freshness.ms',
  'table.snapshot.retention.ms',
  'table.delta.enable',
  'table.source',
  'table.source.poll.ms',
  'table.source.changes',
  'table.source.after',
  'message.ttl.ms',
  'backlog.bytes',
  'backlog.bytes.policy',
  'backlog.ms',
  'backlog.ms.policy',
];

/** They limit a tenant as a whole, so no level below it can set them. */
export const TENANT_SETTINGS: readonly SettingName[] = ['tenant.storage.bytes', 'tenant.max.connections'];

/** They are about one table, so no level above a topic can set them. */
export const TOPIC_SETTINGS: readonly SettingName[] = ['table.source', 'table.source.after'];

/** A topic that follows a table stores no records, so it has these whatever it would inherit. */
export const FIXED_WHILE_FOLLOWING: SettingOverrides = {
  'storage.class': 'ledger',
  'cleanup.policy': 'delete',
  'compaction.threshold.bytes': UNLIMITED,
  'table.enable': false,
  deduplication: false,
};

/** Later levels win. */
export function inherit(base: TopicSettings, ...levels: SettingOverrides[]): TopicSettings {
  const given = levels.flatMap((level) => Object.entries(level)).filter(([, value]) => value !== undefined);
  return given.length === 0 ? base : { ...base, ...Object.fromEntries(given) };
}

export function limitOf(setting: number | undefined): number {
  return setting === undefined || setting === UNLIMITED ? Number.POSITIVE_INFINITY : setting;
}

/** A topic can lower the broker's limit on a message or a batch, and cannot raise it. */
export function messageLimitOf(settings: TopicSettings, brokerLimit: number): number {
  return Math.min(limitOf(settings['max.message.bytes']), brokerLimit);
}

export function quorumsOf(settings: TopicSettings): Quorums {
  return {
    ensemble: settings['ledger.ensemble'],
    write: settings['ledger.write.quorum'],
    ack: settings['ledger.ack.quorum'],
  };
}

export function compactsByPolicy(settings: TopicSettings): boolean {
  return settings['cleanup.policy'] !== 'delete';
}

export function isDiskless(settings: TopicSettings): boolean {
  return settings['storage.class'] === 'diskless';
}

/** A table is made of a topic's objects, so the setting waits for a class that has some. */
export function hasTable(settings: TopicSettings): boolean {
  return settings['table.enable'] && settings['storage.class'] !== 'ledger';
}

export function followsTable(settings: TopicSettings): boolean {
  return settings['table.source'] !== '';
}

const BACKLOG_QUOTAS = ['backlog.bytes', 'backlog.ms'] as const;
export type BacklogQuota = (typeof BACKLOG_QUOTAS)[number];

/** Those that stop producers when they are passed. The others are not set, or evict. */
export function blockingQuotas(settings: TopicSettings): BacklogQuota[] {
  return BACKLOG_QUOTAS.filter(
    (quota) => settings[quota] !== UNLIMITED && settings[`${quota}.policy`] !== 'evict',
  );
}

/** Whether any broker takes its producers. Only the owner knows whether a quota or a cap stops them. */
export function takesGuests(settings: TopicSettings): boolean {
  const isCapped = settings['tenant.storage.bytes'] !== UNLIMITED;
  return isDiskless(settings) && !isCapped && blockingQuotas(settings).length === 0;
}

function compactionSettingsOf(settings: TopicSettings): CompactionSettings {
  const byPolicy = compactsByPolicy(settings);
  return {
    byPolicy,
    minLagMs: byPolicy ? settings['min.compaction.lag.ms'] : 0,
    maxLagMs: limitOf(byPolicy ? settings['max.compaction.lag.ms'] : UNLIMITED),
    minDirtyRatio: settings['min.cleanable.dirty.ratio'],
    tombstoneMs: settings['delete.retention.ms'],
    thresholdBytes: limitOf(settings['compaction.threshold.bytes']),
    isPaused: settings['retention.paused'],
  };
}

function tableSettingsOf(settings: TopicSettings): TableSettings {
  return {
    freshnessMs: settings['table.freshness.ms'],
    snapshotMs: settings['table.snapshot.retention.ms'],
    delta: settings['table.delta.enable'],
  };
}

function sourceSettingsOf(settings: TopicSettings): SourceSettings {
  return {
    url: settings['table.source'],
    pollMs: settings['table.source.poll.ms'],
    skipsChanges: settings['table.source.changes'] === 'skip',
    after: settings['table.source.after'] || undefined,
  };
}

export function logSettingsOf(settings: TopicSettings): LogSettings {
  const deletionLimit = (setting: number): number =>
    limitOf(settings['retention.paused'] ? UNLIMITED : setting);
  const evictionLimit = (quota: BacklogQuota): number =>
    deletionLimit(settings[`${quota}.policy`] === 'evict' ? settings[quota] : UNLIMITED);
  // Its users count on the latest record of each key for ever.
  const retentionLimit = (setting: number): number =>
    deletionLimit(settings['cleanup.policy'] === 'compact' ? UNLIMITED : setting);
  const localLimit = (limit: 'retention.ms' | 'retention.bytes'): number => {
    const local = settings[`local.${limit}`];
    return local === AS_RETENTION ? retentionLimit(settings[limit]) : deletionLimit(local);
  };
  const compaction = compactionSettingsOf(settings);
  const diskless = isDiskless(settings);
  const table = hasTable(settings) ? tableSettingsOf(settings) : undefined;
  // Only a closed segment is compacted, or converted.
  const closingMs = Math.min(compaction.maxLagMs, Math.floor(limitOf(table?.freshnessMs) / 2));
  return {
    quorums: quorumsOf(settings),
    segmentBytes: settings['segment.bytes'],
    segmentMs: Math.min(settings['segment.ms'], Math.max(closingMs, SHORTEST_SEGMENT_MS)),
    retentionMs: retentionLimit(settings['retention.ms']),
    retentionBytes: retentionLimit(settings['retention.bytes']),
    localRetentionMs: diskless ? deletionLimit(0) : localLimit('retention.ms'),
    localRetentionBytes: localLimit('retention.bytes'),
    // What a diskless partition still has on bookies is moved off them.
    tiered: settings['storage.class'] !== 'ledger',
    diskless,
    backlogMs: Math.min(deletionLimit(settings['message.ttl.ms']), evictionLimit('backlog.ms')),
    backlogBytes: evictionLimit('backlog.bytes'),
    deduplicates: settings.deduplication,
    compaction,
    table,
    source: followsTable(settings) ? sourceSettingsOf(settings) : undefined,
  };
}
