import { type Change, change, type Records, type RecordType } from '@varve/metadata';
import type { Random } from '@varve/runtime';
import { z } from 'zod';
import type { TopicSchema } from './parquet/plan.ts';
import { definitionSchema } from './schema-definition.ts';
import { layoutSchema, type TableLayout } from './table-file.ts';

export const TABLES_PATH = '/tables';
export const NOTICES_PATH = '/table-notices';
const TABLE_FOLDERS = 1024;
const NOTICE_FOLDERS = 64;

/** A partition's key begins with its topic's id, and its number if it has one. */
export function placeInTable(partitionKey: string): { topicId: number; partition: number } {
  const [topicId, partition] = partitionKey.split('/');
  return { topicId: Number(topicId), partition: Number(partition) };
}

/** The key of another partition of the same topic. A plain topic has only its own. */
export function siblingKey(partitionKey: string, partition: number): string {
  return partitionKey.replace(/^(\d+)\/\d+\//, `$1/${partition}/`);
}

/** Any of the table's partitions may change it, by compare-and-set. */
export const layoutRecord: RecordType<TableLayout> = {
  name: 'table layout',
  format: 1,
  schema: layoutSchema,
};

export function layoutPath(topicId: number): string {
  return `${TABLES_PATH}/layouts/${topicId % TABLE_FOLDERS}/${topicId}`;
}

/** The table's own copy, below its layout and named by its version. Files are rewritten after the topic's may be deleted. */
export const tableSchemaRecord: RecordType<TopicSchema> = {
  name: 'table schema',
  format: 1,
  schema: z.object({ version: z.int(), registryId: z.int().optional(), definition: definitionSchema }),
};

export function statePath(topicId: number): string {
  return `${TABLES_PATH}/states/${topicId % TABLE_FOLDERS}/${topicId}`;
}

const noticeSchema = z.object({
  partitionKey: z.string(),
  /** Parquet files that the partition has let go of. A snapshot may still have them. */
  retiredKeys: z.array(z.string()).readonly(),
  freshnessMs: z.int(),
  /** For when the table's own record has gone. */
  snapshotMs: z.int(),
  /** The topic is being deleted. */
  isErased: z.boolean().optional(),
});

/** Word that a partition's files have changed. It is made in the commit that changes them, so no crash can lose it. */
export type Notice = z.infer<typeof noticeSchema>;
export const noticeRecord: RecordType<Notice> = { name: 'table notice', format: 1, schema: noticeSchema };

/** Closing a segment takes half of a table's freshness, and this much keeps its snapshots few. */
export function pauseBetweenSnapshots({ freshnessMs }: Notice): number {
  return freshnessMs / 4;
}

export function noticeFolder(topicId: number): string {
  return `${NOTICES_PATH}/${topicId % NOTICE_FOLDERS}`;
}

export function noticePath(partitionKey: string, id: string): string {
  const { topicId } = placeInTable(partitionKey);
  return `${noticeFolder(topicId)}/${topicId}-${id}`;
}

export function giveNotice(random: Random, notice: Notice): Change {
  return change.create(
    noticeRecord,
    noticePath(notice.partitionKey, random.bytes(8).toString('hex')),
    notice,
  );
}

export function topicOfNotice(path: string): number {
  return Number.parseInt(path.slice(path.lastIndexOf('/') + 1), 10);
}

/** A folder at a time. */
export async function* noticePaths(records: Records): AsyncGenerator<string[]> {
  for (const name of await records.children(NOTICES_PATH)) {
    const folder = `${NOTICES_PATH}/${name}`;
    yield (await records.children(folder)).map((id) => `${folder}/${id}`);
  }
}

export async function retiredKeys(records: Records): Promise<string[]> {
  const keys: string[] = [];
  for await (const paths of noticePaths(records)) {
    const notices = await Promise.all(paths.map((path) => records.get(noticeRecord, path)));
    keys.push(...notices.flatMap((notice) => notice?.value.retiredKeys ?? []));
  }
  return keys;
}
