import { MiB } from '@varve/runtime';
import { z } from 'zod';
import { withOverrides } from '../overrides.ts';

export interface RepairTuning {
  /** How long a bookie may be away before its ledgers are given to others. */
  readonly graceMs: number;
  /** The most that one bookie copies. */
  readonly bytesPerSecond: number;
  /** How long a writer has to leave a last fragment that needs mending, before it is fenced (L9). */
  readonly rollPatienceMs: number;
  /** The first wait before work that was held up is tried again. */
  readonly retryMs: number;
  /** From the end of one audit of all ledgers to the start of the next. */
  readonly auditIntervalMs: number;
  readonly auditLedgersPerSecond: number;
  /** How long another bookie has to answer. */
  readonly requestTimeoutMs: number;
}

export const DEFAULT_REPAIR_TUNING: RepairTuning = {
  graceMs: 10 * 60_000,
  bytesPerSecond: 32 * MiB,
  rollPatienceMs: 30_000,
  retryMs: 1000,
  auditIntervalMs: 24 * 3_600_000,
  auditLedgersPerSecond: 50,
  requestTimeoutMs: 10_000,
};

const positive = z.number().positive();
const tuningSchema: z.ZodType<RepairTuning> = z.object({
  graceMs: positive,
  bytesPerSecond: positive,
  rollPatienceMs: z.number().nonnegative(),
  retryMs: positive,
  auditIntervalMs: positive,
  auditLedgersPerSecond: positive,
  requestTimeoutMs: positive,
});

export function resolveRepairTuning(overrides: Partial<RepairTuning> = {}): RepairTuning {
  return withOverrides("repair's tuning", tuningSchema, DEFAULT_REPAIR_TUNING, overrides);
}
