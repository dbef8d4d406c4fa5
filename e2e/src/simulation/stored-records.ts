import { type LedgerRecord, ledgerRecord } from '@varve/bookie';
import type { Records } from '@varve/metadata';

/** The paths of all records below `folder`, which leaves out the empty nodes that only hold others. */
export async function recordsUnder(records: Records, folder: string): Promise<string[]> {
  await records.sync();
  const paths = (await records.children(folder)).map((name) => `${folder}/${name}`);
  const found = await Promise.all(
    paths.map(async (path) => {
      const node = await records.node(path);
      const below = await recordsUnder(records, path);
      return node && node.value.length > 0 ? [path, ...below] : below;
    }),
  );
  return found.flat();
}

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

/** What a record holds, unchecked, for records whose types their packages keep to themselves. */
export function dataOf<T>(record: Buffer): T {
  return JSON.parse(record.toString()).data;
}
