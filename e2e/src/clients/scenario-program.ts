import { randomInt } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { errorsIn } from './logged-errors.ts';
import type { Player } from './players.ts';
import { type ScenarioServer, startScenarioServer } from './scenario-server.ts';
import { ServerControl } from './server-control.ts';

const SHOWN_CHARACTERS = 5000;

/** The scenarios for one of Pulsar's official clients, and the servers that they meet. */
export class ScenarioProgram {
  readonly seed = Number(process.env.VARVE_SEED || randomInt(2 ** 31));
  private shared: Promise<ScenarioServer> | undefined;
  private readonly retired: Promise<ScenarioServer>[] = [];

  constructor(
    private readonly player: Player,
    readonly groups: readonly string[],
  ) {}

  async titlesIn(group: string): Promise<string[]> {
    const titles = await this.player.titlesIn(group);
    if (titles.length === 0) throw new Error(`found no scenarios in ${group}`);
    return titles;
  }

  /** Rejects if the scenario fails, or if its server logs an error. */
  async run(group: string, title: string, signal: AbortSignal): Promise<void> {
    const control = new ServerControl(() => this.sharedServer());
    const given = [await control.listen(), String(this.seed)];
    const failure = await this.player.play(group, title, given, signal).then(
      () => undefined,
      (error: Error) => error.message,
    );
    await control.close();

    const problems = [errorsIn(control.logs)[0], failure].filter((each) => each !== undefined);
    if (problems.length === 0) return;
    // Whatever went wrong must not fail the next scenario too, nor must ending it fail those that still use it.
    if (control.hasBorrowed) this.retireSharedServer();
    const logs = control.logs.slice(-SHOWN_CHARACTERS);
    throw new Error([...problems, `VARVE_SEED=${this.seed}`, 'The server wrote:', logs].join('\n'));
  }

  async close(): Promise<void> {
    await this.player.close();
    this.retireSharedServer();
    await Promise.all(this.retired.splice(0).map(async (server) => (await server).kill()));
  }

  private retireSharedServer(): void {
    if (this.shared) this.retired.push(this.shared);
    this.shared = undefined;
  }

  private sharedServer(): Promise<ScenarioServer> {
    this.shared ??= startScenarioServer();
    return this.shared;
  }
}

/** Every source file in the folder is a group, so that none can be left out of the suite. */
export function groupsIn(folder: string, extension: string): string[] {
  return readdirSync(folder)
    .filter((file) => file.endsWith(extension))
    .map((file) => basename(file, extension));
}
