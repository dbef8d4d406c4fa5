import { invariant } from '@varve/runtime';
import { z } from 'zod';
import type { Broker } from '../../broker.ts';
import { parseTopicName } from '../../catalog/names.ts';
import { type ClusterOperator, PAUSE_MS, SEVERITIES } from '../../checkup/cluster-operator.ts';
import { ApiError } from './answers.ts';
import { type Operation, operation, ROOT } from './operation.ts';

const PAUSE_PATH = '/cluster/repair/pause';

const finding = z.object({
  severity: z.enum(SEVERITIES),
  code: z.string(),
  problem: z.string(),
  details: z.array(z.string()),
  remedy: z.string(),
  runbook: z.string(),
});

export const operatorOperations: readonly Operation[] = [
  operation('GET', ROOT, '/doctor', {
    id: 'getDoctor',
    summary: 'What is wrong with the cluster, or with publishing to a topic, and what to do',
    right: 'monitor',
    query: z.strictObject({ topic: z.string().optional() }),
    result: z.object({
      status: z.enum(['healthy', 'warning', 'critical']),
      summary: z.string(),
      findings: z.array(finding),
    }),
    run: (broker, _, { query: { topic } }) =>
      operatorOf(broker).examine(topic === undefined ? undefined : parseTopicName(topic)),
  }),

  operation('PUT', ROOT, PAUSE_PATH, {
    id: 'pauseRepair',
    summary: 'Pauses repair on every bookie, for a time or until it is resumed. A standalone server has none',
    right: 'operate',
    body: z.strictObject({ durationMs: z.int().min(PAUSE_MS.min).max(PAUSE_MS.max).optional() }),
    result: z.object({ since: z.int(), until: z.int().optional() }),
    run: (broker, _, { body }) => repairOf(broker).pause(body.durationMs),
  }),

  operation('DELETE', ROOT, PAUSE_PATH, {
    id: 'resumeRepair',
    summary: 'Resumes repair. A standalone server has none',
    right: 'operate',
    result: z.object({ wasPaused: z.boolean() }),
    run: async (broker) => ({ wasPaused: await repairOf(broker).resume() }),
  }),
];

export function operatorOf({ examiner: { operator } }: Broker): ClusterOperator {
  invariant(operator, 'a broker has its operator before it serves HTTP');
  return operator;
}

function repairOf(broker: Broker): NonNullable<ClusterOperator['repair']> {
  const { repair } = operatorOf(broker);
  if (repair) return repair;
  throw new ApiError('ROUTE_NOT_FOUND', 'a standalone server keeps one copy, and has no repair');
}
