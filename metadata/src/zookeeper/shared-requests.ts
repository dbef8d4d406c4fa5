import { type Clock, type Deferred, deferred } from '@varve/runtime';
import type { Reply, Request, Send } from './requests.ts';

/** Equal requests of one turn of the event loop share a round trip, which begins after the last was made. */
export class SharedRequests<T> {
  private waiting = new Map<string, Deferred<Reply<T>>>();

  constructor(
    private readonly clock: Clock,
    private readonly send: Send,
    private readonly requestFor: (path: string) => Request<T>,
  ) {}

  ask(path: string): Promise<Reply<T>> {
    if (this.waiting.size === 0) this.clock.defer(() => this.sendAll());
    const reply = this.waiting.get(path) ?? deferred();
    this.waiting.set(path, reply);
    return reply.promise;
  }

  private sendAll(): void {
    const { waiting } = this;
    this.waiting = new Map();
    for (const [path, reply] of waiting) this.send(this.requestFor(path)).then(reply.resolve, reply.reject);
  }
}
