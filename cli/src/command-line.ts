import { type Command, Option } from 'commander';
import type { z } from 'zod';
import { loadConfig, variableOf } from './config/load-config.ts';
import { optionHelp } from './config/options.ts';

const SOURCES_HELP = `
Each option is also a variable (--data-dir is VARVE_DATA_DIR) and a key of the --config file.
Flags win over variables, and variables over the file.`;

const REPEATABLE = ['set', 'unset'];

/**
 * Gives a command the keys of `schema` as its flags.
 * @param variables the only keys that the environment may give, if not all
 */
export function define<Schema extends z.ZodObject>(
  command: Command,
  schema: Schema,
  run: (config: z.infer<Schema>, ...operands: string[]) => Promise<void>,
  variables?: readonly string[],
): void {
  const options = Object.entries<z.ZodType>(schema.shape).map(([key, field]) => optionFor(key, field));
  options.push(new Option('--config <file>', 'a YAML file with any of these options as keys'));
  for (const option of options) command.addOption(option);
  if (!variables) command.addHelpText('after', SOURCES_HELP);
  withOneLineErrors(command).action(async () => {
    const flags = options.map((option) => [option.name(), command.getOptionValue(option.attributeName())]);
    const given = Object.fromEntries(flags.filter(([, value]) => value !== undefined));
    const chosen = variables?.map(variableOf).map((variable) => [variable, process.env[variable]]);
    const environment = chosen ? Object.fromEntries(chosen) : process.env;
    return run(await loadConfig(schema, given, environment, variables), ...command.args);
  });
}

function optionFor(key: string, field: z.ZodType): Option {
  const { value, text } = optionHelp.get(field) ?? { value: 'value', text: '' };
  const fallback = field.safeParse(undefined).data;
  const hasFallback = typeof fallback === 'string' || typeof fallback === 'number';
  const flags = value === '' ? `--${key}` : `--${key} <${value}>`;
  const option = new Option(flags, hasFallback ? `${text} (default: ${fallback})` : text);
  if (!REPEATABLE.includes(key)) return option;
  return option.argParser((item, earlier: string[] = []) => [...earlier, item]);
}

export function complain(message: string): void {
  process.stderr.write(`varve: ${message.replace(/\p{Cc}+/gu, ' ').trim()}\n`);
}

/** Puts the parser's complaints in the shape of ours: the cause, and then the remedy. */
export function withOneLineErrors(command: Command): Command {
  return command.configureOutput({
    outputError(message) {
      // The value of an unknown option may be a secret.
      const withoutValue = message.replace(/(unknown option '[^=']*)=.*'/s, "$1'");
      const [cause, meant] = withoutValue.replace(/^error: |\.?\n$/g, '').split(/\n\(Did you mean (.*)\)$/);
      complain(`${cause}; ${meant ? `did you mean ${meant}` : `see ${pathOf(command)} --help`}`);
    },
  });
}

function pathOf(command: Command): string {
  return command.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name();
}
