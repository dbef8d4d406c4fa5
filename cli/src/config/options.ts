import { homedir } from 'node:os';
import { durationMs, MESSAGE_BYTES, onOff, overridesSchema, sizeBytes, wholeNumber } from '@varve/broker';
import { type Address, MiB } from '@varve/runtime';
import { z } from 'zod';

/** What help shows beside an option's name. */
export const optionHelp = z.registry<{ readonly value: string; readonly text: string }>();

/** @param value names what follows the flag, and is empty for a flag that takes nothing */
export function option<Schema extends z.ZodType>(value: string, text: string, schema: Schema): Schema {
  optionHelp.add(schema, { value, text });
  return schema;
}

export const text = (): z.ZodType<string> =>
  z
    .string('give it as text')
    .trim()
    .min(1, 'give it a value')
    // A flag whose value was left out takes the next flag for it.
    .refine((given) => !given.startsWith('--'), 'give it a value')
    .refine((given) => !given.includes('\uFFFD'), 'write it in UTF-8');
/** A shell expands `~` only at the start of a word, and a file or a variable has no shell. */
export const localPath = (): z.ZodType<string> =>
  text()
    .refine((given) => !given.includes('-----BEGIN'), 'give it a path')
    .transform((given) => given.replace(/^~(?=\/|$)/, homedir));
const host = (): z.ZodType<string> =>
  text()
    .transform((given) => given.replace(/^\[(.*)\]$/, '$1'))
    .pipe(
      z.union([z.ipv6(), z.string().regex(/^[\w.-]+$/)], {
        error: 'use a host name or an IP address, with no port',
      }),
    );
export const name = (): z.ZodType<string> =>
  text().pipe(z.string().regex(/^[\w.:-]{1,128}$/, 'use up to 128 letters, digits or any of _ . : -'));
export const port = (): z.ZodType<number> => wholeNumber({ min: 0, max: 65_535 });

export const hostAndPort = (): z.ZodType<Address> =>
  text()
    .refine((given) => /:\d+$/.test(given), 'write it as HOST:PORT')
    .transform((given): unknown => ({ host: given.replace(/:\d+$/, ''), port: given.replace(/^.*:/, '') }))
    .pipe(z.object({ host: host(), port: wholeNumber({ min: 1, max: 65_535 }) }));

export const flag = (help: string): z.ZodType<boolean> => option('', help, onOff.default(false));

const PORT_NAMES = ['pulsar', 'kafka', 'http', 'grpc', 'bookie'] as const;
export type PortName = (typeof PORT_NAMES)[number];

/** `pulsar=16650,http=18080` in a flag or a variable, and a mapping in a file. */
const portMapping = (): z.ZodType<Partial<Record<PortName, number>>> => {
  const error = `write NAME=PORT with commas between, where NAME is one of ${PORT_NAMES.join(', ')}`;
  const pairsOf = (given: string): string[][] =>
    given.split(',').map((pair) => pair.split('=').map((part) => part.trim()));
  const mapping = z.partialRecord(z.enum(PORT_NAMES), wholeNumber({ min: 1, max: 65_535 }));
  return z.unknown().transform((given, context) => {
    const parsed = mapping.safeParse(typeof given === 'string' ? Object.fromEntries(pairsOf(given)) : given);
    if (!parsed.success) context.addIssue({ code: 'custom', message: error });
    return parsed.data ?? z.NEVER;
  });
};

/** Of every server. */
export const serverOptions = {
  bind: option('host', 'the address to listen on', host().default('127.0.0.1')),
  advertise: option('host', 'the address that others connect to, if not the one bound', host().optional()),
  'advertise-ports': option(
    'name=port',
    'the ports that others connect to, if not those bound, as in pulsar=16650,http=18080',
    portMapping().optional(),
  ),
  'log-level': option(
    'level',
    'debug, info, warn, error or silent',
    text()
      .transform((given) => given.toLowerCase())
      .pipe(z.enum(['debug', 'info', 'warn', 'error', 'silent'], 'use debug, info, warn, error or silent'))
      .default('info'),
  ),
};

