import { ObjectError, VarveError } from '@varve/runtime';

/** Following cannot go on until the table, or a setting, has changed. */
export class SourceError extends VarveError<'SOURCE_STOPPED'> {
  constructor(problem: string, remedy: string) {
    super('SOURCE_STOPPED', `${problem}; ${remedy}`);
  }
}

export function unreadable(url: string, reason: string): ObjectError {
  return new ObjectError('OBJECT_DAMAGED', `cannot read ${url}: ${reason}`);
}

export function goOnAfter(snapshotId: string): string {
  return `set table.source.after=${snapshotId} to go on after that snapshot`;
}
