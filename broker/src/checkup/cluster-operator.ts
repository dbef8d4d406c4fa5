import type { BookieState, RepairState } from '@varve/bookie/cluster';
import type { TopicName } from '../catalog/names.ts';
import type { BrokerStatus } from '../peers/broker-status.ts';
import type { Activity } from './activity.ts';

/** A week. For longer, pause with no end. */
export const PAUSE_MS = { min: 1000, max: 7 * 86_400_000 };

/** From worst to mildest. Only a `critical` finding means that something fails now. */
export const SEVERITIES = ['critical', 'warning', 'note'] as const;
export type Severity = (typeof SEVERITIES)[number];

/** Names in its texts are as their owners wrote them. */
export interface DoctorFinding {
  readonly severity: Severity;
  /** For scripts: it stays the same between releases. */
  readonly code: string;
  readonly problem: string;
  readonly details: string[];
  readonly remedy: string;
  readonly runbook: string;
}

export interface DoctorReport {
  readonly status: 'healthy' | 'warning' | 'critical';
  readonly summary: string;
  /** Worst first. */
  readonly findings: DoctorFinding[];
}

/** The nodes as they are now. A standalone server is one of each, and has no repair. */
export interface Overview {
  readonly brokers: readonly (BrokerStatus & { readonly activity: Activity | undefined })[];
  readonly bookies: readonly BookieState[];
  readonly repair?: RepairState | undefined;
}

/** What `varve plan --json` prints, and each design's monthly cost if records were kept for other times. */
export interface Plan {
  readonly assumptions: Readonly<Record<string, unknown>>;
  readonly estimates: readonly Readonly<Record<string, unknown>>[];
  readonly byRetention: readonly { readonly retentionMs: number; readonly totals: readonly number[] }[];
}

/** What a broker's API offers beyond the broker's own reach. Whoever wires the process together provides it. */
export interface ClusterOperator {
  examine(topic: TopicName | undefined): Promise<DoctorReport>;
  overview(): Promise<Overview>;
  /** Takes the options of `varve plan`, and rejects with `NOT_ALLOWED` if one is wrong. */
  plan(options: Readonly<Record<string, string>>): Promise<Plan>;
  /** A standalone server has none. Times are milliseconds since the epoch. */
  readonly repair?: {
    pause(durationMs: number | undefined): Promise<{ since: number; until?: number | undefined }>;
    /** Resolves to whether it was paused. */
    resume(): Promise<boolean>;
  };
}
