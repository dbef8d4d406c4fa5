import { FormatError } from '@varve/runtime';

export function malformed(problem: string): FormatError {
  return new FormatError('MALFORMED', problem);
}

export function tooLarge(problem: string): FormatError {
  return new FormatError('TOO_LARGE', problem);
}

/** Says where in a message a fault in its format was found. */
export function locate(error: unknown, place: string): unknown {
  return error instanceof FormatError ? new FormatError(error.code, `${place}: ${error.message}`) : error;
}
