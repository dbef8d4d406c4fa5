import { durationMs, type Range, wholeNumber } from '@varve/broker';
import { z } from 'zod';
import { brokerLinkOptions } from './command-options.ts';
import { objectStoreUrl } from './object-store-options.ts';
import { credentialOptions, flag, localPath, metadataUrl, option, text } from './options.ts';

const DAY_MS = 86_400_000;

export const backupSchema = z.strictObject({
  metadata: option('url', "the cluster's ZooKeeper, as zk://HOST:PORT/ROOT", metadataUrl().optional()),
  'data-dir': option('dir', 'the directory of a standalone server that is stopped', localPath().optional()),
  to: option('path', 'the file to write, or a directory for files named by time', localPath()),
  keep: option(
    'count',
    "in a directory, delete all but this many of the cluster's newest backups",
    wholeNumber({ min: 1, max: 100_000 }).optional(),
  ),
  ...credentialOptions,
});
export type BackupConfig = z.infer<typeof backupSchema>;

const json = flag('print JSON, for scripts');
const list = (): z.ZodType<string[]> =>
  text().transform((given) => given.split(',').map((item) => item.trim()));

export const restoreSchema = z.strictObject({
  metadata: option('url', "the cluster's ZooKeeper, as zk://HOST:PORT/ROOT", metadataUrl().optional()),
  'data-dir': option('dir', 'with no file: a new directory, for a standalone server', localPath().optional()),
  'object-store': option('url', "the brokers' object store, if they have one", objectStoreUrl().optional()),
  cluster: option(
    'id',
    'with no file: whose objects, if several clusters share the store',
    text().optional(),
  ),
  without: option('names', 'go on without these bookies, with commas between', list().default([])),
  wait: option(
    'time',
    'how long to wait for the bookies',
    durationMs({ min: 0, max: DAY_MS }).default(300_000),
  ),
  'replace-unused': flag('delete another cluster that is there, if it stores nothing'),
  'trust-retention': flag('do not pause retention: none has been lengthened since the backup'),
  json,
  ...credentialOptions,
});
export type RestoreConfig = z.infer<typeof restoreSchema>;

export const lossSchema = z.strictObject({ ...brokerLinkOptions, json });
export type LossConfig = z.infer<typeof lossSchema>;

export const auditSchema = lossSchema.extend({
  verify: flag('read every object whole, and not only its index'),
});
export type AuditConfig = z.infer<typeof auditSchema>;

const range = z
  .string()
  .regex(/^\d{1,15}-\d{0,15}$/, 'write each range as "varve loss find" does, as in 100-199 or 500-')
  .transform((given): Range => {
    const [first, last] = given.split('-');
    return { firstOffset: Number(first), endOffset: last ? Number(last) + 1 : undefined };
  });

export const skipSchema = lossSchema.extend({
  offsets: option('ranges', 'of one partition, as in 100-199,500-', list().pipe(z.array(range)).optional()),
  subscriptions: flag("the lost part of the state of the partition's bundle"),
  all: flag('all that "varve loss find" shows for the topic'),
  reason: option('text', 'why, for the record', text()),
  force: flag('even what a bookie that does not answer may have'),
});
export type SkipConfig = z.infer<typeof skipSchema>;
