import { EventEmitter, once } from 'node:events';
import type { ClientEvent } from './history.ts';

export const PATIENCE_MS = 60_000;

/** A producer, consumer or reader in the JVM. */
export class Actor {
  private readonly counts = new Map<ClientEvent['kind'], number>();
  private readonly news = new EventEmitter();
  private lastError = 'none';

  constructor(
    readonly name: string,
    private readonly orderStop: () => void,
  ) {}

  count(kind: ClientEvent['kind']): number {
    return this.counts.get(kind) ?? 0;
  }

  /** Resolves on the very event that makes the total, so that a fault can follow it at once. */
  async reach(kind: ClientEvent['kind'], total: number): Promise<void> {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    try {
      while (this.count(kind) < total) await once(this.news, 'event', { signal });
    } catch {
      const state = `${this.count(kind)} "${kind}" events of ${total}`;
      throw new Error(`gave up waiting for ${this.name} at ${state}; its last error: ${this.lastError}`);
    }
  }

  /** For a producer: sends that are made from now on get their receipts. */
  publishes(more: number): Promise<void> {
    return this.reach('confirmed', this.count('sent') - this.count('failed') + more);
  }

  /** A producer first waits for the answers to its sends. */
  stop(): Promise<void> {
    this.orderStop();
    return this.reach('left', 1);
  }

  hear(event: ClientEvent): void {
    this.counts.set(event.kind, this.count(event.kind) + 1);
    if ('reason' in event) this.lastError = event.reason;
    this.news.emit('event');
  }
}
