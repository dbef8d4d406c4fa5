import { type Connection, type Deferred, deferred, type Listener, type Network } from '../../src/index.ts';

/** One end of a connection, with a record of all that happened to it. */
export class Peer {
  readonly chunks: Buffer[] = [];
  receivedBytes = 0;
  drainedCount = 0;
  closedCount = 0;
  closeError: Error | undefined;
  onData: () => void = () => undefined;
  private nextEvent: Deferred<void> = deferred();

  constructor(readonly connection: Connection) {}

  get received(): Buffer {
    return Buffer.concat(this.chunks);
  }

  start(): this {
    this.connection.start({
      data: (chunk) => {
        this.chunks.push(chunk);
        this.receivedBytes += chunk.length;
        this.onData();
        this.wake();
      },
      drained: () => {
        this.drainedCount++;
        this.wake();
      },
      closed: (error) => {
        this.closedCount++;
        this.closeError = error;
        this.wake();
      },
    });
    return this;
  }

  async until(condition: () => boolean): Promise<void> {
    while (!condition()) await this.nextEvent.promise;
  }

  untilReceived(bytes: number): Promise<void> {
    return this.until(() => this.receivedBytes >= bytes);
  }

  untilClosed(): Promise<void> {
    return this.until(() => this.closedCount > 0);
  }

  private wake(): void {
    this.nextEvent.resolve();
    this.nextEvent = deferred();
  }
}

export interface Pair {
  readonly client: Peer;
  readonly server: Peer;
  readonly listener: Listener;
}

/** Neither end is started, and the listener is left open. */
export async function connectPair(from: Network, to: Network, host: string): Promise<Pair> {
  const accepted = deferred<Connection>();
  const listener = await to.listen({ host, port: 0 }, accepted.resolve);
  const client = new Peer(await from.connect(listener.address, 10_000));
  return { client, server: new Peer(await accepted.promise), listener };
}
