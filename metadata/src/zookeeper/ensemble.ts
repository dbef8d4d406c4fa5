import { deferred, formatAddress, type Logger, type Runtime } from '@varve/runtime';
import { Listeners, SessionStatus } from '../listeners.ts';
import { storeClosed } from '../store.ts';
import { ancestorsOf } from '../tree/node-paths.ts';
import { unavailable } from './failures.ts';
import { Code, catchUp, createEmpty, type Reply, type Request } from './requests.ts';
import { ServerRotation } from './server-rotation.ts';
import { Session } from './session.ts';
import type { ZooKeeperLocation } from './url.ts';

/** How long a call waits for a connection before it fails as unavailable. */
const CONNECTION_WAIT_MS = 1000;
const MAX_REQUESTS_IN_FLIGHT = 10_000;

/** Outcomes that are part of the store's ordinary work, and no news to an operator. */
const EXPECTED_CODES: ReadonlySet<number> = new Set(Object.values(Code));

export type ZooKeeperRuntime = Pick<Runtime, 'clock' | 'random' | 'logger'>;

/** Keeps a session with the servers, one after another, until it is closed. */
export class Ensemble {
  readonly status = new SessionStatus('disconnected');
  readonly firedWatches = new Listeners<string>();
  private readonly waitingForConnection = new Listeners();
  private readonly servers: ServerRotation;
  private readonly logger: Logger;
  private session: Session;
  /** Rises whenever a connection is lost, which voids the preparation of that connection. */
  private connectionNumber = 0;
  private outageReported = false;
  private closing: Promise<void> | undefined;

  constructor(
    private readonly runtime: ZooKeeperRuntime,
    private readonly location: ZooKeeperLocation,
    private readonly sessionTimeoutMs: number,
  ) {
    this.servers = new ServerRotation(runtime.random, location.servers);
    this.logger = runtime.logger.child({ zookeeper: location.servers.map(formatAddress).join(',') });
    this.session = this.openSession();
  }

  /** Rejects only when the request was never sent. */
  async send<T>(request: Request<T>): Promise<Reply<T>> {
    if (!this.closing && this.status.state !== 'connected') await this.waitForConnection();
    if (this.closing) throw storeClosed();
    if (this.status.state !== 'connected') throw unavailable('no server has answered');
    if (this.session.requestsInFlight >= MAX_REQUESTS_IN_FLIGHT)
      throw unavailable('too many calls are waiting');
    const reply = await this.session.send(request);
    if (!EXPECTED_CODES.has(reply.code))
      this.logger.warn({ code: reply.code }, 'ZooKeeper refused a request');
    return reply;
  }

  close(): Promise<void> {
    this.connectionNumber++;
    this.closing ??= this.session.close();
    this.status.close();
    this.waitingForConnection.notify();
    return this.closing;
  }

  private async waitForConnection(): Promise<void> {
    const { promise, resolve } = deferred();
    const timer = this.runtime.clock.after(CONNECTION_WAIT_MS, resolve);
    const waiting = this.waitingForConnection.add(resolve);
    await promise;
    timer.cancel();
    waiting.cancel();
  }

  private openSession(): Session {
    return new Session(
      { clock: this.runtime.clock, logger: this.logger },
      this.servers,
      this.sessionTimeoutMs,
      {
        connected: () => void this.prepareConnection(),
        disconnected: () => this.onDisconnected(),
        expired: () => this.onExpired(),
        watchFired: (path) => this.firedWatches.notify(path),
      },
    );
  }

  private async prepareConnection(): Promise<void> {
    const { session, connectionNumber } = this;
    const code = await catchUpAndCreateRoot(session, this.location.root);
    if (connectionNumber !== this.connectionNumber) return;
    if (code !== Code.ok) {
      this.logger.warn({ code, root: this.location.root }, 'could not read or create the root in ZooKeeper');
      session.dropConnection();
      return;
    }
    this.servers.succeeded();
    // It is news only after an outage, and a start that fails must leave just the line that says why.
    this.logger[this.outageReported ? 'info' : 'debug']({}, 'connected to ZooKeeper');
    this.outageReported = false;
    this.waitingForConnection.notify();
    this.status.moveTo('connected');
  }

  private onDisconnected(): void {
    this.connectionNumber++;
    if (!this.outageReported) this.logger.warn({}, 'cannot reach ZooKeeper; retrying');
    this.outageReported = true;
    if (this.status.state === 'connected') this.status.moveTo('disconnected');
  }

  private onExpired(): void {
    this.connectionNumber++;
    this.logger.warn({}, 'the ZooKeeper session has expired; opening a new one');
    this.session = this.openSession();
    this.status.moveTo('expired');
  }
}

/** Catching up keeps reads from going back: a new session may have met a follower that lags. */
async function catchUpAndCreateRoot(session: Session, root: string): Promise<number> {
  const found = await session.send(catchUp(root));
  if (found.code !== Code.noNode) return found.code;
  for (const ancestor of ancestorsOf(root)) await session.send(createEmpty(ancestor));
  const created = await session.send(createEmpty(root));
  return created.code === Code.nodeExists ? Code.ok : created.code;
}