export const metadataUrl = (): z.ZodType<string> =>
  option('url', "the cluster's ZooKeeper, as zk://HOST:PORT[,HOST:PORT]/ROOT", text());

/** Of whatever speaks to ZooKeeper, bookies or the control plane: what it shows to be let in. */
export const credentialOptions = {
  'tls-ca': option('file', 'the certificate authority to trust', localPath().optional()),
  'member-name': option(
    'name',
    "the DNS name that a certificate must bear to be one of this cluster's members",
    text()
      .pipe(z.string().regex(/^[a-z0-9][\w.-]{0,252}$/i, 'use a DNS name, with no wildcard'))
      .optional(),
  ),
  'member-cert': option('file', 'the certificate to show to other members', localPath().optional()),
  'member-key': option('file', 'the private key of --member-cert', localPath().optional()),
  'member-ca': option('file', "the members' authority, if not --tls-ca", localPath().optional()),
  'metadata-auth-file': option('file', 'holds USER:PASSWORD for ZooKeeper', localPath().optional()),
};

/** Of every server. Its certificate serves as its member's too, unless it is given another. */
export const tlsOptions = {
  'tls-cert': option('file', 'speak TLS on every port, with this certificate', localPath().optional()),
  'tls-key': option('file', 'the private key of --tls-cert', localPath().optional()),
};

/** Of the servers that keep a session with a cluster's ZooKeeper. */
export const sessionOptions = {
  metadata: metadataUrl(),
  ...tlsOptions,
  ...credentialOptions,
  'session-timeout': option(
    'time',
    'the ZooKeeper session timeout to ask for',
    durationMs({ min: 1000, max: 600_000 }).default(10_000),
  ),
};

/** Of the servers that make up a cluster. */
export const memberOptions = {
  ...sessionOptions,
  zone: option('zone', 'its failure zone, by which copies are spread and reads kept near', name().optional()),
  'zone-of-node': option('node', "in a pod with no --zone: take this Kubernetes node's", text().optional()),
};

/** Of the servers that carry messages. */
export const memoryOptions = {
  memory: option(
    'size',
    'what the process may use, by which it sizes its caches (default: 1GiB)',
    sizeBytes({ min: 256 * MiB }).optional(),
  ),
};

/** Of the servers that store entries. */
export const storageOptions = {
  'journal-dir': option(
    'dir',
    'where the journal goes, if not in the data directory',
    localPath().optional(),
  ),
  'max-disk-bytes': option(
    'size',
    'stop taking new entries before they come to this much',
    sizeBytes({ min: 1 }).optional(),
  ),
  'min-free-bytes': option(
    'size',
    'stop taking new entries while the file system has less than this free',
    sizeBytes({ min: 0 }).optional(),
  ),
};

/** Of the servers that serve clients. */
export const frontEndOptions = {
  'pulsar-port': option('port', 'for Pulsar clients; 0 picks a free port', port().default(6650)),
  'kafka-port': option('port', 'for Kafka clients', port().default(9092)),
  'http-port': option('port', 'for /ready, /metrics, lookup and admin routes', port().default(8080)),
  'advertise-domain': option(
    'domain',
    'give clients the advertised IP address as a name, such as 10-0-0-7.DOMAIN, which a wildcard certificate covers',
    host().optional(),
  ),
  'max-message-bytes': option(
    'size',
    'the largest message or batch that a producer may send',
    sizeBytes(MESSAGE_BYTES).default(MESSAGE_BYTES.default),
  ),
  'metrics-topics': option(
    'count',
    'how many topics, how many subscriptions and how many groups are named in /metrics',
    wholeNumber({ min: 0, max: 10_000 }).default(100),
  ),
  set: option(
    'key=value',
    'a default for every topic, such as retention.ms=1d; repeatable',
    overridesSchema
      .refine((given) => !given['table.source'] && !given['table.source.after'], 'name a table on its topic')
      .prefault({}),
  ),
};
