import { type ChildProcess, spawn } from 'node:child_process';

const KEPT_OUTPUT_CHARACTERS = 16_000;

/**
 * Runs the command beside a watcher that waits for descriptor 3 to close, and then kills their process
 * group. The kernel closes our end however this process dies, so not even SIGKILL leaves a child behind.
 */
const TETHER_SCRIPT = '(read _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$0" "$@" 3<&-';

export interface Exit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
}

export interface ProcessOptions {
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
}

/** A child that, with all of its own children, cannot outlive this process. */
export class TetheredProcess {
  readonly exited: Promise<Exit>;
  private readonly child: ChildProcess;
  private readonly followers = new Set<(text: string) => void>();
  private latestOutput = '';

  constructor(command: string, args: readonly string[], options: ProcessOptions = {}) {
    this.child = spawn('/bin/sh', ['-c', TETHER_SCRIPT, command, ...args], {
      ...options,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    });
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream?.setEncoding('utf8').on('data', (text: string) => this.keep(text));
    }
    this.child.on('error', (error) => this.keep(error.message));
    this.child.on('exit', () => this.cutTether());
    this.exited = new Promise((resolve) =>
      this.child.on('close', (code, signal) => resolve({ code, signal })),
    );
  }

  get running(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  /** The end of what it has written to stdout and stderr. */
  get output(): string {
    return this.latestOutput;
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  /** Passes on `output`, and then all that it writes, until the result is called. */
  follow(follower: (text: string) => void): () => void {
    follower(this.latestOutput);
    this.followers.add(follower);
    return () => this.followers.delete(follower);
  }

  /** Signals the child alone. */
  signal(signal: NodeJS.Signals): void {
    this.child.kill(signal);
  }

  async kill(): Promise<void> {
    this.cutTether();
    await this.exited;
  }

  private cutTether(): void {
    this.child.stdio[3]?.destroy();
  }

  private keep(text: string): void {
    this.latestOutput = (this.latestOutput + text).slice(-KEPT_OUTPUT_CHARACTERS);
    for (const follower of this.followers) follower(text);
  }
}
