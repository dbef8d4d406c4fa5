import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Place } from '../../access/rights.ts';
import type { Broker } from '../../broker.ts';
import { BrokerError } from '../../broker-error.ts';
import { DEFAULT_NAMESPACE, type NamespaceName, parseTenantName } from '../../catalog/names.ts';
import { namespaceOf, queryOf, topicOf } from '../request.ts';
import type { RouteRule } from '../route-rules.ts';
import { ICEBERG_ROOT } from './refusals.ts';

const NAMESPACES = `${ICEBERG_ROOT}/v1/:tenant/namespaces`;
const NAMESPACE = `${NAMESPACES}/:namespace`;
const TABLE = `${NAMESPACE}/tables/:topic`;
const ENDPOINTS = [
  'GET /v1/{prefix}/namespaces',
  'GET /v1/{prefix}/namespaces/{namespace}',
  'HEAD /v1/{prefix}/namespaces/{namespace}',
  'GET /v1/{prefix}/namespaces/{namespace}/tables',
  'GET /v1/{prefix}/namespaces/{namespace}/tables/{table}',
  'HEAD /v1/{prefix}/namespaces/{namespace}/tables/{table}',
];

const configQuery = z.object({ warehouse: z.string().optional() });
const listingQuery = z.object({ parent: z.string().optional() });

/** Iceberg's REST catalog, for reading. A warehouse is a tenant, and a table is a topic. Listings show what the caller may consume. */
export function addIcebergRoutes(app: FastifyInstance, broker: Broker): void {
  const { access, catalog, tableCatalog } = broker;

  function get(url: string, rule: RouteRule, answer: (request: FastifyRequest) => Promise<object>): void {
    app.route({
      method: ['GET', 'HEAD'],
      url,
      config: { rule },
      async handler(request, reply): Promise<unknown> {
        broker.checkServing();
        const body = await answer(request);
        return request.method === 'HEAD' ? reply.code(204).send() : body;
      },
    });
  }

  async function allowed<Each extends Place>(
    { caller }: FastifyRequest,
    places: readonly Each[],
  ): Promise<Each[]> {
    const kept: Each[] = [];
    for (const place of places)
      if (await access.allows(caller, { right: 'consume', place })) kept.push(place);
    return kept;
  }

  /** A grant on one of its tables shows a namespace too. Any other caller is refused, whether or not it exists. */
  async function tablesIn(request: FastifyRequest, place: NamespaceName): Promise<string[]> {
    const isGranted = await access.allows(request.caller, { right: 'consume', place });
    const listing = tableCatalog.tables(place);
    const tables = isGranted ? await listing : await allowed(request, await listing.catch(() => []));
    if (tables.length === 0) await access.require(request.caller, { right: 'consume', place });
    return tables.map(({ topic }) => topic);
  }

  async function isShown(request: FastifyRequest, place: NamespaceName): Promise<boolean> {
    if (await access.allows(request.caller, { right: 'consume', place })) return true;
    return (await allowed(request, await tableCatalog.tables(place))).length > 0;
  }

  get(`${ICEBERG_ROOT}/v1/config`, 'signed-in', async (request) => {
    const prefix = parseTenantName(queryOf(request, configQuery).warehouse || DEFAULT_NAMESPACE.tenant);
    return { defaults: {}, overrides: { prefix }, endpoints: ENDPOINTS };
  });

  get(NAMESPACES, 'signed-in', async (request) => {
    const tenant = parseTenantName((request.params as { tenant: string }).tenant);
    // No namespace is within another.
    const all = queryOf(request, listingQuery).parent ? [] : await tableCatalog.namespaces(tenant);
    const namespaces: string[][] = [];
    for (const place of all) if (await isShown(request, place)) namespaces.push([place.namespace]);
    return { namespaces };
  });

  get(NAMESPACE, 'signed-in', async (request) => {
    const place = namespaceOf(request);
    if (await access.allows(request.caller, { right: 'consume', place })) await catalog.namespace(place);
    else await tablesIn(request, place);
    return { namespace: [place.namespace], properties: {} };
  });

  get(`${NAMESPACE}/tables`, 'signed-in', async (request) => {
    const place = namespaceOf(request);
    return {
      identifiers: (await tablesIn(request, place)).map((name) => ({ namespace: [place.namespace], name })),
    };
  });

  get(TABLE, 'consume', async (request) => {
    const { metadataLocation, metadata } = await tableCatalog.load(topicOf(request));
    return { 'metadata-location': metadataLocation, metadata, config: {} };
  });

  const signedIn = { config: { rule: 'signed-in' } } as const;
  // Engines report on their scans, and have no use for an answer.
  app.post(`${TABLE}/metrics`, signedIn, (_, reply) => reply.code(204).send());
  app.route({
    method: ['POST', 'PUT', 'DELETE'],
    url: `${ICEBERG_ROOT}/*`,
    ...signedIn,
    handler: () =>
      Promise.reject(
        new BrokerError(
          'NOT_AUTHORIZED',
          'this catalog is read-only: a table changes only through its topic',
        ),
      ),
  });
}
