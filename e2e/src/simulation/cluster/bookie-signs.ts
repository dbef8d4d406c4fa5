// How what a bookie does shows from outside: on its disk, and in its log.
import type { Path } from '../coverage.ts';
import type { DiskChange } from './watched-disk.ts';

export const ENTRY_LOG_FOLDER = '/data/entries/';

export const JOURNAL_FINDINGS: ReadonlyMap<string, Path> = new Map([
  ['the last journal group is invalid, and was cut', 'journal tail cut'],
  ['an acknowledged journal group is damaged', 'journal damage found'],
]);

export function isJournalWrite({ kind, path }: DiskChange): boolean {
  return kind === 'write' && path.endsWith('.journal');
}
