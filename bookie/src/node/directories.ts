import { relative, sep } from 'node:path';
import { SetupError } from '@varve/runtime';

export const INDEX_FOLDER = 'index';
export const ENTRY_LOG_FOLDER = 'entries';

export interface Directories {
  readonly data: string;
  readonly journal: string;
  readonly index: string;
  readonly entryLogs: string;
}

export function isWithin(directory: string, path: string): boolean {
  return relative(directory, path).split(sep)[0] !== '..';
}

export function directoriesOf(data: string, journal = `${data}/journal`): Directories {
  if (journal === data) {
    throw new SetupError(`${data} is both the data and the journal directory`, 'give the journal its own');
  }
  return { data, journal, index: `${data}/${INDEX_FOLDER}`, entryLogs: `${data}/${ENTRY_LOG_FOLDER}` };
}
