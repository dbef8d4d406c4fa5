import { type ExecFileOptions, execFile } from 'node:child_process';
import { expect } from 'vitest';

export interface Outcome {
  /** Null if it had to be killed. */
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs a Node program that should end by itself, and keeps its two streams apart. */
export function runToEnd(
  args: readonly string[],
  {
    input,
    timeout = 30_000,
    ...options
  }: Pick<ExecFileOptions, 'cwd' | 'env' | 'timeout'> & { input?: string } = {},
): Promise<Outcome> {
  const env = { ...process.env, ...options.env };
  return new Promise((resolve) => {
    const child = execFile(
      process.execPath,
      args,
      { ...options, env, timeout, killSignal: 'SIGKILL' },
      (_, stdout, stderr) => resolve({ code: child.exitCode, stdout, stderr }),
    );
    if (input !== undefined) child.stdin?.end(input);
  });
}

/** The command failed, and all that it wrote is one line: a cause, a semicolon, and a remedy. */
export function expectOneLine(
  { code, stdout, stderr }: Outcome,
  cause: RegExp | string,
  remedy: RegExp | string,
): void {
  expect(stderr).toMatch(/^varve: \P{Cc}+; \P{Cc}+\n$/u);
  const split = stderr.lastIndexOf('; ');
  expect(stderr.slice(0, split)).toMatch(cause);
  expect(stderr.slice(split)).toMatch(remedy);
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
}
