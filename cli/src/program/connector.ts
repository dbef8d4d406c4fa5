import type { ConnectorDefinition, ConnectorInfo } from '@varve/client';
import type { Command } from 'commander';
import { z } from 'zod';
import { localPath, option, text } from '../config/options.ts';
import { encodingOf } from '../input/encoding.ts';
import { readSmallFile } from '../input/small-file.ts';
import { columns, table } from '../output/table.ts';
import { UNKNOWN } from '../output/words.ts';
import { addTool, group, type Report, required } from './tool.ts';

const KINDS = ['jetstream-source', 'jetstream-sink', 'redis-stream-source', 'redis-key-sink'] as const;

/** Those that a connector may be given later too. `--url` is the broker's. */
const changeable = {
  server: option(
    'url',
    'nats://, tls://, redis:// or rediss://, with any user and password',
    text().optional(),
  ),
  'server-file': option(
    'file',
    'has that URL, to keep its password out of the list of processes',
    localPath().optional(),
  ),
  'server-ca': option('file', "the authority that signed the server's certificate", localPath().optional()),
  'server-credentials': option('file', "NATS's .creds file", localPath().optional()),
  subject: option(
    'subject',
    "a source's filter, or where a sink publishes, which may have {key}",
    text().optional(),
  ),
  'key-header': option(
    'name',
    'the NATS header that has the key (default: the subject is)',
    text().optional(),
  ),
  'key-field': option('name', "the field of Redis's entries that has the key", text().optional()),
  'value-field': option(
    'name',
    'the field that has the value (default: all of them, as JSON)',
    text().optional(),
  ),
};

type Changeable = z.output<z.ZodObject<typeof changeable>>;

export function addConnectorCommands(program: Command): void {
  const parent = group(program, 'connector', 'bridge topics to NATS JetStream and Redis');

  addTool(parent, {
    usage: 'create <name>',
    description: 'create a connector, and its topic if that is missing',
    examples: [
      'varve connector create orders-in --kind jetstream-source --topic orders --server nats://nats:4222 --stream ORDERS',
      'varve connector create price-cache --kind redis-key-sink --topic prices --server redis://cache:6379 --prefix price:',
    ],
    options: {
      kind: option('kind', KINDS.join(', '), z.enum(KINDS, `use one of ${KINDS.join(', ')}`).optional()),
      topic: option('name', 'the topic that it writes or reads', text().optional()),
      stream: option('name', 'the stream in NATS or Redis', text().optional()),
      prefix: option('text', "what comes before each of Redis's keys", text().optional()),
      start: option(
        'position',
        'earliest or latest (default: earliest)',
        z.enum(['earliest', 'latest']).optional(),
      ),
      ...changeable,
    },
    async run({ connectors }, config, name = '') {
      const { stream, prefix, start } = config;
      const fields = await fieldsOf(config);
      const kind = required(config.kind, 'kind', KINDS[0]);
      const topic = required(config.topic, 'topic', 'orders');
      const url = required(fields.url, 'server', 'nats://localhost:4222');
      await connectors.create(name, {
        ...fields,
        kind,
        topic,
        url,
        stream,
        prefix,
        start,
      } as ConnectorDefinition);
      return { json: await connectors.get(name), text: `Created the connector ${name}` };
    },
  });

  addTool(parent, {
    usage: 'list',
    description: 'list the connectors, with their states',
    examples: ['varve connector list'],
    async run({ connectors }) {
      const listed = await connectors.list();
      const rows = listed.map(({ name, definition, state, moved, deadLettered, failure = UNKNOWN }) => [
        name,
        definition.kind,
        definition.topic,
        state,
        moved,
        deadLettered,
        failure,
      ]);
      return {
        json: listed,
        text: table(['NAME', 'KIND', 'TOPIC', 'STATE', 'MOVED', 'DEAD LETTERS', 'FAILURE'], rows),
      };
    },
  });

  addTool(parent, {
    usage: 'show <name>',
    description: 'describe it, and say why it fails if it does',
    examples: ['varve connector show orders-in'],
    run: async ({ connectors }, _, name = '') => describe(await connectors.get(name)),
  });

  addTool(parent, {
    usage: 'set <name>',
    description: 'change how it reaches its server, or maps messages; it goes on from where it was',
    examples: ['varve connector set price-cache --server-file new-url.txt'],
    options: changeable,
    async run({ connectors }, config, name = '') {
      await connectors.set(name, await fieldsOf(config));
      return describe(await connectors.get(name));
    },
  });

  const acts = [
    ['pause', 'stop it, and keep its place', 'Paused'],
    ['resume', 'have it go on', 'Resumed'],
    ['delete', 'delete it and its place; its topic and its dead letters stay', 'Deleted'],
  ] as const;
  for (const [act, description, done] of acts)
    addTool(parent, {
      usage: `${act} <name>`,
      description,
      examples: [`varve connector ${act} orders-in`],
      async run({ connectors }, _, name = '') {
        await connectors[act](name);
        return { json: { [done.toLowerCase()]: name }, text: `${done} the connector ${name}` };
      },
    });
}

async function fieldsOf(config: Changeable): Promise<Record<string, string | undefined>> {
  return {
    url: config.server ?? (await textIn(config['server-file'])),
    ca: await textIn(config['server-ca']),
    credentials: await textIn(config['server-credentials']),
    subject: config.subject,
    keyHeader: config['key-header'],
    keyField: config['key-field'],
    valueField: config['value-field'],
  };
}

async function textIn(path: string | undefined): Promise<string | undefined> {
  if (path === undefined) return undefined;
  const bytes = await readSmallFile(path);
  return new TextDecoder(encodingOf(bytes)).decode(bytes).replaceAll('\r\n', '\n').trim();
}

function describe(info: ConnectorInfo): Report {
  const { definition, ...status } = info;
  const shown = { ...status, ...definition, ...(definition.ca && { ca: 'given' }) };
  return { json: info, text: columns(Object.entries(shown).map(([field, value]) => [field, String(value)])) };
}
