import { z } from 'zod';
import type { Right } from '../../access/rights.ts';
import type { Broker } from '../../broker.ts';
import {
  checkClientName,
  type NamespaceName,
  parseNamespaceName,
  parseTenantName,
  parseTopicName,
  type TopicName,
} from '../../catalog/names.ts';
import { check } from '../request.ts';

export type Params = Readonly<Record<string, string>>;

/** Something that a path names. */
export interface Resource<Name> {
  readonly path: string;
  /** Groups its operations in the OpenAPI document. */
  readonly tag: string;
  nameOf(params: Params): Name;
}

export interface SubscriptionName {
  readonly topic: TopicName;
  readonly subscription: string;
}

export const domain = z.enum(['persistent', 'non-persistent']);

export const ROOT: Resource<undefined> = { path: '', tag: 'broker', nameOf: () => undefined };

export const TENANT: Resource<string> = {
  path: '/tenants/{tenant}',
  tag: 'tenants',
  nameOf: ({ tenant = '' }) => parseTenantName(tenant),
};

export const NAMESPACE: Resource<NamespaceName> = {
  path: '/namespaces/{tenant}/{namespace}',
  tag: 'namespaces',
  nameOf: ({ tenant, namespace }) => parseNamespaceName(`${tenant}/${namespace}`),
};

export const TOPIC: Resource<TopicName> = {
  path: '/topics/{domain}/{tenant}/{namespace}/{topic}',
  tag: 'topics',
  nameOf: (params) =>
    parseTopicName(
      `${check('domain', domain, params.domain)}://${params.tenant}/${params.namespace}/${params.topic}`,
    ),
};

export const SUBSCRIPTION: Resource<SubscriptionName> = {
  path: `${TOPIC.path}/subscriptions/{subscription}`,
  tag: 'subscriptions',
  nameOf({ subscription = '', ...params }): SubscriptionName {
    checkClientName('subscription', subscription);
    return { topic: TOPIC.nameOf(params), subscription };
  },
};

/** The schemas check requests, trim results to what is promised, and make the OpenAPI document. */
interface Definition<Name, Query extends z.ZodObject, Body extends z.ZodType, Result extends z.ZodType> {
  readonly id: string;
  readonly summary: string;
  /** What the caller must have, on whatever the path names. */
  readonly right: Right;
  readonly query?: Query;
  readonly body?: Body;
  /** Its body is left out of the audit trail. */
  readonly takesSecrets?: boolean;
  /** With none, the answer is 204. */
  readonly result?: Result;
  run(
    broker: Broker,
    name: Name,
    request: { query: z.output<Query>; body: z.output<Body>; caller: string },
  ): Promise<z.input<Result>>;
}

export type Method = 'GET' | 'PUT' | 'POST' | 'PATCH' | 'DELETE';

export interface Operation extends Definition<unknown, z.ZodObject, z.ZodType, z.ZodType> {
  readonly method: Method;
  readonly path: string;
  readonly resource: Resource<unknown>;
}

export function operation<Name, Query extends z.ZodObject, Body extends z.ZodType, Result extends z.ZodType>(
  method: Method,
  resource: Resource<Name>,
  suffix: string,
  definition: Definition<Name, Query, Body, Result>,
): Operation {
  return { ...definition, method, resource, path: resource.path + suffix };
}
