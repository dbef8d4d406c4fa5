import { z } from 'zod';
import { listOf } from './fields.ts';
import { type Operation, operation, ROOT } from './operation.ts';
import { operatorOf } from './operator.ts';

const MAX_OPTION_LENGTH = 64;

const option = z.string().max(MAX_OPTION_LENGTH);

export const planOperations: readonly Operation[] = [
  operation('GET', ROOT, '/plan', {
    id: 'getPlan',
    summary: 'What `varve plan --json` prints. Each of its options is a parameter',
    right: 'signed-in',
    query: z.object({ 'write-rate': option.describe('Such as 100MB/s.') }).catchall(option),
    result: z.object({
      assumptions: z.looseObject({}),
      estimates: listOf(z.looseObject({})),
      byRetention: listOf(
        z.object({
          retentionMs: z.number(),
          totals: listOf(z.number()).describe('Dollars for a month, in the order of the estimates.'),
        }),
      ),
    }),
    run: (broker, _, { query }) => operatorOf(broker).plan(query),
  }),
];
