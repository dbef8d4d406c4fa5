import { deferred } from '@varve/runtime';
import type { ProducerClient } from '../topics/producer.ts';

/** It lasts for one order, and has no connection to be told anything. */
export class PassingClient implements ProducerClient {
  readonly address = 'a broker';
  /** Resolves when it is within its rate again. */
  held: Promise<void> | undefined;

  constructor(readonly software: string) {}

  holdBack(): () => void {
    const released = deferred();
    this.held = released.promise;
    return released.resolve;
  }

  disconnected(): void {}
  async redirect(): Promise<void> {}
  async probe(): Promise<void> {}
}
