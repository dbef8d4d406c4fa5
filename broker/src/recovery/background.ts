import type { Records } from '@varve/metadata';
import { KiB, unknownVersion } from '@varve/runtime';
import { z } from 'zod';
import {
  namespaceRecord,
  namespaceRecordPath,
  tenantRecord,
  tenantRecordPath,
  topicPath,
  topicRecord,
} from '../catalog/catalog-records.ts';
import type { TopicName } from '../catalog/names.ts';
import type { PartitionInfo } from '../catalog/partition-info.ts';
import {
  type History,
  historyPath,
  historyRecord,
  schemaPath,
  schemaRecord,
} from '../schemas/schema-records.ts';

const FORMAT = 1;
const MAX_SCHEMA_CHARACTERS = 32 * KiB;
const MAX_SCHEMAS = 8;
/** At three bytes each, and escaped once more, they still fit beside the largest block. */
const MAX_CHARACTERS = 256 * KiB;

const formatSchema = z.object({ format: z.int() });
const backgroundSchema = z.object({
  format: z.literal(FORMAT),
  name: z.object({ tenant: z.string(), namespace: z.string(), topic: z.string() }),
  tenant: tenantRecord.schema,
  namespace: namespaceRecord.schema,
  topic: topicRecord.schema,
  history: historyRecord.schema.optional(),
  /** The newest of the history's, by fingerprint. */
  schemas: z.array(z.tuple([z.string(), schemaRecord.schema])),
});

/** The catalog's records of a topic, which each of its ledgers carries in case they outlive the catalog. */
export type Background = z.infer<typeof backgroundSchema>;

/** It is empty if the topic has just been deleted, or if its records are too large. */
export async function describeBackground(
  records: Records,
  { name, topicId }: PartitionInfo,
): Promise<string> {
  const [tenant, namespace, topic, history] = await Promise.all([
    records.get(tenantRecord, tenantRecordPath(name.tenant)),
    records.get(namespaceRecord, namespaceRecordPath(name)),
    records.get(topicRecord, topicPath(name)),
    records.get(historyRecord, historyPath(name)),
  ]);
  if (!tenant || !namespace || topic?.value.id !== topicId) return '';
  const background: Background = {
    format: FORMAT,
    name: { tenant: name.tenant, namespace: name.namespace, topic: name.topic },
    tenant: tenant.value,
    namespace: namespace.value,
    topic: topic.value,
    history: history?.value,
    schemas: await newestSchemas(records, name, history?.value),
  };
  const text = JSON.stringify(background);
  return text.length <= MAX_CHARACTERS ? text : '';
}

export function parseBackground(text: string): Background | undefined {
  if (text === '') return undefined;
  const json: unknown = JSON.parse(text);
  const { format } = formatSchema.parse(json);
  if (format > FORMAT) throw unknownVersion("a segment's background", format, FORMAT);
  return backgroundSchema.parse(json);
}

async function newestSchemas(
  records: Records,
  name: TopicName,
  history?: History,
): Promise<Background['schemas']> {
  const newest = (history?.entries ?? []).slice(-MAX_SCHEMAS).reverse();
  const stored = await Promise.all(newest.map((entry) => records.get(schemaRecord, schemaPath(name, entry))));
  const schemas: Background['schemas'] = [];
  let characters = 0;
  for (const [index, { fingerprint }] of newest.entries()) {
    const schema = stored[index]?.value;
    if (!schema) continue;
    characters += JSON.stringify(schema).length;
    if (characters > MAX_SCHEMA_CHARACTERS) break;
    schemas.push([fingerprint, schema]);
  }
  return schemas;
}
