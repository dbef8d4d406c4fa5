/** An error with a stable code, by which a caller decides what to do. */
export class VarveError<Code extends string = string> extends Error {
  constructor(
    readonly code: Code,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
    this.name = new.target.name;
  }
}

/** A fault in how Varve was started, which the operator can mend. Its message is one line. */
export class SetupError extends VarveError<'SETUP'> {
  constructor(problem: string, remedy: string, options?: ErrorOptions) {
    super('SETUP', `${problem}; ${remedy}`, options);
  }
}

/** Bytes from a peer or a disk that do not follow their format. */
export class FormatError extends VarveError<'MALFORMED' | 'TOO_LARGE' | 'BAD_CHECKSUM' | 'UNKNOWN_VERSION'> {}

export function unknownVersion(format: string, found: number, newest: number): FormatError {
  const message = `${format} has format version ${found}, and this build reads up to ${newest}: upgrade Varve`;
  return new FormatError('UNKNOWN_VERSION', message);
}

/** A bug in Varve, never bad input. */
export class InvariantError extends VarveError<'INVARIANT'> {}

export function invariant(condition: unknown, claim: string): asserts condition {
  if (!condition) throw new InvariantError('INVARIANT', `invariant broken: ${claim}`);
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && 'code' in error && codes.includes(String(error.code));
}

export function toError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}
