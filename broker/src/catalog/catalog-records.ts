import { encodeName, type RecordType } from '@varve/metadata';
import { crc32c } from '@varve/runtime';
import { z } from 'zod';
import type { NamespaceName, TopicName } from './names.ts';
import { overridesSchema } from './topic-settings.ts';

const TOPIC_FOLDERS = 1024;

const tenantSchema = z.object({ settings: overridesSchema });
export const tenantRecord: RecordType<z.infer<typeof tenantSchema>> = {
  name: 'tenant',
  format: 1,
  schema: tenantSchema,
};

const namespaceSchema = z.object({ bundles: z.int().positive(), settings: overridesSchema });
export type NamespaceRecord = z.infer<typeof namespaceSchema>;
export const namespaceRecord: RecordType<NamespaceRecord> = {
  name: 'namespace',
  format: 1,
  schema: namespaceSchema,
};

const topicSchema = z.object({
  /** From the ledger counter, so a topic that is created again gets a greater one. Message ids start from it. */
  id: z.int().positive(),
  /** Zero for a plain topic, which is stored as partition 0. */
  partitions: z.int().nonnegative(),
  settings: overridesSchema,
});
export type TopicRecord = z.infer<typeof topicSchema>;
export const topicRecord: RecordType<TopicRecord> = { name: 'topic', format: 1, schema: topicSchema };

export const TENANTS_PATH = '/tenants';

export function tenantPath(tenant: string): string {
  return `${TENANTS_PATH}/${encodeName(tenant)}`;
}

export function namespacePath({ tenant, namespace }: NamespaceName): string {
  return `${tenantPath(tenant)}/${encodeName(namespace)}`;
}

/** It places a topic in a folder and in a bundle, so it can never change. */
export function topicHash(topic: string): number {
  return crc32c(Buffer.from(topic));
}

export function topicPath(name: TopicName): string {
  return `${namespacePath(name)}/topics/${topicHash(name.topic) % TOPIC_FOLDERS}/${encodeName(name.topic)}`;
}
