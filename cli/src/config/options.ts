import { homedir } from 'node:os';
import { MESSAGE_BYTES, overridesSchema, sizeBytes, wholeNumber } from '@varve/broker';
import { z } from 'zod';

/** What help shows beside an option's name. */
export const optionHelp = z.registry<{ readonly value: string; readonly text: string }>();

function option<Schema extends z.ZodType>(value: string, text: string, schema: Schema): Schema {
  optionHelp.add(schema, { value, text });
  return schema;
}

const text = (): z.ZodType<string> =>
  z
    .string('give it as text')
    .trim()
    .min(1, 'give it a value')
    // A flag whose value was left out takes the next flag for it.
    .refine((given) => !given.startsWith('--'), 'give it a value')
    .refine((given) => !given.includes('\uFFFD'), 'write it in UTF-8');
/** A shell expands `~` only at the start of a word, and a file or a variable has no shell. */
const directory = (): z.ZodType<string> => text().transform((given) => given.replace(/^~(?=\/|$)/, homedir));
const host = (): z.ZodType<string> =>
  text()
    .transform((given) => given.replace(/^\[(.*)\]$/, '$1'))
    .pipe(
      z.union([z.ipv6(), z.string().regex(/^[\w.-]+$/)], {
        error: 'use a host name or an IP address, with no port',
      }),
    );
const name = (): z.ZodType<string> =>
  text().pipe(z.string().regex(/^[\w.:-]{1,128}$/, 'use up to 128 letters, digits or any of _ . : -'));
const port = (): z.ZodType<number> => wholeNumber({ min: 0, max: 65_535 });

const common = {
  'journal-dir': option(
    'dir',
    'where the journal goes, if not in the data directory',
    directory().optional(),
  ),
  bind: option('host', 'the address to listen on', host().default('127.0.0.1')),
  advertise: option('host', 'the address that others connect to, if not the one bound', host().optional()),
  'log-level': option(
    'level',
    'debug, info, warn, error or silent',
    text()
      .transform((given) => given.toLowerCase())
      .pipe(z.enum(['debug', 'info', 'warn', 'error', 'silent'], 'use debug, info, warn, error or silent'))
      .default('info'),
  ),
};

export const standaloneSchema = z.strictObject({
  'data-dir': option('dir', 'where everything is stored', directory().default('data')),
  ...common,
  'pulsar-port': option('port', 'for Pulsar clients; 0 picks a free port', port().default(6650)),
  'http-port': option('port', 'for /ready, lookup and admin routes', port().default(8080)),
  'bookie-port': option(
    'port',
    'also serve the bookie protocol, which standalone itself does not need',
    port().optional(),
  ),
  'max-message-bytes': option(
    'size',
    'the largest message or batch that a producer may send',
    sizeBytes(MESSAGE_BYTES).default(MESSAGE_BYTES.default),
  ),
  set: option(
    'key=value',
    'a default for every topic, such as retention.ms=1d; repeatable',
    overridesSchema.prefault({}),
  ),
});
export type StandaloneConfig = z.infer<typeof standaloneSchema>;

export const bookieSchema = z.strictObject({
  metadata: option('url', "the cluster's ZooKeeper, as zk://HOST:PORT[,HOST:PORT]/ROOT", text()),
  'data-dir': option('dir', 'where entries are stored', directory()),
  ...common,
  name: option('name', 'a name for a new bookie; by default a random one', name().optional()),
  zone: option('zone', 'its failure zone, so that ensembles spread over zones', name().optional()),
  'bookie-port': option('port', 'for ledger clients; 0 picks a free port', port().default(3181)),
  'http-port': option('port', 'for /ready and /live', port().default(8000)),
});
export type BookieConfig = z.infer<typeof bookieSchema>;
