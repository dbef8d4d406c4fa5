import type { Records, RecordType } from '@varve/metadata';
import { z } from 'zod';
import { namespacePath, topicHash } from '../catalog/catalog-records.ts';
import type { NamespaceName, TopicName } from '../catalog/names.ts';
import { latestChildren } from '../metadata-outage.ts';

const bundleSchema = z.object({ owner: z.string(), epoch: z.int().positive() });
export type BundleRecord = z.infer<typeof bundleSchema>;

/** Replacing it deposes the owner, because each of an owner's commits checks its version. */
export const bundleRecord: RecordType<BundleRecord> = {
  name: 'bundle',
  format: 1,
  schema: bundleSchema,
};

export interface BundleName extends NamespaceName {
  readonly bundle: number;
}

/** Neighbouring partitions are in neighbouring bundles, so one topic spreads evenly. */
export function bundleOf(
  { tenant, namespace, topic, partition = 0 }: TopicName,
  bundles: number,
): BundleName {
  return { tenant, namespace, bundle: (topicHash(topic) + partition) % bundles };
}

/**
 * Only a bundle that has been used has a record there. It outlives its namespace: were its version to start
 * again, the commits of an owner from before could pass its check.
 */
export function bundlesPath(name: NamespaceName): string {
  return `${namespacePath(name)}/bundles`;
}

export function bundlePath(name: BundleName): string {
  return `${bundlesPath(name)}/${name.bundle}`;
}

export async function usedBundles(
  records: Records,
  { tenant, namespace }: NamespaceName,
): Promise<BundleName[]> {
  const numbers = await latestChildren(records, bundlesPath({ tenant, namespace }));
  return numbers.map((number) => ({ tenant, namespace, bundle: Number(number) }));
}
