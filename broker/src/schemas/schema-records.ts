import { definitionSchema } from '@varve/log';
import { encodeName, type RecordType } from '@varve/metadata';
import type { SchemaDefinition } from '@varve/protocol/schema/terms';
import { z } from 'zod';
import { namespacePath, topicHash } from '../catalog/catalog-records.ts';
import type { TopicName } from '../catalog/names.ts';

const FOLDERS = 1024;

/** What a client gives. */
export interface Schema {
  readonly definition: SchemaDefinition;
  /** Kept for clients. They play no part in telling two schemas apart. */
  readonly properties: ReadonlyArray<{ readonly key: string; readonly value: string }>;
}

/** It is never changed. */
export const schemaRecord: RecordType<Schema> = {
  name: 'schema',
  format: 1,
  schema: z.object({
    definition: definitionSchema,
    properties: z.array(z.object({ key: z.string(), value: z.string() })),
  }),
};

const entryShape = z.object({ version: z.int().nonnegative(), fingerprint: z.hex(), createdAt: z.number() });
export type HistoryEntry = z.infer<typeof entryShape>;

const historyShape = z.object({
  /** It outlives a deletion of the versions, since stored messages still carry their numbers. */
  nextVersion: z.int().nonnegative(),
  /** Oldest first. Each is added and removed in one commit with its schema's record. */
  entries: z.array(entryShape),
});
export type History = z.infer<typeof historyShape>;
export const historyRecord: RecordType<History> = { name: 'schema history', format: 1, schema: historyShape };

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
