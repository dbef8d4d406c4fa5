import { definitionSchema } from '@varve/log';
import { encodeName, type RecordType } from '@varve/metadata';
import type { SchemaDefinition } from '@varve/protocol/schema/terms';
import { z } from 'zod';
import { namespacePath, topicHash } from '../catalog/catalog-records.ts';
import type { NamespaceName, TopicName } from '../catalog/names.ts';
import { overridesSchema } from '../catalog/topic-settings.ts';

const FOLDERS = 1024;

const referenceShape = z.object({ name: z.string(), subject: z.string(), version: z.int() });
/** Its version counts from 1. */
export type SchemaReference = z.infer<typeof referenceShape>;

/** What a client gives. */
export interface Schema {
  readonly definition: SchemaDefinition;
  /** Kept for clients. They play no part in telling two schemas apart. */
  readonly properties: ReadonlyArray<{ readonly key: string; readonly value: string }>;
  /** What a Kafka client registered, if the definition's text had to be made from it. */
  readonly source?: string | undefined;
  /** Those of the source. The definition needs none. */
  readonly references?: readonly SchemaReference[] | undefined;
}

/** It is never changed. */
export const schemaRecord: RecordType<Schema> = {
  name: 'schema',
  format: 1,
  schema: z.object({
    definition: definitionSchema,
    properties: z.array(z.object({ key: z.string(), value: z.string() })),
    source: z.string().optional(),
    references: z.array(referenceShape).optional(),
  }),
};

const entryShape = z.object({
  version: z.int().nonnegative(),
  fingerprint: z.hex(),
  createdAt: z.number(),
  /** What Confluent's serializers call it. A non-persistent topic's have none, nor those older than the registry. */
  id: z.int().positive().optional(),
  /** The ids of the schemas that it refers to. */
  uses: z.array(z.int()).optional(),
});
export type HistoryEntry = z.infer<typeof entryShape>;

const historyShape = z.object({
  /** It outlives a deletion of the versions, since stored messages still carry their numbers. */
  nextVersion: z.int().nonnegative(),
  /** Oldest first. Each is added and removed in one commit with its schema's record. */
  entries: z.array(entryShape),
  /** Soft-deleted: no longer in force, but there for stored messages. Entries of one fingerprint share a record and an id. */
  deleted: z.array(entryShape).optional(),
  /** The rule, unless a topic has one of its own. */
  compatibility: overridesSchema.shape['schema.compatibility'],
});
export type History = z.infer<typeof historyShape>;
export const historyRecord: RecordType<History> = { name: 'schema history', format: 1, schema: historyShape };

/** Whose history has an id. It is added and removed in one commit with the entries that have the id. */
export const schemaIdRecord: RecordType<{ topic: string }> = {
  name: 'schema id',
  format: 1,
  schema: z.object({ topic: z.string() }),
};

export const ID_COUNTER_PATH = '/schema-id-counter';
export const FIRST_SCHEMA_ID = 1;
/** Java reads an id as signed. */
export const MAX_SCHEMA_ID = 2 ** 31 - 1;
export const idCounterRecord: RecordType<{ next: number }> = {
  name: 'schema id counter',
  format: 1,
  schema: z.object({ next: z.int().positive() }),
};

/** The soft-deleted too, oldest first. */
export function allEntriesOf({ entries, deleted = [] }: History): HistoryEntry[] {
  return [...deleted, ...entries].sort((a, b) => a.version - b.version);
}

/** It lies within the namespace, so an id leads nowhere from any other. */
export function schemaIdPath(name: NamespaceName, id: number): string {
  return `${namespacePath(name)}/schemas/ids/${id % FOLDERS}/${id}`;
}

/** Its children are numbered folders, and theirs are histories. */
export function historiesPath(name: NamespaceName): string {
  return `${namespacePath(name)}/schemas/histories`;
}

export function historyPath(name: TopicName): string {
  return pathOf(name, 'histories', subjectOf(name));
}

export function schemaPath(name: TopicName, { fingerprint }: HistoryEntry): string {
  return pathOf(name, 'versions', `${subjectOf(name)}-${fingerprint}`);
}

/** A topic's partitions share its schemas. No topic's own name has a slash. */
function subjectOf({ topic, nonPersistent }: TopicName): string {
  return nonPersistent ? `non-persistent/${topic}` : topic;
}

function pathOf(name: TopicName, family: string, key: string): string {
  return `${namespacePath(name)}/schemas/${family}/${topicHash(key) % FOLDERS}/${encodeName(key)}`;
}
