import { SetupError } from '@varve/runtime';

export const INDEX_FOLDER = 'index';
export const ENTRY_LOG_FOLDER = 'entries';

export interface Directories {
  readonly data: string;
  readonly journal: string;
  readonly index: string;
  readonly entryLogs: string;
}

/** Goes by the names alone, so both must be absolute or both relative. */
export function isWithin(directory: string, path: string): boolean {
  const names = namesIn(path);
  return namesIn(directory).every((name, depth) => name === names[depth]);
}

function namesIn(path: string): string[] {
  return path.split('/').filter((name) => name !== '' && name !== '.');
}

export function directoriesOf(data: string, journal = `${data}/journal`): Directories {
  if (journal === data) {
    throw new SetupError(`${data} is both the data and the journal directory`, 'give the journal its own');
  }
  return { data, journal, index: `${data}/${INDEX_FOLDER}`, entryLogs: `${data}/${ENTRY_LOG_FOLDER}` };
}
