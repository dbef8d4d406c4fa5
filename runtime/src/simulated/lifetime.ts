import type { Timer } from '../clock.ts';
import type { Owner, ScheduledEvent, Scheduler } from './scheduler.ts';

/** A kernel tidies up after a process that exits. Nobody does after a power cut. */
export type Ending = 'exit' | 'power-cut';

/** The kernel's view of one process: whether it runs, and what must be freed when it ends. */
export class Lifetime implements Owner {
  alive = true;
  backlog: ScheduledEvent[] | undefined;
  private readonly cleanups = new Set<(ending: Ending) => void>();

  constructor(
    readonly name: string,
    readonly scheduler: Scheduler,
  ) {}

  get paused(): boolean {
    return this.backlog !== undefined;
  }

  /** The action waits while the process is paused, and is dropped if it ends. */
  after(delayMs: number, action: () => void): Timer {
    return this.scheduler.schedule(this, delayMs, action);
  }

  /** Returns the way to withdraw the cleanup. */
  atEnd(cleanup: (ending: Ending) => void): () => void {
    this.cleanups.add(cleanup);
    return () => this.cleanups.delete(cleanup);
  }

  pause(): void {
    this.backlog ??= [];
  }

  resume(): void {
    this.scheduler.requeue(this.backlog ?? []);
    this.backlog = undefined;
  }

  end(ending: Ending): void {
    if (!this.alive) return;
    this.alive = false;
    this.backlog = undefined;
    for (const cleanup of this.cleanups) cleanup(ending);
    this.cleanups.clear();
  }
}
