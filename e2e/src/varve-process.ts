import { fileURLToPath } from 'node:url';
import { type Exit, eventually, TetheredProcess } from '@varve/testing';

export const VARVE = fileURLToPath(new URL('../../bin/varve.js', import.meta.url));

export interface LaunchOptions {
  readonly env?: NodeJS.ProcessEnv;
  /** For Node itself, such as `--cpu-prof`. */
  readonly nodeFlags?: readonly string[];
}

/** Runs the built `varve` command as a user would. */
export function launchVarve(
  args: readonly string[],
  { env, nodeFlags = [] }: LaunchOptions = {},
): TetheredProcess {
  return new TetheredProcess(process.execPath, [...nodeFlags, VARVE, ...args], {
    env: { ...process.env, ...env },
  });
}

/** A server role that has said it is ready. */
export class VarveProcess {
  private constructor(
    readonly child: TetheredProcess,
    readonly banner: string,
  ) {}

  static async start(args: readonly string[], options?: LaunchOptions): Promise<VarveProcess> {
    const child = launchVarve(args, options);
    const isReady = (): boolean => / is ready\n.*\n {2}Data .*\n/s.test(child.output);
    await eventually(() => isReady() || !child.running, 'varve to start', 60_000);
    if (isReady()) return new VarveProcess(child, child.output);
    await child.exited;
    throw new Error(`varve ended before it was ready:\n${child.output}`);
  }

  /** What it printed beside a label such as `Pulsar` or `HTTP`. */
  detail(label: string): string {
    const [, value] = new RegExp(`^ {2}${label} +(.+)$`, 'm').exec(this.banner) ?? [];
    if (value === undefined) throw new Error(`varve printed no ${label} address:\n${this.banner}`);
    return value;
  }

  /** `kill -9`. */
  async kill(): Promise<void> {
    this.child.signal('SIGKILL');
    await this.child.exited;
  }

  /** `SIGTERM`. */
  stop(): Promise<Exit> {
    this.child.signal('SIGTERM');
    return this.child.exited;
  }
}
