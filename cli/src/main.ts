import { InvariantError, SetupError, toError } from '@varve/runtime';
import { Command, Option } from 'commander';
import type { z } from 'zod';
import manifest from '../../package.json' with { type: 'json' };
import { loadConfig } from './config/load-config.ts';
import { bookieSchema, optionHelp, standaloneSchema } from './config/options.ts';
import { serve } from './serve.ts';

const USAGE_ERROR = 2;

const SOURCES_HELP = `
Each option is also a variable (--data-dir is VARVE_DATA_DIR) and a key of the --config file.
Flags win over variables, and variables over the file.`;

/** Adds a subcommand whose flags are the keys of `schema`. */
function addRole<Schema extends z.ZodObject>(
  command: Command,
  schema: Schema,
  run: (config: z.infer<Schema>) => Promise<void>,
): void {
  const options = Object.entries<z.ZodType>(schema.shape).map(([key, field]) => optionFor(key, field));
  options.push(new Option('--config <file>', 'a YAML file with any of these options as keys'));
  for (const option of options) command.addOption(option);
  withOneLineErrors(command);
  command.addHelpText('after', SOURCES_HELP).action((given: Record<string, unknown>) => {
    const flags = options.map((option) => [option.name(), given[option.attributeName()]]);
    return run(
      loadConfig(schema, Object.fromEntries(flags.filter(([, value]) => value !== undefined)), process.env),
    );
  });
}

function optionFor(key: string, field: z.ZodType): Option {
  const { value, text } = optionHelp.get(field) ?? { value: 'value', text: '' };
  const fallback = field.safeParse(undefined).data;
  const hasFallback = typeof fallback === 'string' || typeof fallback === 'number';
  const option = new Option(`--${key} <${value}>`, hasFallback ? `${text} (default: ${fallback})` : text);
  return key === 'set' ? option.argParser((pair, earlier: string[] = []) => [...earlier, pair]) : option;
}

function complain(message: string): void {
  process.stderr.write(`varve: ${message.replace(/\p{Cc}+/gu, ' ').trim()}\n`);
}

/** Puts the parser's complaints in the shape of ours: the cause, and then the remedy. */
function withOneLineErrors(command: Command): Command {
  const helpCommand = [command.parent?.name(), command.name(), '--help'].filter(Boolean).join(' ');
  return command.configureOutput({
    outputError(message) {
      const [cause, meant] = message.replace(/^error: |\.?\n$/g, '').split(/\n\(Did you mean (.*)\)$/);
      complain(`${cause}; ${meant ? `did you mean ${meant}` : `see ${helpCommand}`}`);
    },
  });
}

const program = withOneLineErrors(new Command('varve'))
  .description('An event-streaming platform for Pulsar clients.')
  .version(manifest.version)
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : USAGE_ERROR));

addRole(
  program
    .command('standalone')
    .description('run a broker and a bookie in one process, with nothing else to install'),
  standaloneSchema,
  async (config) => serve((await import('./roles/standalone.ts')).startStandalone, config),
);
addRole(
  program.command('bookie').description('run a storage node, for programs that use the ledger API'),
  bookieSchema,
  async (config) => serve((await import('./roles/bookie.ts')).startBookie, config),
);

try {
  await program.parseAsync();
  process.exit(0);
} catch (thrown) {
  const error = toError(thrown);
  // An error with a code is the world's doing. Any other is a bug, and its stack is wanted.
  if ('code' in error && !(error instanceof InvariantError)) complain(error.message);
  else console.error(error);
  process.exit(error instanceof SetupError ? USAGE_ERROR : 1);
}
