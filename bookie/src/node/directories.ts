import { SetupError } from '@varve/runtime';

export const INDEX_FOLDER = 'index';
export const ENTRY_LOG_FOLDER = 'entries';

export interface Directories {
  readonly data: string;
  readonly journal: string;
  readonly index: string;
  readonly entryLogs: string;
}

export function directoriesOf(data: string, journal = `${data}/journal`): Directories {
  if (journal === data) {
    throw new SetupError(`${data} is both the data and the journal directory`, 'give the journal its own');
  }
  return { data, journal, index: `${data}/${INDEX_FOLDER}`, entryLogs: `${data}/${ENTRY_LOG_FOLDER}` };
}
