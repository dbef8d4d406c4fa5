import { encodeName, type RecordType } from '@varve/metadata';
import { crc32c } from '@varve/runtime';
import { z } from 'zod';
import { grantSchema } from '../access/rights.ts';
import type { NamespaceName, TopicName } from './names.ts';
import { overridesSchema } from './topic-settings.ts';

const TOPIC_FOLDERS = 1024;

const parentFields = {
  settings: overridesSchema,
  /** Rises with each change to one of `UPKEEP_SETTINGS`. */
  upkeepEdits: z.int().nonnegative().optional(),
};

const tenantSchema = z.object({ ...parentFields, adminRoles: z.array(z.string()).optional() });
export type TenantRecord = z.infer<typeof tenantSchema>;
export const tenantRecord: RecordType<TenantRecord> = { name: 'tenant', format: 1, schema: tenantSchema };

const namespaceSchema = z.object({
  ...parentFields,
  bundles: z.int().positive(),
  grants: z.array(grantSchema).optional(),
  /** Nothing more can be created in it. */
  deleting: z.boolean().optional(),
});
export type NamespaceRecord = z.infer<typeof namespaceSchema>;
export const namespaceRecord: RecordType<NamespaceRecord> = {
  name: 'namespace',
  format: 1,
  schema: namespaceSchema,
};

const deadLetterPolicySchema = z.object({
  subscription: z.string(),
  /** A message that has been given back, or left behind, this many times goes to `topic`. */
  maxDeliveries: z.int().positive(),
  topic: z.string(),
});
export type DeadLetterPolicy = z.infer<typeof deadLetterPolicySchema>;

const topicSchema = z.object({
  /** From the ledger counter, so a topic that is created again gets a greater one. Message ids start from it. */
  id: z.int().positive(),
  /** Zero for a plain topic, which is stored as partition 0. */
  partitions: z.int().nonnegative(),
  /** While it grows: how many partitions may have subscriptions, though clients cannot see them all yet. */
  reserved: z.int().positive().optional(),
  settings: overridesSchema,
  /** Kafka's settings that have no effect here. They are kept only to be shown back. */
  inertSettings: z.record(z.string(), z.string()).optional(),
  grants: z.array(grantSchema).optional(),
  deadLetters: z.array(deadLetterPolicySchema).optional(),
  /** Where policies that have since been changed or removed sent letters, oldest first. */
  formerLetterTopics: z.array(deadLetterPolicySchema.omit({ maxDeliveries: true })).optional(),
});
export type TopicRecord = z.infer<typeof topicSchema>;
export const topicRecord: RecordType<TopicRecord> = { name: 'topic', format: 1, schema: topicSchema };

// No record is the parent of another, since a refused commit can leave its missing parents behind, empty.
export const TENANTS_PATH = '/catalog/tenants';

export function tenantRecordPath(tenant: string): string {
  return `${TENANTS_PATH}/${encodeName(tenant)}`;
}

export function namespacesPath(tenant: string): string {
  return `/catalog/namespaces/${encodeName(tenant)}`;
}

export function namespaceRecordPath({ tenant, namespace }: NamespaceName): string {
  return `${namespacesPath(tenant)}/${encodeName(namespace)}`;
}

/** The folder for all that is in a namespace. */
export function namespacePath({ tenant, namespace }: NamespaceName): string {
  return `/tenants/${encodeName(tenant)}/${encodeName(namespace)}`;
}

/** Its children are numbered folders, and theirs are topics. */
export function topicsPath(name: NamespaceName, nonPersistent: boolean | undefined): string {
  return `${namespacePath(name)}/${nonPersistent ? 'non-persistent-topics' : 'topics'}`;
}

/** It places a topic in a folder and in a bundle, so it can never change. */
export function topicHash(topic: string): number {
  return crc32c(Buffer.from(topic));
}

export function topicFolderOf(topic: string): number {
  return topicHash(topic) % TOPIC_FOLDERS;
}

export function topicFolderPath(name: NamespaceName, hash: number, nonPersistent = false): string {
  return `${topicsPath(name, nonPersistent)}/${hash % TOPIC_FOLDERS}`;
}

export function topicPath(name: TopicName): string {
  return `${topicFolderPath(name, topicHash(name.topic), name.nonPersistent)}/${encodeName(name.topic)}`;
}

/** The names of a topic's partitions. A plain topic is its own only partition. */
export function partitionsOf(name: TopicName, count: number): TopicName[] {
  if (count === 0) return [{ ...name, partition: undefined }];
  return Array.from({ length: count }, (_, partition) => ({ ...name, partition }));
}

/** How many partitions may have something stored. */
export function storedPartitions({ partitions, reserved = 0 }: TopicRecord): number {
  return Math.max(partitions, reserved);
}

/** A plain topic counts as one. */
export function partitionCountOf({ partitions }: Pick<TopicRecord, 'partitions'>): number {
  return Math.max(partitions, 1);
}

export function hasPartition(topic: Pick<TopicRecord, 'partitions'>, index: number): boolean {
  return index >= 0 && index < partitionCountOf(topic);
}
