import { encodeName, type RecordType } from '@varve/metadata';
import { z } from 'zod';

/** Deletions pile up while a bookie is away; folders keep each listing within a reply. */
const DELETION_FOLDERS = 32;

/**
 * The only ground on which a bookie drops a ledger (M3). The commit that deletes a ledger leaves one for
 * each of its bookies, and each bookie removes its own once it has durably acted on it.
 */
export const deletionRecord: RecordType<{ ledgerId: number }> = {
  name: 'ledger deletion',
  format: 1,
  schema: z.object({ ledgerId: z.int().nonnegative() }),
};

function deletionFolder(bookieName: string, folder: number): string {
  return `/bookies/deletions/${encodeName(bookieName)}/${folder}`;
}

export function deletionFolders(bookieName: string): string[] {
  return Array.from({ length: DELETION_FOLDERS }, (_, folder) => deletionFolder(bookieName, folder));
}

export function deletionPath(bookieName: string, ledgerId: number): string {
  return `${deletionFolder(bookieName, ledgerId % DELETION_FOLDERS)}/${ledgerId}`;
}
