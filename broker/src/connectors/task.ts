import { Backoff, hasCode, toError } from '@varve/runtime';
import { formatTopicName, type TopicName } from '../catalog/names.ts';
import type { Connector } from './connector-records.ts';
import { isSource } from './definition.ts';
import { pause } from './signals.ts';
import { runSink } from './sink.ts';
import { runSource } from './source.ts';
import type { ConnectorContext, Tally } from './task-scene.ts';

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 5000;

export interface TaskStatus extends Readonly<Tally> {
  readonly state: 'starting' | 'running' | 'failing';
  readonly failure?: string | undefined;
}

export const STARTING: TaskStatus = { state: 'starting', moved: 0, deadLettered: 0 };

/** A connector's work for one partition. Any failure has it begin again from what is durable. */
export class Task {
  status = STARTING;
  private attempt = new AbortController();
  private readonly life = new AbortController();
  private readonly backoff: Backoff;

  /** @param totals of all this broker's tasks */
  constructor(
    private readonly context: ConnectorContext,
    readonly connector: Connector,
    private readonly partition: TopicName,
    private readonly totals: Tally,
  ) {
    this.backoff = new Backoff(context.runtime.random, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
    void this.run();
  }

  stop(): void {
    this.life.abort();
    this.attempt.abort();
  }

  private async run(): Promise<void> {
    while (!this.life.signal.aborted) {
      this.attempt = new AbortController();
      await this.makeAttempt(this.attempt);
      await pause(this.context.runtime.clock, this.backoff.nextDelayMs(), this.life.signal);
    }
  }

  private async makeAttempt(attempt: AbortController): Promise<void> {
    const { context, connector, partition } = this;
    const { definition } = connector;
    const restart = (): void => attempt.abort();
    const progressed = (tally: Tally): void => this.count(tally);
    const stalled = (error: Error): void => this.report(error);
    const scene = { context, connector, partition, signal: attempt.signal, restart, progressed, stalled };
    try {
      await (isSource(definition) ? runSource(scene, definition) : runSink(scene, definition));
    } catch (error) {
      if (!attempt.signal.aborted && !hasCode(error, 'NOT_HERE')) this.report(toError(error));
    }
    attempt.abort();
  }

  private count({ moved, deadLettered }: Tally): void {
    const { status, totals } = this;
    this.backoff.reset();
    this.status = {
      state: 'running',
      moved: status.moved + moved,
      deadLettered: status.deadLettered + deadLettered,
    };
    totals.moved += moved;
    totals.deadLettered += deadLettered;
  }

  /** Only the message is logged, since a library's error can hold the command that it sent, with its password. */
  private report({ message: failure }: Error): void {
    const fields = { connector: this.connector.name, topic: formatTopicName(this.partition), failure };
    if (failure !== this.status.failure)
      this.context.runtime.logger.warn(fields, 'a connector has failed, and will keep trying');
    this.status = { ...this.status, state: 'failing', failure };
  }
}
