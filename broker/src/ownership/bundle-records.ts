import type { RecordType } from '@varve/metadata';
import { z } from 'zod';
import { namespacePath, topicHash } from '../catalog/catalog-records.ts';
import type { NamespaceName, TopicName } from '../catalog/names.ts';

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

/** Only a bundle that has been used has a record there. */
export function bundlesPath(name: NamespaceName): string {
  return `${namespacePath(name)}/bundles`;
}

export function bundlePath(name: BundleName): string {
  return `${bundlesPath(name)}/${name.bundle}`;
}
