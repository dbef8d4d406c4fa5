import { z } from 'zod';
import type { SettingChanges } from '../../admin/settings.ts';
import { quote } from '../../catalog/names.ts';
import {
  AS_RETENTION,
  DEFAULT_SETTINGS,
  isDiskless,
  type TopicSettings,
  UNLIMITED,
} from '../../catalog/topic-settings.ts';
import { type Policy, policy } from './policy.ts';
import { inUnits, SECOND_MS } from './policy-units.ts';
import { Refusal } from './refusals.ts';

// Pulsar offloads a ledger once a threshold is passed, and deletes it some time later. Varve copies every segment as
// it closes, so any threshold turns tiering on, and its amount goes to the setting that bounds the same thing.

/** Any that is negative turns its policy off. */
const threshold = z.int().max(Number.MAX_SAFE_INTEGER / SECOND_MS);
const lag = z.int();

const classFor = (...thresholds: (number | null | undefined)[]): SettingChanges => ({
  'storage.class': thresholds.some((amount) => (amount ?? UNLIMITED) >= 0) ? 'tiered' : 'ledger',
});
const isTiered = (settings: TopicSettings): boolean => settings['storage.class'] === 'tiered';

/** `pulsar-admin` sends both thresholds, one at a time. So a negative one must not undo the other. */
const classBeside = (amount: number, other: number | undefined): SettingChanges =>
  amount < 0 && other !== undefined ? {} : classFor(amount);

// Zero asks for an offload as soon as can be, and so for no limit of its own.
const bySize = (bytes: number): SettingChanges => ({
  'local.retention.bytes': bytes < 0 ? null : bytes || AS_RETENTION,
});
const byAge = (seconds: number): SettingChanges => (seconds > 0 ? { 'segment.ms': seconds * SECOND_MS } : {});
const byLag = (ms: number): SettingChanges => ({ 'local.retention.ms': Math.max(ms, UNLIMITED) });

// A diskless topic is shown as one that offloads everything at once.
function sizeOf(settings: TopicSettings): number {
  if (isDiskless(settings)) return 0;
  return isTiered(settings) ? Math.max(settings['local.retention.bytes'], 0) : UNLIMITED;
}

function lagOf(settings: TopicSettings): number {
  return isDiskless(settings) ? 0 : Math.max(settings['local.retention.ms'], UNLIMITED);
}

function ageOf(settings: TopicSettings): number {
  if (isDiskless(settings)) return 0;
  if (!isTiered(settings)) return UNLIMITED;
  const segmentMs = settings['segment.ms'];
  return segmentMs === DEFAULT_SETTINGS['segment.ms'] ? 0 : inUnits(segmentMs, SECOND_MS);
}

const bucketName = z.string().nullish();

export const OFFLOAD_POLICIES = policy({
  route: { namespace: 'offloadPolicies', topic: 'offloadPolicies' },
  field: 'offload_policies',
  settings: ['storage.class', 'local.retention.bytes', 'local.retention.ms'],
  body: z.object({
    managedLedgerOffloadThresholdInBytes: lag.nullish(),
    managedLedgerOffloadThresholdInSeconds: threshold.nullish(),
    managedLedgerOffloadDeletionLagInMillis: lag.nullish(),
    managedLedgerOffloadBucket: bucketName,
    s3ManagedLedgerOffloadBucket: bucketName,
    gcsManagedLedgerOffloadBucket: bucketName,
  }),
  check(body, { objectStoreUrl = '' }) {
    const named = [
      body.managedLedgerOffloadBucket,
      body.s3ManagedLedgerOffloadBucket,
      body.gcsManagedLedgerOffloadBucket,
    ];
    const other = named.find((bucket) => bucket && !`${objectStoreUrl}/`.startsWith(`s3://${bucket}/`));
    if (!other) return;
    const problem = `the bucket ${quote(other)} is not the one that the brokers were given`;
    throw new Refusal(
      'preconditionFailed',
      `${problem}; a cluster has one object store, so name that or none`,
    );
  },
  toSettings({
    managedLedgerOffloadThresholdInBytes: bytes,
    managedLedgerOffloadThresholdInSeconds: seconds,
    managedLedgerOffloadDeletionLagInMillis: lagMs,
  }) {
    const deletion = typeof lagMs === 'number' ? byLag(lagMs) : { 'local.retention.ms': null };
    return {
      ...classFor(bytes, seconds),
      ...bySize(bytes ?? UNLIMITED),
      ...byAge(seconds ?? 0),
      ...deletion,
    };
  },
  fromSettings: (settings) => ({
    managedLedgerOffloadThresholdInBytes: sizeOf(settings),
    managedLedgerOffloadThresholdInSeconds: ageOf(settings),
    managedLedgerOffloadDeletionLagInMillis: lagOf(settings),
  }),
});

export const OFFLOAD_POLICY_TABLE: readonly Policy[] = [
  OFFLOAD_POLICIES,
  policy({
    route: { namespace: 'offloadThreshold' },
    field: 'offload_threshold',
    unset: UNLIMITED,
    settings: ['storage.class', 'local.retention.bytes'],
    body: z.int(),
    toSettings: (bytes, own) => ({ ...classBeside(bytes, own['segment.ms']), ...bySize(bytes) }),
    fromSettings: sizeOf,
  }),
  policy({
    route: { namespace: 'offloadThresholdInSeconds' },
    field: 'offload_threshold_in_seconds',
    unset: UNLIMITED,
    settings: ['storage.class'],
    body: threshold,
    toSettings: (seconds, own) => ({
      ...classBeside(seconds, own['local.retention.bytes']),
      ...byAge(seconds),
    }),
    fromSettings: ageOf,
  }),
  policy({
    route: { namespace: 'offloadDeletionLagMs' },
    field: 'offload_deletion_lag_ms',
    settings: ['local.retention.ms'],
    body: lag,
    toSettings: byLag,
    fromSettings: lagOf,
  }),
];
