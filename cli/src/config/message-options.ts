import { z } from 'zod';
import type { ClientCredentials } from '../access/client-credentials.ts';
import { flag, localPath, option, text } from './options.ts';
import { amount, position, separator } from './tool-options.ts';

const choice = <const Choice extends string>(...choices: Choice[]): z.ZodType<Choice> =>
  z.enum(choices, `use one of ${choices.join(', ')}`);

const connectionOptions = {
  'pulsar-url': option(
    'url',
    'connect here, as to a proxy, and not where the broker says',
    text().optional(),
  ),
  zone: option('zone', 'for a diskless topic, use a broker in this zone', text().optional()),
};

export const produceOptions = {
  ...connectionOptions,
  file: option('file', 'read this, and not standard input', localPath().optional()),
  format: option(
    'format',
    'text; jsonl, which checks that each line is JSON; or messages, as "consume --json" prints them',
    choice('text', 'jsonl', 'messages').default('text'),
  ),
  'key-separator': separator('for text: what comes before its first use on a line is the key'),
  'key-field': option('name', 'for jsonl: the field that holds the key', text().optional()),
  chunking: flag("split a message that is over the broker's limit, for consumers to put together"),
};
export type ProduceConfig = z.output<z.ZodObject<typeof produceOptions>> & { credentials: ClientCredentials };

export const consumeOptions = {
  ...connectionOptions,
  from: position('where to start, by default at the latest'),
  'from-beginning': flag('the same as --from earliest'),
  subscription: option(
    'name',
    'take its messages, and acknowledge each once it is printed',
    text().optional(),
  ),
  type: option(
    'type',
    "the subscription's type: exclusive (the default), failover, shared or keyShared",
    choice('exclusive', 'failover', 'shared', 'keyShared').optional(),
  ),
  count: amount('exit after this many messages', 1),
  'exit-at-end': flag('exit when there is nothing more to read'),
  offsets: flag('start each line with OFFSET, or PARTITION:OFFSET, and a tab'),
  keys: flag('print each key before its value'),
  'key-separator': separator('what comes between them, by default a tab; implies --keys'),
  raw: flag('write the exact bytes to a file or a pipe, with no escapes'),
};
export type ConsumeConfig = z.output<z.ZodObject<typeof consumeOptions>> & {
  readonly json: boolean;
  credentials: ClientCredentials;
};
