import { InvariantError, toError } from '../errors.ts';

/** A chain of causes can be a circle. */
const MOST_CAUSES = 8;
/** No code throws these on purpose. */
const BUGS = [InvariantError, TypeError, RangeError, ReferenceError, SyntaxError];

export interface LoggedError {
  readonly code: unknown;
  readonly message: string;
  readonly stack?: string | undefined;
}

/** An error as an operator reads it: each cause once, and a stack only for a bug, or when `debugging`. */
export function loggedError(thrown: unknown, debugging: boolean): LoggedError {
  const error = toError(thrown);
  const chain = chainOf(error);
  let message = '';
  for (const link of chain) {
    if (!message.includes(link.message)) message += message === '' ? link.message : `: ${link.message}`;
  }
  const bug = chain.findLast((link) => BUGS.some((kind) => link instanceof kind));
  const stack = (bug ?? (debugging ? error : undefined))?.stack;
  return { code: 'code' in error ? error.code : undefined, message, stack };
}

function chainOf(error: Error): Error[] {
  const chain = [error];
  for (let { cause } = error; cause instanceof Error && chain.length <= MOST_CAUSES; { cause } = cause) {
    chain.push(cause);
  }
  return chain;
}
