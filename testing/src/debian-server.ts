import { mkdirSync, rmSync } from 'node:fs';
import { aptProgram } from './apt-program.ts';
import { eventually } from './eventually.ts';
import { LOOPBACK, lastingPort } from './free-port.ts';
import { temporaryDirectory } from './temporary-directory.ts';
import { TetheredProcess } from './tethered-process.ts';

interface Launch {
  readonly program: string;
  readonly args: readonly string[];
  readonly directory: string;
  readonly readyLine: string;
}

/** The distribution's NATS or Redis, which keeps its port and its files across restarts. */
export class DebianServer {
  private process: TetheredProcess | undefined;

  private constructor(
    readonly port: number,
    private readonly launch: Launch,
  ) {}

  /** With JetStream. */
  static async nats(more: readonly string[] = []): Promise<DebianServer> {
    const [program, port, directory] = [
      await aptProgram('nats-server', '--version'),
      await lastingPort(),
      temporaryDirectory(),
    ];
    const args = [
      '--addr',
      LOOPBACK,
      '--port',
      String(port),
      '--jetstream',
      '--store_dir',
      directory,
      ...more,
    ];
    return new DebianServer(port, { program, args, directory, readyLine: 'Server is ready' }).start();
  }

  /** By default it keeps nothing. @param more is given its port */
  static async redis(more: (port: number) => readonly string[] = () => []): Promise<DebianServer> {
    const [program, port, directory] = [
      await aptProgram('redis-server', '--version'),
      await lastingPort(),
      temporaryDirectory(),
    ];
    const args = [
      '--bind',
      LOOPBACK,
      '--port',
      String(port),
      '--dir',
      directory,
      '--save',
      '',
      ...more(port),
    ];
    return new DebianServer(port, {
      program,
      args,
      directory,
      readyLine: 'Ready to accept connections',
    }).start();
  }

  get address(): string {
    return `${LOOPBACK}:${this.port}`;
  }

  async start(): Promise<DebianServer> {
    const { program, args, readyLine } = this.launch;
    const process = new TetheredProcess(program, args);
    this.process = process;
    await eventually(() => !process.running || process.output.includes(readyLine), `${program} to be ready`);
    if (!process.running) throw new Error(`${program} has ended: ${process.output}`);
    return this;
  }

  /** With SIGKILL. */
  async kill(): Promise<void> {
    await this.process?.kill();
  }

  /** It must have been killed. */
  wipe(): void {
    rmSync(this.launch.directory, { recursive: true });
    mkdirSync(this.launch.directory);
  }
}
