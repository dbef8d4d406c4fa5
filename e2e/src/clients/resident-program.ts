import { eventually, TetheredProcess } from '@varve/testing';
import { type Obey, OrderListener, refuseOrder } from './order-listener.ts';

const STARTUP_TIMEOUT_MS = 120_000;
const SHOWN_CHARACTERS = 3000;

/**
 * One process that plays many scenarios, since a process for each would take longer to start than most take to play.
 * Its last argument is the URL for its orders. It orders `offer` with its titles, then `next` over and over, and
 * `verdict` as each scenario ends.
 */
export class ResidentProgram {
  titles: readonly string[] = [];
  private readonly listener = new OrderListener((order, values) => this.obey(order, values));
  private child!: TetheredProcess;
  private readonly wanted: string[][] = [];
  private wake: (() => void) | undefined;
  private readonly awaitingVerdict = new Map<string, (failure: string) => void>();

  private constructor(private readonly obeyOthers: Obey) {}

  /** @param obeyOthers takes the orders that the scenarios themselves give */
  static async start(
    command: string,
    args: readonly string[],
    obeyOthers: Obey = refuseOrder,
  ): Promise<ResidentProgram> {
    const program = new ResidentProgram(obeyOthers);
    program.child = new TetheredProcess(command, [...args, await program.listener.listen()]);
    const isSettled = (): boolean => program.titles.length > 0 || !program.child.running;
    await eventually(isSettled, `${command} to offer its scenarios`, STARTUP_TIMEOUT_MS);
    if (program.titles.length > 0) return program;
    await program.close();
    throw new Error(`${command} offered no scenarios:\n${program.child.output}`);
  }

  /** Rejects if the scenario fails. @param given follows the title in the answer to `next` */
  async play(title: string, given: readonly string[] = []): Promise<void> {
    const verdict = new Promise<string>((resolve) => this.awaitingVerdict.set(title, resolve));
    this.wanted.push([title, ...given]);
    this.wake?.();
    const ending = this.child.exited.then(({ code, signal }) => `the program ended with ${signal ?? code}`);
    const failure = await Promise.race([verdict, ending]);
    if (failure === '') return;
    throw new Error(`${failure}\nThe program wrote:\n${this.child.output.slice(-SHOWN_CHARACTERS)}`);
  }

  async close(): Promise<void> {
    await this.child.kill();
    this.listener.close();
  }

  private async obey(order: string, values: readonly string[]): Promise<readonly unknown[]> {
    switch (order) {
      case 'offer':
        this.titles = values;
        return [];
      case 'next':
        return this.nextWanted();
      case 'verdict': {
        const [title = '', ...failure] = values;
        this.awaitingVerdict.get(title)?.(failure.join('\n'));
        return [];
      }
      default:
        return this.obeyOthers(order, values);
    }
  }

  private async nextWanted(): Promise<string[]> {
    for (;;) {
      const next = this.wanted.shift();
      if (next !== undefined) return next;
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
  }
}
