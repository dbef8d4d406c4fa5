import { randomInt } from 'node:crypto';
import { TetheredProcess } from '@varve/testing';
import { Standalone } from '../standalone.ts';
import { ServerControl } from './server-control.ts';

const SHOWN_CHARACTERS = 5000;
const SERVER_ERROR = /^\{"level":"(error|fatal)".*$/m;

/**
 * A program that holds scenarios for one official client. `list GROUP` prints their titles, one to a line, and
 * `run GROUP TITLE CONTROL_URL SEED` plays one, and exits with 0 if it passed.
 */
export class ScenarioProgram {
  readonly seed = Number(process.env.VARVE_SEED || randomInt(2 ** 31));
  private shared: Promise<Standalone> | undefined;

  constructor(
    private readonly command: string,
    private readonly args: readonly string[],
  ) {}

  async titlesIn(group: string): Promise<string[]> {
    const child = new TetheredProcess(this.command, [...this.args, 'list', group]);
    const { code } = await child.exited;
    if (code !== 0 || child.output === '')
      throw new Error(`found no scenarios in ${group}:\n${child.output}`);
    return child.output.trim().split('\n');
  }

  /** Rejects if the scenario fails, or if its server logs an error. */
  async run(group: string, title: string, signal: AbortSignal): Promise<void> {
    const control = await ServerControl.listen(() => this.sharedServer());
    const args = [...this.args, 'run', group, title, control.url, String(this.seed)];
    const child = new TetheredProcess(this.command, args);
    signal.addEventListener('abort', () => void child.kill());
    const exit = await child.exited;
    await control.close();

    const [serverError] = SERVER_ERROR.exec(control.logs) ?? [];
    if (exit.code === 0 && serverError === undefined) return;
    // Whatever went wrong must not fail the next scenario too.
    if (control.hasBorrowed) await this.close();
    const problem = serverError ?? `the scenario ended with ${exit.signal ?? exit.code}`;
    const report = [
      `${problem} (VARVE_SEED=${this.seed})`,
      child.output.slice(-SHOWN_CHARACTERS),
      'The server wrote:',
      control.logs.slice(-SHOWN_CHARACTERS),
    ];
    throw new Error(report.join('\n'));
  }

  async close(): Promise<void> {
    const { shared } = this;
    this.shared = undefined;
    await (await shared)?.kill();
  }

  private sharedServer(): Promise<Standalone> {
    this.shared ??= Standalone.start();
    return this.shared;
  }
}
