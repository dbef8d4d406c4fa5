import type { Command, CommandOf } from '@varve/protocol/pulsar';
import { asClientError, ClientError, type ErrorCode } from '../errors.ts';
import { Lifetime } from '../lifetime.ts';
import { abortable, Changes, sleep } from '../waiting.ts';
import type { Cluster, Route } from './cluster.ts';
import type { Connection, Endpoint } from './connection.ts';
import { isPassing } from './refusals.ts';
import { pauseAfter, retry } from './retry.ts';

/** These end a first attempt. Later they can pass: the holder may be our own dead connection. */
const PASSING_ON_RETURN: readonly ErrorCode[] = ['PRODUCER_BUSY', 'CONSUMER_BUSY', 'QUOTA_EXCEEDED'];
/** Attachments that are each lost sooner than this are made ever more slowly. */
const SHORT_LIFE_MS = 1000;

/** The producer or consumer of one partition. */
export interface Attached {
  /** False if, on a diskless topic, any broker can serve it. */
  readonly needsOwner: boolean;
  /** Asks the broker to take it on. */
  register(connection: Connection): Promise<void>;
  deregister(connection: Connection): Promise<unknown>;
  attached(connection: Connection): void;
  received(command: Command, message: Buffer): void;
  /** A dismissal is a close by the broker that names no other, which is also how it announces a seek. */
  detached(isDismissal: boolean): void;
  /** An attempt to come back failed, and there will be another. */
  refused?(error: ClientError): void;
  failed(error: ClientError): void;
}

/** Keeps a producer or consumer on whichever broker owns its partition, or serves it in the client's zone. */
export class Attachment implements Endpoint {
  readonly id: number;
  readonly lifetime = new Lifetime();
  /** Set while the broker has it. */
  connection: Connection | undefined;
  /** Why it is not attached. */
  trouble: ClientError | undefined;
  private readonly changes = new Changes();
  /** What came in behind the broker's acceptance, before that was acted on. */
  private early: [Command, Buffer][] = [];
  private isProxied = false;
  private attachedAtMs = 0;
  private shortLives = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly topic: string,
    private readonly owner: Attached,
  ) {
    this.id = cluster.newEndpointId();
  }

  open(signal: AbortSignal, timeoutMs = this.cluster.timeoutMs): Promise<void> {
    return this.lifetime.during(signal, (signal) => retry(() => this.attach(signal), { signal, timeoutMs }));
  }

  /** Runs a request on the current connection, and again on later ones until it is answered. */
  ask<T>(request: (connection: Connection) => Promise<T>, signal: AbortSignal | undefined): Promise<T> {
    const { timeoutMs } = this.cluster;
    return this.lifetime.during(signal, (signal) => {
      const attempt = async (): Promise<T> => {
        if (!this.connection) await this.changes.next(signal, timeoutMs);
        if (!this.connection) throw new ClientError('UNAVAILABLE', this.trouble?.message ?? 'not connected');
        return abortable(request(this.connection), signal);
      };
      return retry(attempt, { signal, timeoutMs });
    });
  }

  /** It never fails: a broker that does not answer lets go when the connection ends. */
  async close(reason: ClientError, signal: AbortSignal | undefined): Promise<void> {
    this.lifetime.end(reason);
    const connection = this.release();
    if (connection) await abortable(this.owner.deregister(connection), signal).catch(() => undefined);
  }

  received(command: Command, message: Buffer): void {
    if (!this.connection) this.early.push([command, message]);
    else if (command.type === 'closeProducer' || command.type === 'closeConsumer')
      this.closedByBroker(command);
    else this.owner.received(command, message);
  }

  disconnected(error: ClientError): void {
    if (!this.release()) return;
    this.trouble = error;
    this.cluster.warn(error);
    this.owner.detached(false);
    void this.comeBack(undefined);
  }

  private get zone(): string | undefined {
    return this.owner.needsOwner ? undefined : this.cluster.zone;
  }

  private closedByBroker(command: CommandOf<'closeProducer' | 'closeConsumer'>): void {
    const { assignedBrokerServiceUrl: brokerServiceUrl, assignedBrokerServiceUrlTls: brokerServiceUrlTls } =
      command;
    const isAssigned = Boolean(brokerServiceUrl || brokerServiceUrlTls);
    this.release();
    this.owner.detached(!isAssigned);
    const route = { brokerServiceUrl, brokerServiceUrlTls, proxyThroughServiceUrl: this.isProxied };
    // The broker names the next owner, whatever its zone.
    void this.comeBack(isAssigned && this.zone === undefined ? route : undefined);
  }

  private async comeBack(assigned: Route | undefined): Promise<void> {
    const { signal } = this.lifetime;
    const shouldRetry = (error: ClientError): boolean => {
      if (!isPassing(error) && !PASSING_ON_RETURN.includes(error.code)) return false;
      if (error.message !== this.trouble?.message) this.cluster.warn(error);
      this.trouble = error;
      this.owner.refused?.(error);
      return true;
    };
    // The assigned broker gets one try, and lookups take over from there.
    const routes = [assigned];
    this.shortLives = performance.now() - this.attachedAtMs < SHORT_LIFE_MS ? this.shortLives + 1 : 0;
    try {
      if (this.shortLives > 1) await sleep(pauseAfter(this.shortLives - 2), signal);
      await retry(() => this.attach(signal, routes.pop()), { signal, timeoutMs: Infinity, shouldRetry });
    } catch (thrown) {
      if (signal.aborted) return;
      const error = asClientError(thrown, 'UNAVAILABLE');
      this.lifetime.end(error);
      this.owner.failed(error);
    }
  }

  private async attach(signal: AbortSignal, assigned?: Route): Promise<void> {
    const route = assigned ?? (await abortable(this.cluster.lookUp(this.topic, this.zone), signal));
    const connection = await abortable(this.cluster.follow(route), signal);
    this.isProxied = route.proxyThroughServiceUrl;
    this.early = [];
    connection.endpoints.set(this.id, this);
    try {
      await abortable(this.owner.register(connection), signal);
      signal.throwIfAborted();
      if (connection.failure) throw connection.failure;
    } catch (error) {
      connection.endpoints.delete(this.id);
      // The broker may yet accept a request that was given up on.
      const isUnanswered = signal.aborted || (error instanceof ClientError && error.code === 'TIMEOUT');
      if (isUnanswered) this.owner.deregister(connection).catch(() => undefined);
      throw error;
    }
    this.connection = connection;
    this.trouble = undefined;
    this.attachedAtMs = performance.now();
    this.owner.attached(connection);
    for (const [command, message] of this.early.splice(0))
      if (this.connection) this.received(command, message);
    this.changes.notify();
  }

  private release(): Connection | undefined {
    const { connection } = this;
    connection?.endpoints.delete(this.id);
    this.connection = undefined;
    return connection;
  }
}
