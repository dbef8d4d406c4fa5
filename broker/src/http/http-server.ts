import { createServer, maxHeaderSize, type RequestListener, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type Address, invariant, KiB, type Logger } from '@varve/runtime';
import fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import { BrokerError, type BrokerErrorCode } from '../broker-error.ts';
import { API_ROOT, refuseApiRequest } from './api/answers.ts';
import { isRegistryUrl } from './confluent/paths.ts';
import { refuseRegistryRequest } from './confluent/refusals.ts';
import { ICEBERG_ROOT, refuseIcebergRequest } from './iceberg/refusals.ts';
import { withPlusAsSpace } from './pulsar/path-names.ts';
import { limitStrangers } from './strangers.ts';
import { refuseUnreadable } from './unreadable-request.ts';

const STATUS_OF: Record<BrokerErrorCode, number> = {
  INVALID_NAME: 412,
  INVALID_SCHEMA: 422,
  INCOMPATIBLE_SCHEMA: 409,
  TENANT_NOT_FOUND: 404,
  NAMESPACE_NOT_FOUND: 404,
  TOPIC_NOT_FOUND: 404,
  SUBSCRIPTION_NOT_FOUND: 404,
  GROUP_NOT_FOUND: 404,
  CONNECTOR_NOT_FOUND: 404,
  CONSUMER_NOT_FOUND: 404,
  MESSAGE_NOT_FOUND: 404,
  SCHEMA_NOT_FOUND: 404,
  ALREADY_EXISTS: 409,
  NOT_EMPTY: 409,
  IN_USE: 412,
  PRODUCER_BUSY: 409,
  PRODUCER_FENCED: 409,
  CONSUMER_BUSY: 409,
  RANGES_REFUSED: 400,
  TOPIC_TERMINATED: 409,
  STORAGE_UNAVAILABLE: 503,
  BACKLOG_HOLD: 409,
  BACKLOG_REJECT: 409,
  NOT_ALLOWED: 400,
  NOT_AUTHENTICATED: 401,
  NOT_AUTHORIZED: 403,
  TOO_MANY_CONNECTIONS: 429,
  STORAGE_FULL: 507,
  NOT_HERE: 503,
  OUTCOME_UNKNOWN: 504,
};

/** An idle connection outlasts those of common load balancers, which would otherwise reuse a closed one. */
const TIMEOUTS = {
  headersTimeout: 10_000,
  requestTimeout: 30_000,
  keepAliveTimeout: 72_000,
  connectionsCheckingInterval: 2000,
};

export interface HttpOptions {
  readonly logger: Logger;
  isReady(): boolean;
  readonly metrics?: { readonly contentType: string; scrape(): Promise<string> };
  addRoutes?(app: FastifyInstance): void;
  /** Makes the server, if it is not to be a plain one. */
  readonly createServer?: ((listener: RequestListener) => Server) | undefined;
}

export interface HttpServer {
  readonly address: Address;
  close(): Promise<void>;
}

/** Serves `/live`, `/ready`, `/metrics` and any further routes. An error's body is `{ reason }`, as Pulsar's is. */
export async function serveHttp(address: Address, options: HttpOptions): Promise<HttpServer> {
  const refuse = (
    err: Error & { statusCode?: number },
    request: FastifyRequest,
    reply: FastifyReply,
  ): void => {
    const status = err instanceof BrokerError ? STATUS_OF[err.code] : (err.statusCode ?? 500);
    if (status === 500)
      options.logger.error({ err, path: request.url.split('?', 1)[0] }, 'an HTTP request failed');
    if (request.url.startsWith(`${API_ROOT}/`)) refuseApiRequest(err, reply);
    else if (request.url.startsWith(`${ICEBERG_ROOT}/`)) refuseIcebergRequest(err, status, reply);
    else if (isRegistryUrl(request.url)) refuseRegistryRequest(err, status, reply);
    else void reply.code(status).send({ reason: err.message });
  };
  const app = fastify({
    frameworkErrors: refuse,
    rewriteUrl: ({ url = '/' }) => withPlusAsSpace(url),
    clientErrorHandler: refuseUnreadable,
    bodyLimit: 1024 * KiB,
    serverFactory: (listener) => Object.assign((options.createServer ?? createServer)(listener), TIMEOUTS),
    forceCloseConnections: true,
    // Node's own limit on a request's head comes first, so that a long name is refused as a name.
    routerOptions: { maxParamLength: maxHeaderSize },
    // Requests are validated with zod, so the JSON Schema compilers need never be loaded.
    schemaController: { compilersFactory: { buildValidator: noSchemas, buildSerializer: noSchemas } },
  });
  app.addHook('onRoute', ({ method, url, config }) => {
    invariant(config?.rule, `the route ${method} ${url} has a rule`);
  });
  limitStrangers(app);
  app.setErrorHandler(refuse);
  app.setNotFoundHandler((_, reply) => reply.code(404).send({ reason: 'there is no such route' }));
  const open = { config: { rule: 'open' } } as const;
  app.get('/live', open, () => 'live\n');
  app.get('/ready', open, (_, reply) =>
    options.isReady() ? 'ready\n' : reply.code(503).send('not ready\n'),
  );
  const { metrics } = options;
  if (metrics)
    app.get('/metrics', { config: { rule: 'monitor' } }, async (_, reply) =>
      reply.type(metrics.contentType).send(await metrics.scrape()),
    );
  options.addRoutes?.(app);

  await app.listen({ host: address.host, port: address.port });
  const { port } = app.server.address() as AddressInfo;
  return { address: { host: address.host, port }, close: () => app.close() };
}

function noSchemas(): never {
  throw new Error('routes take no JSON Schemas');
}
