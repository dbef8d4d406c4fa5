import { encodeName, type RecordType } from '@varve/metadata';
import { z } from 'zod';

/** A dead bookie gets one for each ledger that it held; folders keep each listing within a reply. */
const STRAY_FOLDERS = 32;

/**
 * Says that a bookie may hold entries of a ledger that does not name it. Repair writes one before it copies to
 * a bookie, and when it swaps one out, so that no crash or deletion can leave a copy that nothing refers to.
 */
export const strayRecord: RecordType<{ incarnation: number }> = {
  name: 'stray copy',
  format: 1,
  schema: z.object({ incarnation: z.int().positive() }),
};

function strayFolder(bookieName: string, folder: number): string {
  return `/bookies/strays/${encodeName(bookieName)}/${folder}`;
}

export function strayFolders(bookieName: string): string[] {
  return Array.from({ length: STRAY_FOLDERS }, (_, folder) => strayFolder(bookieName, folder));
}

export function strayPath(bookieName: string, ledgerId: number): string {
  return `${strayFolder(bookieName, ledgerId % STRAY_FOLDERS)}/${ledgerId}`;
}
