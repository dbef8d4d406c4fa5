import pino from 'pino';
import type { Logger } from '../logger.ts';
import { loggedError } from './logged-error.ts';

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

const STDERR = 2;

/** JSON lines on standard error. Writes are synchronous, so the last line before an exit is never lost. */
export function createLogger({ level }: { readonly level: LogLevel }): Logger {
  const options: pino.LoggerOptions = {
    level,
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label) => ({ level: label }) },
    serializers: { err: (err: unknown) => loggedError(err, level === 'debug') },
  };
  return pino(options, pino.destination({ dest: STDERR, sync: true }));
}
