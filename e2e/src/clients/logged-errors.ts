const LOGGED_ERROR = /^\{"level":"(error|fatal)".*$/gm;

/** The lines of a server's log that fail a scenario, whatever its client saw. */
export function errorsIn(log: string): string[] {
  return log.match(LOGGED_ERROR) ?? [];
}
