import { type LedgerRecord, ledgerRecord } from '@varve/bookie';
import type { Records } from '@varve/metadata';
import { recordsUnder } from '../../cluster/leaks.ts';

/** By id. */
export async function readLedgers(records: Records): Promise<Map<number, LedgerRecord>> {
  await records.sync();
  const folder = '/ledgers/0/0';
  const ids = await records.children(folder);
  const found = await Promise.all(ids.map((id) => records.get(ledgerRecord, `${folder}/${id}`)));
  return new Map(ids.flatMap((id, index) => (found[index] ? [[Number(id), found[index].value]] : [])));
}

/** By path. */
export async function readRecords(records: Records, folder: string): Promise<Map<string, Buffer>> {
  const paths = await recordsUnder(records, folder);
  const found = await Promise.all(paths.map((path) => records.node(path)));
  return new Map(paths.flatMap((path, index) => (found[index] ? [[path, found[index].value]] : [])));
}
