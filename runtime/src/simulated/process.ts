import type { Clock } from '../clock.ts';
import type { Disk } from '../disk.ts';
import { InvariantError } from '../errors.ts';
import type { Logger } from '../logger.ts';
import type { Network } from '../network.ts';
import type { Random } from '../random.ts';
import type { Runtime } from '../runtime.ts';
import { ScribblingBuffers } from './buffers.ts';
import { type ClockSkew, simulatedClock } from './clock.ts';
import type { Lifetime } from './lifetime.ts';
import { type LogRecord, simulatedLogger } from './logger.ts';

export class SimulatedProcess implements Runtime {
  readonly clock: Clock;
  readonly random: Random;
  readonly logger: Logger;
  readonly buffers = new ScribblingBuffers();
  /** All that it has logged above the debug level. */
  readonly logs: LogRecord[] = [];
  /** Set if it ended by calling `halt`. */
  haltCause: Error | undefined;

  constructor(
    private readonly lifetime: Lifetime,
    readonly disk: Disk,
    readonly network: Network,
    skew: ClockSkew,
  ) {
    this.clock = simulatedClock(lifetime.scheduler, lifetime, skew);
    this.random = lifetime.scheduler.random.fork();
    this.logger = simulatedLogger(lifetime, this.logs);
  }

  get alive(): boolean {
    return this.lifetime.alive;
  }

  get paused(): boolean {
    return this.lifetime.paused;
  }

  /** A property, so that it survives when a runtime is spread into one with another logger. */
  readonly halt = (cause: Error): void => {
    if (!this.alive) return;
    this.haltCause = cause;
    this.logger.error({ err: cause }, 'halting');
    if (stemsFromBug(cause)) this.lifetime.scheduler.fail(`${this.lifetime.name} halted`, cause);
    this.lifetime.end('exit');
  };

  /** Like `kill -9`: what it waits for never comes, what it holds is freed, and the page cache survives. */
  kill(): void {
    this.logger.debug({}, 'killed');
    this.lifetime.end('exit');
  }

  /** Like SIGSTOP: its kernel still accepts connections and bytes for it. */
  pause(): void {
    this.logger.debug({}, 'paused');
    this.lifetime.pause();
  }

  resume(): void {
    this.logger.debug({}, 'resumed');
    this.lifetime.resume();
  }

  /** Calls back when the process ends in any way, or at once if it has. */
  onExit(callback: () => void): void {
    if (this.alive) this.lifetime.atEnd(() => callback());
    else callback();
  }
}

function stemsFromBug(error: unknown): boolean {
  return error instanceof InvariantError || (error instanceof Error && stemsFromBug(error.cause));
}
