import { durationMs, sizeBytes, wholeNumber } from '@varve/broker';
import { z } from 'zod';
import {
  credentialOptions,
  flag,
  localPath,
  memberOptions,
  memoryOptions,
  metadataUrl,
  name,
  option,
  port,
  serverOptions,
  sessionOptions,
  storageOptions,
} from './options.ts';

export const bookieSchema = z.strictObject({
  ...memberOptions,
  'data-dir': option('dir', 'where entries are stored', localPath()),
  ...storageOptions,
  ...serverOptions,
  ...memoryOptions,
  'replace-lost-disk': flag('if only one of its two directories is empty, take that for a new disk'),
  name: option('name', 'a name for a new bookie; by default a random one', name().optional()),
  'bookie-port': option('port', 'for ledger clients; 0 picks a free port', port().default(3181)),
  'http-port': option('port', 'for /ready, /live and /metrics', port().default(8000)),
  'grpc-port': option('port', 'for other bookies, and the health service', port().default(3182)),
  'repair-grace': option(
    'time',
    'how long a bookie may be away before its ledgers are copied to others (default: 10m)',
    durationMs({ min: 100 }).optional(),
  ),
  'repair-rate': option(
    'size',
    'the most that this bookie copies each second for repair (default: 32MiB)',
    sizeBytes({ min: 1024 }).optional(),
  ),
  'scrub-interval': option(
    'time',
    'how often every stored entry is checked for damage (default: 7d)',
    durationMs({ min: 100 }).optional(),
  ),
});
export type BookieConfig = z.infer<typeof bookieSchema>;

export const decommissionSchema = z.strictObject({
  metadata: metadataUrl(),
  ...credentialOptions,
  cancel: flag('make a bookie that is draining writable again'),
});
export type DecommissionConfig = z.infer<typeof decommissionSchema>;

export const closeMetadataSchema = z.strictObject({
  metadata: metadataUrl(),
  'metadata-auth-file': option('file', 'holds the one or two USER:PASSWORD to let in', localPath()),
});
export type CloseMetadataConfig = z.infer<typeof closeMetadataSchema>;

export const scalerSchema = z.strictObject({
  ...sessionOptions,
  'stateful-set': option('name', "the bookies' StatefulSet, in this pod's namespace", name()),
  bookies: option('count', 'how many it is to have', wholeNumber({ min: 1, max: 1000 })),
  bind: serverOptions.bind,
  'log-level': serverOptions['log-level'],
  'http-port': option('port', 'for /ready and /live', port().default(8000)),
});
export type ScalerConfig = z.infer<typeof scalerSchema>;
