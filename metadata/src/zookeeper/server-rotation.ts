import { type Address, Backoff, invariant, type Random, shuffled } from '@varve/runtime';

/** Which server to try next, and when: each of them at once, and then a pause before every further try. */
export class ServerRotation {
  private readonly servers: readonly Address[];
  private readonly backoff: Backoff;
  private tries = 0;
  private triesSinceSuccess = 0;

  constructor(random: Random, servers: readonly Address[]) {
    this.servers = shuffled(random, servers);
    this.backoff = new Backoff(random, 50, 1000);
  }

  get size(): number {
    return this.servers.length;
  }

  next(): { server: Address; delayMs: number } {
    const server = this.servers[this.tries++ % this.size];
    invariant(server, 'a ZooKeeper URL names a server');
    const delayMs = this.triesSinceSuccess++ < this.size ? 0 : this.backoff.nextDelayMs();
    return { server, delayMs };
  }

  succeeded(): void {
    this.triesSinceSuccess = 0;
    this.backoff.reset();
  }
}
