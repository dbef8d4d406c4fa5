import { TetheredProcess } from '@varve/testing';
import { ResidentProgram } from './resident-program.ts';

const SHOWN_CHARACTERS = 5000;

/** How a program's scenarios are listed and played. */
export interface Player {
  titlesIn(group: string): Promise<string[]>;
  /** Rejects if the scenario fails. @param given the URL for its orders, and a seed */
  play(group: string, title: string, given: readonly string[], signal: AbortSignal): Promise<void>;
  close(): Promise<void>;
}

/** `list GROUP` prints titles, one to a line. `run GROUP TITLE URL SEED` plays one, and exits with 0 if it passed. */
export class ProcessPerScenario implements Player {
  constructor(
    private readonly command: string,
    private readonly args: readonly string[],
  ) {}

  async titlesIn(group: string): Promise<string[]> {
    const child = new TetheredProcess(this.command, [...this.args, 'list', group]);
    const { code } = await child.exited;
    if (code !== 0) throw new Error(`could not list the scenarios in ${group}:\n${child.output}`);
    return child.output.split('\n').filter((line) => line !== '');
  }

  async play(group: string, title: string, given: readonly string[], signal: AbortSignal): Promise<void> {
    const child = new TetheredProcess(this.command, [...this.args, 'run', group, title, ...given]);
    signal.addEventListener('abort', () => void child.kill());
    const exit = await child.exited;
    if (exit.code === 0) return;
    const output = child.output.slice(-SHOWN_CHARACTERS);
    throw new Error(`the scenario ended with ${exit.signal ?? exit.code}\n${output}`);
  }

  async close(): Promise<void> {}
}

/** A resident program, which offers `GROUP: TITLE`. A failure ends it, so its scenarios must be played in turn. */
export class OneProcessForAll implements Player {
  private running: Promise<ResidentProgram> | undefined;

  constructor(
    private readonly command: string,
    private readonly args: readonly string[],
  ) {}

  async titlesIn(group: string): Promise<string[]> {
    const { titles } = await this.program();
    const prefix = `${group}: `;
    return titles.filter((title) => title.startsWith(prefix)).map((title) => title.slice(prefix.length));
  }

  async play(group: string, title: string, given: readonly string[], signal: AbortSignal): Promise<void> {
    const starting = this.program();
    const discard = (): Promise<void> | undefined => (this.running === starting ? this.close() : undefined);
    signal.addEventListener('abort', discard);
    try {
      await (await starting).play(`${group}: ${title}`, given);
    } catch (failure) {
      await discard();
      throw failure;
    } finally {
      signal.removeEventListener('abort', discard);
    }
  }

  async close(): Promise<void> {
    const { running } = this;
    this.running = undefined;
    await (await running)?.close();
  }

  private program(): Promise<ResidentProgram> {
    this.running ??= ResidentProgram.start(this.command, this.args);
    return this.running;
  }
}
