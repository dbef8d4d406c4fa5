import { z } from 'zod';
import { directory, memberOptions, name, option, port, serverOptions, storageOptions } from './options.ts';

export const bookieSchema = z.strictObject({
  ...memberOptions,
  'data-dir': option('dir', 'where entries are stored', directory()),
  ...storageOptions,
  ...serverOptions,
  name: option('name', 'a name for a new bookie; by default a random one', name().optional()),
  'bookie-port': option('port', 'for ledger clients; 0 picks a free port', port().default(3181)),
  'http-port': option('port', 'for /ready and /live', port().default(8000)),
});
export type BookieConfig = z.infer<typeof bookieSchema>;
