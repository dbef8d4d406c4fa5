import { durationMs, sizeBytes, wholeNumber } from '@varve/broker';
import { z } from 'zod';
import { flag, option } from '../config/options.ts';

const HOUR_MS = 3_600_000;
const LONGEST_MS = 100 * 365 * 24 * HOUR_MS;
const MOST_BYTES = 1e15;
const DECIMAL = /^(\d{1,9}(\.\d*)?|\.\d+)$/;

function decimal(expected: string, max: number, read: (text: string) => number): z.ZodType<number> {
  return z.unknown().transform((given, context) => {
    const value =
      typeof given === 'number' ? given : typeof given === 'string' ? read(given.trim()) : Number.NaN;
    if (value >= 0 && value <= max) return value;
    context.addIssue({ code: 'custom', message: `use ${expected}` });
    return z.NEVER;
  });
}

const plain = (text: string): number => (DECIMAL.test(text) ? Number(text) : Number.NaN);

const dollars = (): z.ZodType<number> =>
  decimal('dollars from 0 to a million, such as 0.08', 1e6, (text) => plain(text.replace(/^\$/, '')));

const requests = (): z.ZodType<number> => decimal('a number from 0 to a billion', 1e9, plain);

const share = (max: number): z.ZodType<number> =>
  decimal(`a share from 0 to ${max}, such as 0.1 or 10%`, max, (text) =>
    text.endsWith('%') ? plain(text.slice(0, -1).trim()) / 100 : plain(text),
  );

/** With no unit, `1000` is far likelier to mean megabytes than bytes. */
const rate = (): z.ZodType<number> =>
  z
    .string('give it with a unit, such as 100MB/s')
    .regex(/[a-z]/i, 'give it with a unit, such as 100MB/s')
    .refine((given) => !/b(\/s)?\s*$/.test(given), 'give it in bytes, with a capital B')
    .transform((given): unknown => given.replace(/\/s\s*$/, ''))
    .pipe(sizeBytes({ min: 1, max: MOST_BYTES }));

/** With no unit, `7` is far likelier to mean days than milliseconds. */
const period = (): z.ZodType<number> =>
  z
    .unknown()
    .refine((given) => /[a-z]|^0$/i.test(String(given)), 'give it with a unit, such as 7d')
    .pipe(durationMs({ min: 0, max: LONGEST_MS }));

export const planSchema = z.strictObject({
  'write-rate': option('size', 'what producers send each second, after compression, such as 100MB/s', rate()),
  'fan-out': option(
    'number',
    'how many times each byte is read',
    decimal('a number from 0 to 10000', 10_000, plain).default(1),
  ),
  'old-reads': option(
    'share',
    'of those reads, how many are of history and not of the tail',
    share(1).default(0),
  ),
  replicas: option('number', 'copies on disks', wholeNumber({ min: 1, max: 30 }).default(3)),
  zones: option(
    'number',
    'over which clients and servers are spread evenly',
    wholeNumber({ min: 1, max: 30 }).default(3),
  ),
  retention: option('time', 'how long a record is kept (default: 7d)', period().optional()),
  'local-retention': option(
    'time',
    'how long a tiered one is on bookies too (default: 4h)',
    period().optional(),
  ),
  disks: option(
    'kind',
    "network, which are paid for by use and share a node's link; or local, which are paid for whole",
    z.enum(['network', 'local'], 'use network or local').default('network'),
  ),
  'disk-headroom': option('share', 'of each disk, how much is kept free', share(0.9).default(0)),
  'node-network': option(
    'size',
    'what a node moves each second, each way (default: 400MB/s)',
    rate().optional(),
  ),
  'node-disk-rate': option(
    'size',
    'what its disks read and write each second (default: 400MB/s)',
    rate().optional(),
  ),
  'node-disk': option(
    'size',
    'what its disks hold (default: 16TB)',
    sizeBytes({ min: 1e9, max: MOST_BYTES }).optional(),
  ),
  'price-node': option('dollars', 'for a month, without disks', dollars().default(250)),
  'price-disk': option('dollars', 'for a GB-month of disk', dollars().default(0.08)),
  'price-object': option('dollars', 'for a GB-month of object storage', dollars().default(0.023)),
  'price-zone': option('dollars', 'for a GB between zones, both ends together', dollars().default(0.02)),
  'price-put': option('dollars', 'for 1,000 writes of objects', dollars().default(0.005)),
  'price-get': option('dollars', 'for 1,000 reads of objects', dollars().default(0.0004)),
  'diskless-puts': option(
    'number',
    'writes of objects for each GB, if you have counted them',
    requests().optional(),
  ),
  'diskless-gets': option(
    'number',
    'reads of objects for each GB, if you have counted them',
    requests().optional(),
  ),
  'diskless-between-zones': option(
    'number',
    'how many times each byte crosses zones although it is read in zone',
    decimal('a number from 0 to 10000', 10_000, plain).default(0),
  ),
  json: flag('print JSON, for scripts'),
});
export type PlanConfig = z.infer<typeof planSchema>;

/** Sizes are in bytes, rates for a second, and times in milliseconds. */
export type Assumptions = Pick<PlanConfig, Counted> & {
  readonly [Key in Exclude<keyof PlanConfig, 'json' | Counted>]-?: NonNullable<PlanConfig[Key]>;
};
type Counted = 'diskless-puts' | 'diskless-gets';

export function assumptionsOf({ json: _, ...given }: PlanConfig): Assumptions {
  return {
    ...given,
    retention: given.retention ?? 7 * 24 * HOUR_MS,
    'local-retention': given['local-retention'] ?? 4 * HOUR_MS,
    'node-network': given['node-network'] ?? 400e6,
    'node-disk-rate': given['node-disk-rate'] ?? 400e6,
    'node-disk': given['node-disk'] ?? 16e12,
  };
}
