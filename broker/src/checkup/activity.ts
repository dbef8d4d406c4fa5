import { z } from 'zod';
import type { BrokerContext } from '../broker-context.ts';
import { formatNamespaceName } from '../catalog/names.ts';
import type { Tenure } from '../ownership/tenure.ts';

const MAX_LISTED_BUNDLES = 1024;

const amount = z.number().nonnegative();
const flow = z.object({ messages: amount, bytes: amount, messagesPerSecond: amount, bytesPerSecond: amount });

/** What a broker is doing now. Unlike a checkup it visits no partition, so it costs the same however many there are. */
export const activitySchema = z.object({
  brokerId: z.string(),
  published: flow.describe('Totals count from when the broker started.'),
  delivered: flow,
  bundles: z
    .array(z.object({ namespace: z.string(), bundle: z.int().nonnegative(), load: amount }))
    .describe(`The busiest ${MAX_LISTED_BUNDLES} that it owns.`),
});
export type Activity = z.infer<typeof activitySchema>;

export function activityOf(
  brokerId: string,
  { published, delivered }: BrokerContext['totals'],
  tenures: readonly Tenure[],
): Activity {
  const bundles = tenures.map(({ name, load }) => ({
    namespace: formatNamespaceName(name),
    bundle: name.bundle,
    load,
  }));
  bundles.sort((a, b) => b.load - a.load);
  return {
    brokerId,
    published: published.flow,
    delivered: delivered.flow,
    bundles: bundles.slice(0, MAX_LISTED_BUNDLES),
  };
}
