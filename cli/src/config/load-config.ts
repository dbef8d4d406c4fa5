import { overridesSchema } from '@varve/broker';
import { SetupError } from '@varve/runtime';
import type { z } from 'zod';
import { bookieSchema } from './bookie-options.ts';
import { brokerSchema, standaloneSchema } from './broker-options.ts';
import { optionHelp } from './options.ts';
import { nearMiss, remedyForUnknown } from './suggest.ts';

type Values = Record<string, unknown>;
export type Environment = Readonly<Record<string, string | undefined>>;

/** One place that settings come from. */
interface Source {
  readonly values: Values;
  /** How the user wrote `key` there. */
  spell(key: string): string;
}

const PREFIX = 'VARVE_';
/** Any other empty value counts as not given. For these, that would leave open a server that was meant to be closed. */
const LOCKS = ['token-keys', 'token-secret', 'token-issuer', 'tls-cert', 'tls-key'];

export function variableOf(key: string): string {
  return `${PREFIX}${key.toUpperCase().replaceAll('-', '_')}`;
}

/**
 * Flags win over the environment, and the environment over the file. Rejects with a one-line `SetupError`.
 * @param variableKeys those whose variables `environment` may have
 */
export async function loadConfig<Schema extends z.ZodObject>(
  schema: Schema,
  { config, ...flags }: Values,
  environment: Environment,
  variableKeys: readonly string[] = Object.keys(schema.shape),
): Promise<z.infer<Schema>> {
  const path = typeof config === 'string' ? config : environment[variableOf('config')];
  if (config === '') throw new SetupError('--config cannot be ""', 'give it a file');
  const sources: Source[] = [
    { values: path ? await fromFile(path) : {}, spell: (key: string) => `"${key}" in ${path}` },
    { values: fromEnvironment(schema, environment), spell: variableOf },
    { values: flags, spell: (key: string) => `--${key}` },
  ].map(withSettingsAsMapping);

  // Each source is checked alone, so that a fault is blamed on its place even if another source overrides it.
  for (const source of sources) {
    checkNoLockIsEmpty(source);
    const [issue] = schema.partial().safeParse(source.values).error?.issues ?? [];
    if (issue) throw explain(issue, source, Object.keys(schema.shape));
  }
  const merged: Values = Object.assign({}, ...sources.map(({ values }) => values));
  if ('set' in merged) merged.set = Object.assign({}, ...sources.map(({ values }) => values.set));
  const parsed = schema.safeParse(merged);
  if (parsed.success) return parsed.data;
  const missing = String(parsed.error.issues[0]?.path[0]);
  const remedy = variableKeys.includes(missing) ? `give it, or set ${variableOf(missing)}` : 'give it';
  const meaning = optionHelp.get(schema.shape[missing])?.text;
  throw new SetupError(`--${missing} is missing${meaning ? ` (${meaning})` : ''}`, remedy);
}

/** Most starts have no file, and need not wait for the YAML parser to load. */
async function fromFile(path: string): Promise<Values> {
  const { readConfigFile } = await import('./config-file.ts');
  return readConfigFile(path, LOCKS);
}

/** Other programs use the prefix too (Kubernetes does, for a service named varve), so only a near miss is refused. */
function fromEnvironment(schema: z.ZodObject, environment: Environment): Values {
  const schemas = [schema, standaloneSchema, brokerSchema, bookieSchema];
  const keys = ['config', ...schemas.flatMap(({ shape }) => Object.keys(shape))];
  for (const variable of Object.keys(environment)) {
    if (!variable.startsWith(PREFIX) || keys.map(variableOf).includes(variable)) continue;
    const name = variable.slice(PREFIX.length);
    // Two slips turn one short word into another, as HOME into NAME.
    const meant = nearMiss(name, keys, name.length > 5 ? 2 : 1);
    if (meant) throw new SetupError(`${variable} is not a setting`, `did you mean ${variableOf(meant)}?`);
  }
  const isGiven = (key: string): boolean =>
    LOCKS.includes(key) ? environment[variableOf(key)] !== undefined : Boolean(environment[variableOf(key)]);
  const given = Object.keys(schema.shape).filter(isGiven);
  return Object.fromEntries(given.map((key) => [key, environment[variableOf(key)]]));
}

function checkNoLockIsEmpty({ values, spell }: Source): void {
  const empty = LOCKS.find((key) => values[key] === '');
  if (empty) throw new SetupError(`${spell(empty)} is empty`, 'give it a value, or leave it out');
}

/** Any comma but the one in `cleanup.policy=compact,delete`, whichever way round. */
const BETWEEN_SETTINGS = /,(?!(?:delete|compact)\s*(?:,|$))/;

/** Topic settings come as a mapping, a list of `key=value`, or one text with commas between them. */
function withSettingsAsMapping(source: Source): Source {
  const { set } = source.values;
  if (typeof set !== 'string' && !Array.isArray(set)) return source;
  const pairs = [set]
    .flat()
    .flatMap((item) => (typeof item === 'string' ? item.split(BETWEEN_SETTINGS) : JSON.stringify(item)));
  const entries = pairs
    .filter((pair) => pair.trim() !== '')
    .map((pair): [string, string] => {
      const [, key, value] = /^\s*([^=]+?)\s*=(.*)$/s.exec(pair) ?? [];
      if (key !== undefined && value !== undefined) return [key, value.trim()];
      throw new SetupError(
        `${source.spell('set')} has ${JSON.stringify(pair)}`,
        'write key=value, as in retention.ms=1d',
      );
    });
  return { ...source, values: { ...source.values, set: Object.fromEntries(entries) } };
}

function explain(issue: z.core.$ZodIssue, source: Source, optionKeys: readonly string[]): SetupError {
  const [key, setting] = issue.path.map(String);
  const settingKeys = Object.keys(overridesSchema.shape);
  if (issue.code === 'unrecognized_keys') {
    const [unknown = ''] = issue.keys;
    if (key) {
      const problem = `${JSON.stringify(unknown)} in ${source.spell(key)} is not a topic setting`;
      return new SetupError(problem, remedyForUnknown(unknown, settingKeys));
    }
    const remedy = settingKeys.includes(unknown)
      ? 'indent it under "set:"'
      : remedyForUnknown(unknown, optionKeys);
    return new SetupError(`${source.spell(unknown)} is not a setting`, remedy);
  }
  const value = source.values[key ?? ''];
  if (typeof value === 'string' && value.includes('-----BEGIN')) {
    return new SetupError(`${source.spell(key ?? '')} holds PEM text`, 'give it the path of a file');
  }
  if (setting === undefined) {
    const remedy = key === 'set' ? 'write key=value, as in retention.ms=1d' : issue.message;
    return new SetupError(
      `${source.spell(key ?? '')} cannot be ${withoutLogin(JSON.stringify(value))}`,
      remedy,
    );
  }
  const given = JSON.stringify((value as Values)[setting]);
  return new SetupError(`${setting} in ${source.spell('set')} cannot be ${given}`, issue.message);
}

/** A URL that was refused may have a password in it, and the refusal goes to a log. */
function withoutLogin(text: string | undefined): string | undefined {
  return text?.replace(/:\/\/.*@/, '://…@');
}
