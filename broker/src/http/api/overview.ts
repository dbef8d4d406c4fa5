import { z } from 'zod';
import { activitySchema } from '../../checkup/activity.ts';
import { count, listOf, time } from './fields.ts';
import { type Operation, operation, ROOT } from './operation.ts';
import { operatorOf } from './operator.ts';

const broker = z.object({
  id: z.string(),
  pulsarUrl: z.string(),
  httpUrl: z.string(),
  zone: z.string().optional(),
  state: z.enum(['serving', 'read-only', 'unavailable', 'silent']),
  bundles: count,
  load: z.number().describe('Roughly the milliseconds of CPU that its bundles cost each second.'),
  activity: activitySchema.omit({ brokerId: true }).optional().describe('Absent if it gave none.'),
});

const bookie = z.object({
  name: z.string(),
  zone: z.string().optional(),
  address: z.object({ host: z.string(), port: count }).optional(),
  state: z.enum(['writable', 'full', 'draining', 'down']),
  usedBytes: z.number().optional(),
  freeBytes: z.number().optional(),
});

const repair = z.object({
  idle: z.boolean(),
  pause: z.object({ since: time, until: time.optional() }).optional(),
  waitingLedgers: count,
  holdups: listOf(z.object({ reason: z.string(), ledgers: count })),
  unexamined: listOf(z.string()).describe('What has happened that the ledgers are yet to be examined for.'),
  awaited: listOf(z.string()).describe('The bookies that are down, and not yet given up on.'),
  copiedBytes: z.number(),
  ledgersWithLostEntries: listOf(count),
});

export const overviewOperations: readonly Operation[] = [
  operation('GET', ROOT, '/overview', {
    id: 'getOverview',
    summary: 'The brokers with their traffic and bundles, the bookies and repair, as of the last second',
    right: 'monitor',
    result: z.object({
      brokers: listOf(broker),
      bookies: listOf(bookie),
      repair: repair.optional().describe('A standalone server has none.'),
    }),
    run: (host) => operatorOf(host).overview(),
  }),
];
