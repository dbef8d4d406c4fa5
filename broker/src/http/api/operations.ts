import { z } from 'zod';
import { ApiError } from './answers.ts';
import { connectorOperations } from './connectors.ts';
import { deadLetterOperations } from './dead-letters.ts';
import { grantOperations } from './grants.ts';
import { groupOperations } from './groups.ts';
import { lossOperations } from './losses.ts';
import { namespaceOperations } from './namespaces.ts';
import { openApiDocument } from './openapi.ts';
import { type Operation, operation, ROOT } from './operation.ts';
import { operatorOperations } from './operator.ts';
import { overviewOperations } from './overview.ts';
import { planOperations } from './plan.ts';
import { publishOperations } from './publish.ts';
import { searchOperations } from './search.ts';
import { settingOperations } from './settings.ts';
import { storageOperations } from './storage.ts';
import { subscriptionOperations } from './subscriptions.ts';
import { tenantOperations } from './tenants.ts';
import { topicOperations } from './topics.ts';

const anyObject = z.looseObject({});
let document: Record<string, unknown> | undefined;

export const OPERATIONS: readonly Operation[] = [
  operation('GET', ROOT, '/openapi.json', {
    id: 'getOpenApi',
    summary: 'This document',
    right: 'signed-in',
    result: anyObject,
    async run() {
      document ??= openApiDocument(OPERATIONS);
      return document;
    },
  }),

  operation('GET', ROOT, '/broker', {
    id: 'getBroker',
    summary: 'The broker that answers, and where its clients connect',
    right: 'signed-in',
    result: z.object({ cluster: z.string(), pulsarUrl: z.string(), readOnly: z.boolean() }),
    async run(broker) {
      const { pulsarUrl, readOnly = false } = broker.checkServing();
      return { cluster: broker.clusterName, pulsarUrl, readOnly };
    },
  }),

  // A cluster's broker has a route of its own here, which the router prefers.
  operation('GET', ROOT, '/cluster', {
    id: 'getCluster',
    summary: 'The brokers, the bookies and the state of repair. A standalone server has none',
    right: 'monitor',
    result: z.object({ brokers: z.array(anyObject), bookies: z.array(anyObject), repair: anyObject }),
    async run() {
      const reason = 'a standalone server is no cluster; "varve doctor" and the console show its state';
      throw new ApiError('ROUTE_NOT_FOUND', reason);
    },
  }),

  ...operatorOperations,
  ...overviewOperations,
  ...planOperations,
  ...tenantOperations,
  ...namespaceOperations,
  ...topicOperations,
  ...searchOperations,
  ...publishOperations,
  ...settingOperations,
  ...subscriptionOperations,
  ...groupOperations,
  ...deadLetterOperations,
  ...connectorOperations,
  ...grantOperations,
  ...lossOperations,
  ...storageOperations,
];
