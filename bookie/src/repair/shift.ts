import { ConflictError, type MetadataStore, type Watch } from '@varve/metadata';
import { hasCode, InvariantError, type Runtime, type Timer } from '@varve/runtime';

/** The lifetime of a bookie's background work. Ending it waits for nothing, since metadata may be away. */
export class Shift {
  isOver = false;
  private readonly pending = new Set<Timer | Watch>();

  constructor(
    private readonly runtime: Runtime,
    private readonly store: MetadataStore,
  ) {}

  after(delayMs: number, callback: () => void): Timer {
    const timer: Timer = this.keep(
      this.runtime.clock.after(delayMs, () => {
        timer.cancel();
        callback();
      }),
    );
    return timer;
  }

  /** Never resolves once the shift is over, which is where its loops stop. */
  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => this.after(delayMs, resolve));
  }

  watch(path: string, changed: () => void): Watch {
    return this.keep(this.store.watch(path, changed));
  }

  /** Has the end of the shift cancel it. */
  keep(subscription: Timer | Watch): Watch {
    if (this.isOver) subscription.cancel();
    else this.pending.add(subscription);
    return {
      cancel: () => {
        this.pending.delete(subscription);
        subscription.cancel();
      },
    };
  }

  /** A lost race is no fault, and a broken invariant ends the process. */
  report(err: unknown, goal: string, details: object = {}): void {
    if (err instanceof InvariantError) this.runtime.halt(err);
    else if (this.isOver || err instanceof ConflictError || hasCode(err, 'METADATA_CLOSED')) return;
    else this.runtime.logger.warn({ err, ...details }, `could not ${goal}`);
  }

  end(): void {
    this.isOver = true;
    for (const subscription of this.pending) subscription.cancel();
    this.pending.clear();
  }
}
