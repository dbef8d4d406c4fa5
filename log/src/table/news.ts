import type { Records } from '@varve/metadata';
import pLimit from 'p-limit';
import type { LogContext } from '../log-context.ts';
import type { TableSettings } from '../log-settings.ts';
import type { ObjectCopy } from '../segments/segment.ts';
import { filesOfPartition } from './partition-files.ts';
import { type Notice, noticeFolder, noticeRecord, placeInTable, topicOfNotice } from './table-records.ts';

// One commit deletes the notices, and orders the deletion of their files.
const MAX_NOTICES = 2000;
export const MAX_KEYS_PER_ROUND = 2500;
const READS_AT_ONCE = 16;

export interface Notices {
  readonly byPath: ReadonlyMap<string, Notice>;
  /** There were more than one round takes. */
  readonly hasMore: boolean;
}

export async function readNotices(records: Records, topicId: number): Promise<Notices> {
  const folder = noticeFolder(topicId);
  const paths = (await records.children(folder))
    .map((id) => `${folder}/${id}`)
    .filter((path) => topicOfNotice(path) === topicId);
  const stored = await pLimit(READS_AT_ONCE).map(paths.slice(0, MAX_NOTICES), (path) =>
    records.get(noticeRecord, path),
  );
  const byPath = new Map<string, Notice>();
  let keyCount = 0;
  for (const [at, notice] of stored.entries()) {
    if (notice && keyCount < MAX_KEYS_PER_ROUND) byPath.set(paths[at] as string, notice.value);
    keyCount += notice?.value.retiredKeys.length ?? 0;
  }
  return { byPath, hasMore: byPath.size < paths.length };
}

export interface News {
  /** By partition: all that it has now. One that has no files to give yet is left out. */
  readonly files: ReadonlyMap<number, readonly ObjectCopy[]>;
  readonly settings: TableSettings | undefined;
}

export async function readNews(context: LogContext, partitionKeys: ReadonlySet<string>): Promise<News> {
  const found = await pLimit(READS_AT_ONCE).map(partitionKeys, (key) => filesOfPartition(context, key));
  const files = new Map<number, readonly ObjectCopy[]>();
  for (const [at, key] of [...partitionKeys].entries())
    if (found[at]) files.set(placeInTable(key).partition, found[at].copies);
  return { files, settings: found.findLast((each) => each?.settings)?.settings };
}
