import type { ClientOptions } from '../api/client.ts';
import { delay } from '../checks.ts';
import { ClientError, invalid } from '../errors.ts';
import { partitionIndex, partitionName } from '../topic-name.ts';
import { abortable } from '../waiting.ts';
import type { Connection } from './connection.ts';
import { Pool } from './pool.ts';
import type { Reply, RequestBody, RequestType } from './requests.ts';
import { retry } from './retry.ts';
import { parseServiceUrl } from './service-url.ts';

const MAX_REDIRECTS = 20;
const MAX_PARTITIONS = 100_000;
const ZONE_PROPERTY = 'varve.zone';

/** A broker, under the names that lookups and closes give it. */
export interface Route {
  readonly brokerServiceUrl: string | undefined;
  readonly brokerServiceUrlTls: string | undefined;
  readonly proxyThroughServiceUrl: boolean;
}

/** What a client's producers and consumers share: its settings, its connections, and the way to each topic. */
export class Cluster {
  readonly timeoutMs: number;
  readonly discoveryMs: number;
  readonly zone: string | undefined;
  private readonly usesTls: boolean;
  private readonly pool: Pool;
  private lastEndpointId = 0;

  static async connect(url: string, options: ClientOptions): Promise<Cluster> {
    options.signal?.throwIfAborted();
    const cluster = new Cluster(url, options);
    try {
      await abortable(cluster.pool.throughService(), options.signal);
      return cluster;
    } catch (error) {
      cluster.close();
      throw error;
    }
  }

  private constructor(
    url: string,
    private readonly options: ClientOptions,
  ) {
    const { usesTls, hosts } = parseServiceUrl(url);
    if (options.tls && !usesTls) throw invalid('the tls option needs a pulsar+ssl:// URL');
    if (options.zone === '') throw invalid('zone cannot be empty');
    this.zone = options.zone;
    this.usesTls = usesTls;
    this.timeoutMs = delay('timeoutMs', options.timeoutMs ?? 30_000, 1);
    this.discoveryMs = delay('discoveryMs', options.discoveryMs ?? 30_000, 1);
    this.pool = new Pool(hosts, {
      tls: usesTls ? { ...options.tls } : undefined,
      token: options.token,
      timeoutMs: this.timeoutMs,
      keepAliveMs: delay('keepAliveMs', options.keepAliveMs ?? 15_000, 1),
    });
  }

  /** The user's code runs outside the caller's, so that it can neither re-enter it nor throw into it. */
  readonly warn = (warning: ClientError): void =>
    queueMicrotask(() => (this.options.onWarning ?? reportHandlerFailure)(warning));

  newEndpointId(): number {
    return ++this.lastEndpointId;
  }

  async partitionsOf(topic: string, signal: AbortSignal): Promise<string[]> {
    if (partitionIndex(topic) >= 0) return [topic];
    const { partitions } = await this.ask('partitionedMetadata', { topic }, signal);
    if (!partitions) return [topic];
    if (partitions > MAX_PARTITIONS) throw invalid(`${topic} has over ${MAX_PARTITIONS} partitions`);
    return Array.from({ length: partitions }, (_, index) => partitionName(topic, index));
  }

  /** For what any broker can answer. */
  ask<Type extends RequestType>(
    type: Type,
    body: RequestBody<Type>,
    signal: AbortSignal,
  ): Promise<Reply<Type>> {
    return retry(() => abortable(this.askOnce(type, body), signal), { signal, timeoutMs: this.timeoutMs });
  }

  /** @param zone is given only for what need not be at the owner */
  async lookUp(topic: string, zone: string | undefined): Promise<Route> {
    const properties = zone === undefined ? [] : [{ key: ZONE_PROPERTY, value: zone }];
    let answer = await this.askOnce('lookup', { topic, properties });
    for (let redirects = 0; answer.response === 'redirect'; redirects++) {
      if (redirects === MAX_REDIRECTS) {
        throw new ClientError('UNAVAILABLE', `the lookup of ${topic} was redirected ${redirects} times`);
      }
      const next = await this.follow(answer);
      answer = await next.request('lookup', { topic, properties, authoritative: answer.authoritative });
    }
    return answer;
  }

  async follow(route: Route): Promise<Connection> {
    const url = this.usesTls ? route.brokerServiceUrlTls : route.brokerServiceUrl;
    if (!url && !(route.proxyThroughServiceUrl && route.brokerServiceUrl)) {
      throw new ClientError(
        'UNAVAILABLE',
        `the topic's broker has no ${this.usesTls ? 'TLS' : 'plain'} address`,
      );
    }
    const [broker] = parseServiceUrl(url || (route.brokerServiceUrl ?? '')).hosts;
    return route.proxyThroughServiceUrl ? this.pool.throughService(broker) : this.pool.direct(broker);
  }

  close(): void {
    this.pool.close();
  }

  private async askOnce<Type extends RequestType>(type: Type, body: RequestBody<Type>): Promise<Reply<Type>> {
    const connection = await this.pool.throughService();
    try {
      return await connection.request(type, body);
    } catch (error) {
      this.pool.preferNextHost();
      throw error;
    }
  }
}

/** A handler that always throws would otherwise hold up its key in silence. */
function reportHandlerFailure(warning: ClientError): void {
  if (warning.code === 'HANDLER_FAILED') process.emitWarning(warning);
}
