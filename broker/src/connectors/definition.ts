import { KiB } from '@varve/runtime';
import { z } from 'zod';

/** One token of a subject. */
const TOKEN = '[^\\s\\p{Cc}.*>]+';
export const LITERAL_SUBJECT = new RegExp(`^${TOKEN}(\\.${TOKEN})*$`, 'u');
const SUBJECT_FILTER = new RegExp(`^((${TOKEN}|\\*)\\.)*(${TOKEN}|\\*|>)$`, 'u');
export const MAX_SUBJECT_LENGTH = KiB;
export const KEY_PLACEHOLDER = '{key}';

const name = z.string().min(1).max(KiB);
const pem = z.string().max(64 * KiB);
const subject = z.string().max(MAX_SUBJECT_LENGTH);
const start = z.enum(['earliest', 'latest']).default('earliest').describe('Where it begins, the first time.');

/** Only `path` may follow the port, or a secret with a bare / ? or # would pass for a host and a path, and be shown. */
function urlOf(plain: string, secure: string, path: RegExp): z.ZodType<string, string> {
  const isValid = (text: string): boolean => {
    if (!URL.canParse(text)) return false;
    const { protocol, hostname, pathname, search, hash } = new URL(text);
    const isKnown = protocol === `${plain}:` || protocol === `${secure}:`;
    return isKnown && hostname !== '' && path.test(pathname + search + hash);
  };
  const form = `${plain}://[USER:PASSWORD@]HOST:PORT, or with ${secure}:// for TLS`;
  return z
    .string()
    .max(8 * KiB)
    .refine(isValid, `write it as ${form}, and percent-encode any / ? or # in a secret`);
}

const common = {
  topic: z.string(),
  ca: pem.optional().describe("In PEM: the authorities to trust, in place of the system's."),
};

const jetStream = {
  ...common,
  url: urlOf('nats', 'tls', /^\/?$/),
  credentials: pem.optional().describe('The text of a .creds file.'),
  stream: name.regex(/^[^\s\p{Cc}.*>/\\]+$/u, "a stream's name has no space, and none of . * > / \\"),
  start,
};

const redis = { ...common, url: urlOf('redis', 'rediss', /^(\/\d*)?$/) };

/** What a connector joins, and how. */
export const definitionSchema = z.discriminatedUnion('kind', [
  z.strictObject({
    kind: z.literal('jetstream-source'),
    ...jetStream,
    subject: subject.regex(SUBJECT_FILTER, 'write a subject, which may have * and >').optional(),
    keyHeader: name.optional().describe('By default the key is the subject.'),
  }),
  z.strictObject({
    kind: z.literal('jetstream-sink'),
    ...jetStream,
    subject: subject.regex(
      LITERAL_SUBJECT,
      `write a subject with no wildcard, which may have ${KEY_PLACEHOLDER}`,
    ),
  }),
  z.strictObject({
    kind: z.literal('redis-stream-source'),
    ...redis,
    stream: name,
    keyField: name.optional(),
    valueField: name.optional().describe('By default the value is all the fields, as JSON.'),
    start,
  }),
  z.strictObject({
    kind: z.literal('redis-key-sink'),
    ...redis,
    prefix: z.string().max(KiB).default(''),
  }),
]);

export type Definition = z.infer<typeof definitionSchema>;
export type DefinitionOf<Kind extends Definition['kind']> = Extract<Definition, { kind: Kind }>;
export type SourceDefinition = DefinitionOf<'jetstream-source' | 'redis-stream-source'>;
export type SinkDefinition = Exclude<Definition, SourceDefinition>;

export function isSource(definition: Definition): definition is SourceDefinition {
  return definition.kind.endsWith('-source');
}

/** The header or the field that a source takes its keys from, if it has one. */
export function keySourceOf(definition: Definition): string | undefined {
  if (definition.kind === 'jetstream-source') return definition.keyHeader;
  return definition.kind === 'redis-stream-source' ? definition.keyField : undefined;
}

/** As it may be shown. A user with no password is a token. */
export function withoutSecrets(definition: Definition): Definition {
  const url = new URL(definition.url);
  if (url.password) url.password = '***';
  else if (url.username) url.username = '***';
  const hasCredentials = 'credentials' in definition && definition.credentials !== undefined;
  return { ...definition, url: url.href, ...(hasCredentials && { credentials: '***' }) };
}
