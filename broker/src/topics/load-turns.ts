import type { MetadataStore } from '@varve/metadata';
import { type Clock, deferred, within } from '@varve/runtime';
import pLimit from 'p-limit';

export const LOADS_AT_ONCE = 256;
/** A load that takes longer is waiting for a bookie that others may not need, so it goes on without a turn. */
export const LONGEST_TURN_MS = 2000;

export interface QueuedLoad<T> {
  readonly loaded: Promise<T>;
  /** Fails the load, unless it has begun. */
  withdraw(reason: () => Error): void;
}

/** A load is many round trips, so a crowd of them waits its turn, and the broker goes on answering. */
export class LoadTurns {
  private readonly limit = pLimit(LOADS_AT_ONCE);

  constructor(
    private readonly clock: Clock,
    private readonly store: MetadataStore,
  ) {}

  add<T>(load: () => Promise<T>): QueuedLoad<T> {
    const { promise: loaded, resolve, reject } = deferred<T>();
    let isWaiting = true;
    void this.limit(async () => {
      if (!isWaiting) return;
      isWaiting = false;
      await this.holdTurn(load().then(resolve, reject));
    });
    const withdraw = (reason: () => Error): void => {
      if (isWaiting) reject(reason());
      isWaiting = false;
    };
    return { loaded, withdraw };
  }

  /** Every load needs the metadata store, so during its outage nothing is gained by beginning more. */
  private async holdTurn(loading: Promise<void>): Promise<void> {
    const ending = loading.then(() => true);
    for (;;) {
      if (await within(this.clock, LONGEST_TURN_MS, ending)) return;
      if (this.store.sessionState === 'connected') return;
    }
  }
}
