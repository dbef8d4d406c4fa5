import { TetheredProcess } from './tethered-process.ts';

export const COMMAND_TIMEOUT_MS = 9 * 60_000;

/** Something that a test needs cannot be had. The message is one line; a program's output is the cause. */
export class ProvisionError extends Error {
  constructor(problem: string, remedy: string, output?: string) {
    super(`${problem}; ${remedy}`, output === undefined ? undefined : { cause: output });
    this.name = 'ProvisionError';
  }
}

export interface Command {
  readonly program: string;
  readonly args: readonly string[];
  readonly cwd?: string;
}

/** Runs the command to its end, and fails with `problem` and `remedy` unless it succeeds. */
export async function runOrFail(command: Command, problem: string, remedy: string): Promise<void> {
  const child = new TetheredProcess(command.program, command.args, { cwd: command.cwd });
  const timer = setTimeout(() => void child.kill(), COMMAND_TIMEOUT_MS);
  const { code } = await child.exited;
  clearTimeout(timer);
  if (code !== 0) throw new ProvisionError(problem, remedy, child.output);
}

/** Being on the path is not enough: macOS has a `java` that only says where to get one. */
export async function succeeds(program: string, args: readonly string[]): Promise<boolean> {
  const { code } = await new TetheredProcess(program, args).exited;
  return code === 0;
}
