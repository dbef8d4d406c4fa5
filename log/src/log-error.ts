import { VarveError } from '@varve/runtime';

export type LogErrorCode =
  /** The entry breaks a limit. It was not written. */
  | 'INVALID_ENTRY'
  /** An idempotent producer's batch is of an epoch that it has left, or is not its next. It was not written. */
  | 'STALE_EPOCH'
  | 'OUT_OF_SEQUENCE'
  /**
   * Not written, and the producer must send no more (C3): the partition is not open in the commit log, or another
   * producer has it to itself, or diskless writes cannot be stored now.
   */
  | 'NOT_DISKLESS'
  | 'RESERVED'
  | 'NOT_STORED'
  /** This instance has failed or is being unloaded. What it was writing may or may not be stored (C2). */
  | 'STOPPED';

export class LogError extends VarveError<LogErrorCode> {}

export function stopped(what: string, cause: Error): LogError {
  return new LogError('STOPPED', `${what} has stopped: ${cause.message}`, { cause });
}
