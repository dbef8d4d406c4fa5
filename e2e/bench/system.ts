import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Address } from '@varve/runtime';
import {
  eventually,
  type Properties,
  runOrFail,
  startDurableZooKeeper,
  TetheredProcess,
  writePropertiesFile,
} from '@varve/testing';

const STARTUP_TIMEOUT_MS = 300_000;

/** The processes of one system under test, and the directory that holds all their data. */
export class System {
  readonly processes: TetheredProcess[] = [];

  constructor(readonly directory: string) {
    mkdirSync(directory, { recursive: true });
  }

  /** Returns the file's path. */
  writeProperties(name: string, properties: Properties): string {
    const path = join(this.directory, name);
    writePropertiesFile(path, properties);
    return path;
  }

  writeLines(name: string, lines: readonly string[]): string {
    const path = join(this.directory, name);
    writeFileSync(path, `${lines.join('\n')}\n`);
    return path;
  }

  async startZooKeeper(): Promise<Address> {
    const { host, port, jvm } = await startDurableZooKeeper(this.directory);
    this.processes.push(jvm);
    return { host, port };
  }

  /** A step that must be done before the servers start. */
  prepare(program: string, args: readonly string[]): Promise<void> {
    const command = { program, args, cwd: this.directory };
    return runOrFail(command, 'a peer could not be set up', 'see the cause of this error');
  }

  /** @param isReady may throw for no */
  async serve(
    program: string,
    args: readonly string[],
    isReady: (output: string) => boolean | Promise<boolean>,
  ): Promise<void> {
    const server = new TetheredProcess(program, args, { cwd: this.directory });
    this.processes.push(server);
    const hasSettled = (): boolean | Promise<boolean> => !server.running || isReady(server.output);
    await eventually(hasSettled, `${program} to start`, STARTUP_TIMEOUT_MS).catch(() => server.kill());
    if (!server.running) throw new Error(`${program} did not start:\n${server.output}`);
  }

  /** The last to start is the first to go. Only a clean stop writes a profile. */
  async stopCleanly(): Promise<void> {
    for (const server of this.processes.toReversed()) {
      server.signal('SIGTERM');
      await server.exited;
    }
  }

  async kill(): Promise<void> {
    await Promise.all(this.processes.map((each) => each.kill()));
  }
}
