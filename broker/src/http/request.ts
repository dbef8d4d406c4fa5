import { toError } from '@varve/runtime';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { BrokerError } from '../broker-error.ts';
import { type NamespaceName, parseNamespaceName, parseTopicName, type TopicName } from '../catalog/names.ts';

const namespaceParams = z.object({ tenant: z.string(), namespace: z.string() });
const topicParams = namespaceParams.extend({ domain: z.string().default('persistent'), topic: z.string() });

/** Refuses with the name of the offending field, or with `what` if the value as a whole is wrong. */
export function check<T>(what: string, schema: z.ZodType<T>, given: unknown): T {
  const parsed = schema.safeParse(given, {
    error: ({ code, input }) =>
      code === 'invalid_type' && input === undefined ? 'it is missing' : undefined,
  });
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new BrokerError('NOT_ALLOWED', `${issue?.path.join('.') || what} is invalid: ${issue?.message}`);
}

/** Bodies arrive as text, whatever their content type. An empty one is `undefined`. */
export function jsonOf(body: unknown): unknown {
  if (typeof body !== 'string') return body;
  const text = body.replace(/^\uFEFF/, '');
  try {
    return text.trim() === '' ? undefined : JSON.parse(text);
  } catch (error) {
    throw new BrokerError('NOT_ALLOWED', `the body is not JSON: ${toError(error).message}`);
  }
}

export function bodyOf<T>(request: FastifyRequest, schema: z.ZodType<T>, what = 'the body'): T {
  return check(what, schema, jsonOf(request.body));
}

export function queryOf<T>(request: FastifyRequest, schema: z.ZodType<T>): T {
  return check('the query', schema, request.query);
}

/** From a route's `:tenant` and `:namespace`. */
export function namespaceOf(request: FastifyRequest): NamespaceName {
  const { tenant, namespace } = namespaceParams.parse(request.params);
  return parseNamespaceName(`${tenant}/${namespace}`);
}

/** From a route's `:tenant`, `:namespace`, `:topic` and, if it has one, `:domain`. */
export function topicOf(request: FastifyRequest): TopicName {
  const { domain, tenant, namespace, topic } = topicParams.parse(request.params);
  return parseTopicName(`${domain}://${tenant}/${namespace}/${topic}`);
}
