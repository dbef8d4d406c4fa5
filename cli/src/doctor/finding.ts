import type { DoctorFinding, Severity } from '@varve/broker';
import type { Facts } from './facts.ts';

const MAX_DETAILS = 10;

/** Each code, and the entry of the runbook that goes with it. */
export const RUNBOOK_ENTRIES = {
  'zookeeper-unreachable': 'zookeeper-down',
  restoring: 'zookeeper-down',
  'no-broker': 'dead-broker',
  'broker-down': 'dead-broker',
  'broker-not-ready': 'dead-broker',
  'broker-unexamined': 'upgrade',
  'bookie-down': 'dead-bookie',
  'zone-lost': 'lost-zone',
  'too-few-bookies': 'too-few-bookies',
  'certificate-expiring': 'expiring-certificate',
  'credentials-stale': 'stale-credentials',
  'issuer-unreachable': 'stale-credentials',
  'connections-refused': 'connection-limit',
  'retention-paused': 'full-disk',
  'disk-full': 'full-disk',
  'disk-nearly-full': 'full-disk',
  'storage-damaged': 'lost-entries',
  'entries-lost': 'lost-entries',
  'loss-recorded': 'lost-entries',
  'under-replicated': 'stalled-repair',
  'repair-paused': 'paused-repair',
  draining: 'stalled-repair',
  'subscription-stuck': 'stuck-subscription',
  'backlog-growing': 'growing-backlog',
  'no-consumer': 'stuck-subscription',
  'backlog-large': 'growing-backlog',
  'producers-blocked': 'backlog-quota',
  'tiering-failing': 'stalled-tiering',
  'compaction-failing': 'stalled-compaction',
  'connector-failing': 'failing-connector',
  'tenant-full': 'full-tenant',
  'tenant-nearly-full': 'full-tenant',
  'bundle-unloadable': 'unloadable-bundle',
  'topic-missing': 'refused-publishes',
  'topic-terminated': 'refused-publishes',
  'topic-refuses': 'refused-publishes',
  'topic-exclusive': 'refused-publishes',
  'topic-restricted': 'refused-publishes',
  'topic-unavailable': 'refused-publishes',
} as const;
export type Code = keyof typeof RUNBOOK_ENTRIES;

export type Rule = (facts: Facts) => DoctorFinding[];

export interface Words {
  /** What is so, and what comes of it. */
  readonly problem: string;
  /** One for each thing concerned, gravest first. */
  readonly details?: readonly string[];
  readonly remedy: string;
}

export function finding(
  severity: Severity,
  code: Code,
  { problem, details = [], remedy }: Words,
): DoctorFinding {
  const shown = details.slice(0, MAX_DETAILS);
  if (details.length > MAX_DETAILS) shown.push('and more');
  const runbook = `docs/runbook.md#${RUNBOOK_ENTRIES[code]}`;
  return { severity, code, problem, details: shown, remedy, runbook };
}

/** One finding for all the things that `details` name, and none if they name none. */
export function findingIfAny(severity: Severity, code: Code, words: Required<Words>): DoctorFinding[] {
  return words.details.length > 0 ? [finding(severity, code, words)] : [];
}
