import type { Change } from '@varve/metadata';
import type { LogContext } from '../log-context.ts';
import { planDeletion } from '../objects/deletion-records.ts';
import { isParquetKey } from '../objects/object-keys.ts';
import { giveNotice, type Notice } from '../table/table-records.ts';
import type { Compacted } from './index-records.ts';
import type { Segment } from './segment.ts';

/** What a commit drops the last reference to. */
export interface Discards {
  readonly ledgerIds?: readonly number[];
  readonly objectKeys?: readonly string[];
  /** The keys of uploads that never became copies. */
  readonly uploadKeys?: readonly string[];
}

export function discardsOf(copies: Segment['copies']): Discards {
  return {
    ledgerIds: copies.flatMap((copy) => (copy.kind === 'ledger' ? copy.ledgerId : [])),
    objectKeys: copies.flatMap((copy) => (copy.kind === 'object' ? copy.key : [])),
  };
}

/** The copies of a compacted segment that was begun and never listed. */
export function unfinishedIn({ writing: { ledgerId, key } = {} }: Compacted): Discards {
  return { ledgerIds: ledgerId === undefined ? [] : [ledgerId], uploadKeys: key === undefined ? [] : [key] };
}

export function joinDiscards(all: readonly Discards[]): Discards {
  return {
    ledgerIds: all.flatMap(({ ledgerIds = [] }) => ledgerIds),
    objectKeys: all.flatMap(({ objectKeys = [] }) => objectKeys),
    uploadKeys: all.flatMap(({ uploadKeys = [] }) => uploadKeys),
  };
}

/** What a commit means to the partition's table, besides any files that it drops. */
export type TableNews = Omit<Notice, 'retiredKeys'> & { readonly isChanged: boolean };

/**
 * One commit makes the changes and orders the deletions, so a crash leaks nothing. It needs no object store. A Parquet
 * file is left to its table's keeper, since a query may be reading it (O7).
 */
export async function commitDiscarding(
  { runtime, ledgers, bucket, tables }: LogContext,
  changes: readonly Change[],
  { ledgerIds = [], objectKeys: allKeys = [], uploadKeys = [] }: Discards,
  tableNews: TableNews,
): Promise<void> {
  const objectKeys = allKeys.filter((key) => !isParquetKey(key));
  const { isChanged, ...about } = tableNews;
  const notice = { ...about, retiredKeys: allKeys.filter(isParquetKey) };
  const notices = isChanged || notice.retiredKeys.length > 0 ? [giveNotice(runtime.random, notice)] : [];
  const deletions = [
    ...(objectKeys.length > 0 ? [planDeletion(runtime.random, objectKeys)] : []),
    ...(uploadKeys.length > 0 ? [planDeletion(runtime.random, uploadKeys, runtime.clock.now())] : []),
  ];
  await ledgers.deleteAlongWith(
    [...changes, ...notices, ...deletions.map(({ change }) => change)],
    ledgerIds,
  );
  for (const { path } of deletions) bucket?.collector.note(path);
  if (notices.length > 0) tables?.keeper.note(notice);
}
