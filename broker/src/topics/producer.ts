import type { AppendReceiver, Log, NewEntry } from '@varve/log';
import { type Deferred, deferred, invariant } from '@varve/runtime';
import type { PartitionInfo } from '../catalog/catalog.ts';
import type { Client } from '../client.ts';

/** One client's right to append to a partition. */
export class Producer {
  private inFlight = 0;
  private draining: Deferred<void> | undefined;
  private closed = false;

  constructor(
    readonly name: string,
    readonly partition: PartitionInfo,
    private readonly log: Log,
    readonly client: Client,
    private readonly onClosed: () => void,
  ) {}

  /** Once false it stays so, which keeps a later batch from overtaking a refused one (C3). */
  get accepting(): boolean {
    return !this.draining && !this.closed;
  }

  publish(entry: NewEntry, receiver: AppendReceiver): void {
    invariant(this.accepting, 'only a producer that is accepting publishes');
    this.log.append(entry, {
      appended: (offset) => {
        receiver.appended(offset);
        this.settled();
      },
      failed: (error) => {
        receiver.failed(error);
        this.settled();
      },
    });
    this.inFlight++;
  }

  /** Takes no more, and resolves once all that it took has been answered. */
  drain(): Promise<void> {
    this.draining ??= deferred();
    if (this.inFlight === 0) this.draining.resolve();
    return this.draining.promise;
  }

  /** Frees its name. What it has published still lands. */
  close(): void {
    if (this.closed) return;
    this.closed = true;
    this.onClosed();
  }

  /** Closes it from the broker's side. */
  disconnect(): void {
    if (this.closed) return;
    this.close();
    this.client.disconnected();
  }

  private settled(): void {
    if (--this.inFlight === 0) this.draining?.resolve();
  }
}
