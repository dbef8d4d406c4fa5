import { DEFAULT_QUORUMS, MAX_ENSEMBLE, type Quorums } from '@varve/bookie';
import type { LogSettings } from '@varve/log';
import { GiB, KiB, MiB } from '@varve/runtime';
import { z } from 'zod';
import { durationMs, onOff, sizeBytes, wholeNumber } from './quantities.ts';

export const MAX_PARTITIONS = 10_000;
const UNLIMITED = -1;
const WEEK_MS = 7 * 86_400_000;

const bookieCount = wholeNumber({ min: 1, max: MAX_ENSEMBLE });

const settingsSchema = z.strictObject({
  'retention.ms': durationMs({ min: UNLIMITED }),
  'retention.bytes': sizeBytes({ min: UNLIMITED }),
  'segment.ms': durationMs({ min: 1000 }),
  'segment.bytes': sizeBytes({ min: KiB, max: 16 * GiB }),
  'ledger.ensemble': bookieCount,
  'ledger.write.quorum': bookieCount,
  'ledger.ack.quorum': bookieCount,
  'num.partitions': wholeNumber({ min: 1, max: MAX_PARTITIONS }),
  'auto.create.topics.enable': onOff,
});
export type TopicSettings = z.infer<typeof settingsSchema>;

/** The settings given at one level: cluster, tenant, namespace or topic. */
export const overridesSchema = settingsSchema.partial();
export type SettingOverrides = z.infer<typeof overridesSchema>;

export const DEFAULT_SETTINGS: TopicSettings = {
  'retention.ms': WEEK_MS,
  'retention.bytes': UNLIMITED,
  'segment.ms': WEEK_MS,
  'segment.bytes': 256 * MiB,
  'ledger.ensemble': DEFAULT_QUORUMS.ensemble,
  'ledger.write.quorum': DEFAULT_QUORUMS.write,
  'ledger.ack.quorum': DEFAULT_QUORUMS.ack,
  'num.partitions': 1,
  'auto.create.topics.enable': true,
};

/** Later levels win. */
export function inherit(base: TopicSettings, ...levels: SettingOverrides[]): TopicSettings {
  const given = levels.flatMap((level) => Object.entries(level)).filter(([, value]) => value !== undefined);
  return { ...base, ...Object.fromEntries(given) };
}

export function quorumsOf(settings: TopicSettings): Quorums {
  return {
    ensemble: settings['ledger.ensemble'],
    write: settings['ledger.write.quorum'],
    ack: settings['ledger.ack.quorum'],
  };
}

export function logSettingsOf(settings: TopicSettings): LogSettings {
  const limit = (value: number): number => (value === UNLIMITED ? Number.POSITIVE_INFINITY : value);
  return {
    quorums: quorumsOf(settings),
    segmentBytes: settings['segment.bytes'],
    segmentMs: settings['segment.ms'],
    retentionMs: limit(settings['retention.ms']),
    retentionBytes: limit(settings['retention.bytes']),
  };
}
