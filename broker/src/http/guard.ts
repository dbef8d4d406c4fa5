import type { Socket } from 'node:net';
import { formatAddress, KiB } from '@varve/runtime';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Caller } from '../access/access.ts';
import type { Broker } from '../broker.ts';
import { BrokerError } from '../broker-error.ts';
import { checkOwnSite, type Site } from './own-site.ts';
import { needAt, type Params } from './route-rules.ts';

const BEARER = /^Bearer +(\S+) *$/i;
const BASIC = /^Basic +(\S+) *$/i;
const READS = ['GET', 'HEAD', 'OPTIONS'];
const MAX_AUDITED_BODY_LENGTH = KiB;
/** Varve takes no secret in a query, but somebody may try one there. */
const SECRET_PARAMETER = /([?&][^=&]*(?:token|secret|password|key|auth)[^=&]*=)[^&]*/gi;

/** Admits each request by its route's rule, before its body is read, and puts those that change things on record. */
export function guardRoutes(app: FastifyInstance, broker: Broker, site: Site): void {
  const { access, seats } = broker;
  const seated = new WeakSet<Socket>();

  const takeSeat = ({ socket, caller }: FastifyRequest): void => {
    if (socket.destroyed || seated.has(socket)) return;
    seats.takeForRole(socket, caller);
    seated.add(socket);
    socket.once('close', () => seats.release(socket));
  };

  const admit = async (request: FastifyRequest, reply: FastifyReply): Promise<void> => {
    // Only a path with no route has no rule.
    const { rule = 'signed-in' } = request.routeOptions.config;
    // Only a good token earns a connection that stays open.
    if (access.isEnforced) void reply.header('connection', 'close');
    if (rule === 'open') return;
    if (!access.isEnforced) checkOwnSite(site, request.headers);
    request.caller = (await access.identify(access.isEnforced ? tokenOf(request) : undefined)).role;
    if (!access.isEnforced) return;
    takeSeat(request);
    void reply.removeHeader('connection');
    if (rule !== 'by-operation') await access.require(request.caller, needAt(rule, request.params as Params));
  };

  app.decorateRequest('caller', '');
  app.addHook('onRequest', admit);
  app.addHook('preHandler', async (request) => {
    if (request.routeOptions.config.rule !== 'by-operation' && !request.is404) auditChange(broker, request);
  });
  app.addHook('onError', async (request, reply, error) => {
    const isRefused = error instanceof BrokerError && error.code === 'NOT_AUTHENTICATED';
    if (isRefused) void reply.header('www-authenticate', 'Bearer');
    if (READS.includes(request.method) || !request.caller) return;
    access.audit(callerOf(request), `${describe(request)} failed`, { reason: error.message });
  });
}

/** It comes before the work, so that a crash cannot leave a change with no record. */
export function auditChange({ access }: Broker, request: FastifyRequest, hasSecrets = false): void {
  if (READS.includes(request.method)) return;
  const body =
    typeof request.body === 'string' && !hasSecrets ? request.body.slice(0, MAX_AUDITED_BODY_LENGTH) : '';
  access.audit(callerOf(request), describe(request), body === '' ? {} : { body });
}

function describe({ method, originalUrl }: FastifyRequest): string {
  return `${method} ${originalUrl.replace(SECRET_PARAMETER, '$1...')}`;
}

function callerOf({ caller, socket }: FastifyRequest): Caller {
  const address = formatAddress({ host: socket.remoteAddress ?? 'unknown', port: socket.remotePort ?? 0 });
  return { role: caller, address };
}

function tokenOf({ headers: { authorization }, routeOptions }: FastifyRequest): string | undefined {
  if (authorization === undefined) return undefined;
  const [, token] = BEARER.exec(authorization) ?? [];
  if (token) return token;
  const [, credentials] = BASIC.exec(authorization) ?? [];
  if (credentials && routeOptions.config.takesBasic) {
    const pair = Buffer.from(credentials, 'base64').toString();
    return pair.slice(pair.indexOf(':') + 1);
  }
  throw new BrokerError('NOT_AUTHENTICATED', 'the Authorization header must be "Bearer" and then a token');
}
