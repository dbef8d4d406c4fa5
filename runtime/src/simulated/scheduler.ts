import type { Timer } from '../clock.ts';
import { toError } from '../errors.ts';
import { EventQueue, type Ordered } from './event-queue.ts';
import type { SeededRandom } from './seeded-random.ts';
import { Trace } from './trace.ts';

/** A power of two, so that sums and differences of times are exact. */
const TICKS_PER_MS = 1024;

/** Whoever an event runs on behalf of. */
export interface Owner {
  readonly name: string;
  readonly alive: boolean;
  /** Where its due events wait while it is paused. */
  readonly backlog: ScheduledEvent[] | undefined;
}

/** Owns what no process does: the scenario's timers, and packets on the wire. */
export const WORLD: Owner = { name: 'the simulation', alive: true, backlog: undefined };

export class ScheduledEvent implements Ordered, Timer {
  constructor(
    readonly dueMs: number,
    readonly sequence: number,
    readonly owner: Owner,
    public action: (() => void) | undefined,
  ) {}

  cancel(): void {
    this.action = undefined;
  }
}

export interface Failure {
  readonly what: string;
  readonly cause?: Error;
}

/** Virtual time, and the one queue of all that is due to happen in it. */
export class Scheduler {
  readonly trace = new Trace();
  nowMs = 0;
  /** The first thing that went wrong. It ends the run. */
  failure: Failure | undefined;
  private readonly queue = new EventQueue<ScheduledEvent>();
  private nextSequence = 0;

  constructor(readonly random: SeededRandom) {}

  schedule(owner: Owner, delayMs: number, action: () => void): Timer {
    const ticks = delayMs > 0 ? Math.ceil(delayMs * TICKS_PER_MS) : 0;
    const event = new ScheduledEvent(this.nowMs + ticks / TICKS_PER_MS, this.nextSequence++, owner, action);
    this.queue.push(event);
    return event;
  }

  /** Overdue events keep their place, so they run before anything newer. */
  requeue(events: readonly ScheduledEvent[]): void {
    for (const event of events) this.queue.push(event);
  }

  fail(what: string, cause?: Error): void {
    this.failure ??= { what, cause };
  }

  runNext(deadlineMs: number): 'ran' | 'idle' | 'past-deadline' {
    for (let event = this.queue.pop(); event !== undefined; event = this.queue.pop()) {
      if (event.action === undefined || !event.owner.alive) continue;
      if (event.owner.backlog !== undefined) {
        event.owner.backlog.push(event);
        continue;
      }
      if (event.dueMs > deadlineMs) {
        this.queue.push(event);
        return 'past-deadline';
      }
      this.nowMs = Math.max(this.nowMs, event.dueMs);
      this.trace.record(event.sequence);
      this.trace.record(this.nowMs * TICKS_PER_MS);
      this.runAs(event.owner, event.action);
      return 'ran';
    }
    return 'idle';
  }

  private runAs(owner: Owner, action: () => void): void {
    try {
      action();
    } catch (error) {
      this.fail(`a callback of ${owner.name} threw`, toError(error));
    }
  }
}
