import { BrokerError, type Plan } from '@varve/broker';
import { assumptionsOf, planSchema } from './assumptions.ts';
import { estimateAll } from './estimate.ts';

const CURVE_STEPS = 40;
const SHORTEST_CURVE_MS = 86_400_000;

/** The curve goes to twice the retention that was asked about, so that it shows where the designs cross. */
export function planFor(options: Readonly<Record<string, string>>): Plan {
  const parsed = planSchema.safeParse(options);
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    throw new BrokerError(
      'NOT_ALLOWED',
      `${issue?.path.join('.') || 'the query'} is invalid: ${issue?.message}`,
    );
  }
  const assumptions = assumptionsOf(parsed.data);
  const longestMs = Math.max(2 * assumptions.retention, SHORTEST_CURVE_MS);
  const byRetention = Array.from({ length: CURVE_STEPS + 1 }, (_, step) => {
    const retention = (longestMs * step) / CURVE_STEPS;
    const totals = estimateAll({ ...assumptions, retention }).map(({ cost }) => cost.total);
    return { retentionMs: retention, totals };
  });
  return { assumptions, estimates: estimateAll(assumptions).map((each) => ({ ...each })), byRetention };
}
