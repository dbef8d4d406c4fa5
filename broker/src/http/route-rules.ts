import type { Need, Right } from '../access/rights.ts';
import { parseNamespaceName, parseTenantName, parseTopicName } from '../catalog/names.ts';

export type Params = Readonly<Record<string, string | undefined>>;

/**
 * What a route takes: a right, on whatever its path names. An `open` one takes no token. One that is `by-operation`
 * takes a good token, and stands for many operations, each with its own right.
 */
export type RouteRule = Right | 'open' | 'by-operation';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** A broker does not start with a route that has none. */
    rule?: RouteRule;
    /** The token may also come as the password of HTTP Basic, with any user name. */
    takesBasic?: boolean;
  }

  interface FastifyRequest {
    /** The role of its token. */
    caller: string;
  }
}

export function needAt(right: Right, { tenant = '', namespace, topic, domain = 'persistent' }: Params): Need {
  if (right === 'signed-in' || right === 'monitor' || right === 'operate') return { right };
  if (right === 'administer') return { right, place: { tenant: parseTenantName(tenant) } };
  const above = `${tenant}/${namespace ?? ''}`;
  const place =
    topic === undefined ? parseNamespaceName(above) : parseTopicName(`${domain}://${above}/${topic}`);
  return { right, place };
}
