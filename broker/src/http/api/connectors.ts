import { z } from 'zod';
import { definitionSchema } from '../../connectors/definition.ts';
import { check } from '../request.ts';
import { count, listOf } from './fields.ts';
import { operation, type Resource, ROOT } from './operation.ts';

const CONNECTOR: Resource<string> = {
  path: '/connectors/{connector}',
  tag: 'connectors',
  nameOf: ({ connector = '' }) => connector,
};

const report = z
  .object({
    name: z.string(),
    definition: z
      .looseObject({ kind: z.string(), topic: z.string(), url: z.string() })
      .describe('With *** for its secrets.'),
    state: z.enum(['starting', 'running', 'failing', 'paused', 'deleting']),
    failure: z.string().optional(),
    moved: count.describe('Since its tasks last started on their brokers.'),
    deadLettered: count.describe('Likewise.'),
    deadLetterTopic: z.string(),
    subscription: z.string().optional().describe("A sink's place in its topic."),
  })
  .meta({ id: 'Connector' });

export const connectorOperations = [
  operation('GET', { ...ROOT, tag: CONNECTOR.tag }, '/connectors', {
    id: 'listConnectors',
    summary: 'List the connectors, with their states',
    right: 'operate',
    result: listOf(report),
    run: ({ admin }) => admin.connectors.list(),
  }),

  operation('PUT', CONNECTOR, '', {
    id: 'createConnector',
    summary: 'Create a connector, and its topic if that is missing',
    right: 'operate',
    body: definitionSchema,
    takesSecrets: true,
    run: ({ admin }, name, { body }) => admin.connectors.create(name, body),
  }),

  operation('GET', CONNECTOR, '', {
    id: 'getConnector',
    summary: 'Describe a connector, and say why it fails if it does',
    right: 'operate',
    result: report,
    run: ({ admin }, name) => admin.connectors.get(name),
  }),

  operation('PATCH', CONNECTOR, '', {
    id: 'updateConnector',
    summary: 'Change some of its fields. A null unsets one. It goes on from where it was',
    right: 'operate',
    body: z.record(z.string(), z.string().nullable()),
    takesSecrets: true,
    run: ({ admin }, name, { body }) =>
      admin.connectors.update(name, (definition) => {
        const fields = Object.entries({ ...definition, ...body }).filter(([, value]) => value !== null);
        return check('the body', definitionSchema, Object.fromEntries(fields));
      }),
  }),

  operation('POST', CONNECTOR, '/pause', {
    id: 'pauseConnector',
    summary: 'Stop it, and keep its place',
    right: 'operate',
    run: ({ admin }, name) => admin.connectors.setPaused(name, true),
  }),

  operation('POST', CONNECTOR, '/resume', {
    id: 'resumeConnector',
    summary: 'Have it go on',
    right: 'operate',
    run: ({ admin }, name) => admin.connectors.setPaused(name, false),
  }),

  operation('DELETE', CONNECTOR, '', {
    id: 'deleteConnector',
    summary: 'Delete it and its place. Its topic and its dead letters stay',
    right: 'operate',
    run: ({ admin }, name) => admin.connectors.delete(name),
  }),
];
