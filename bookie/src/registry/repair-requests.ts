import { change, type Records, type RecordType } from '@varve/metadata';
import { z } from 'zod';

/** Requests pile up while a bookie is away; folders keep each listing within a reply. */
const REQUEST_FOLDERS = 32;

/** Says that some bookie of a ledger may lack entries that it should hold. Repair removes it when none does. */
export const repairRequestRecord: RecordType<{ reason: string }> = {
  name: 'repair request',
  format: 1,
  schema: z.object({ reason: z.string() }),
};

export function repairRequestFolders(): string[] {
  return Array.from({ length: REQUEST_FOLDERS }, (_, folder) => repairRequestFolder(folder));
}

export function repairRequestFolder(ledgerId: number): string {
  return `/repairs/${ledgerId % REQUEST_FOLDERS}`;
}

export function repairRequestPath(ledgerId: number): string {
  return `${repairRequestFolder(ledgerId)}/${ledgerId}`;
}

/** A request that exists gets a new version, so that a repair that began before this one cannot remove it. */
export async function requestRepair(records: Records, ledgerId: number, reason: string): Promise<void> {
  const path = repairRequestPath(ledgerId);
  let version: number | undefined;
  while (!(await records.tryCommit(path, [change.put(repairRequestRecord, path, { reason }, version)]))) {
    version = await records.latestVersion(path);
  }
}
