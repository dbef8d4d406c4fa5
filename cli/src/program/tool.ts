import { type Admin, ClientError } from '@varve/client';
import { SetupError, VarveError } from '@varve/runtime';
import type { Command } from 'commander';
import { z } from 'zod';
import { adminAt } from '../access/admin-at.ts';
import { type ClientCredentials, credentialsOf } from '../access/client-credentials.ts';
import { define, withOneLineErrors } from '../command-line.ts';
import { brokerLinkOptions } from '../config/command-options.ts';
import { flag } from '../config/options.ts';
import { remedyForNoBroker, withTokenRemedy } from '../exit-status.ts';
import { printableJson } from '../output/escapes.ts';
import { print, withProgress } from '../output/streams.ts';

const common = { ...brokerLinkOptions, json: flag('print JSON, for scripts') };

export type ToolConfig<Options extends z.ZodRawShape> = z.output<z.ZodObject<Options>> & {
  json: boolean;
  credentials: ClientCredentials;
};

/** One result, for scripts and for people. */
export interface Report {
  readonly json: unknown;
  readonly text: string;
}

interface Tool<Options extends z.ZodRawShape> {
  /** Its name and operands, as in `show <topic>`. */
  readonly usage: string;
  readonly description: string;
  readonly examples: readonly string[];
  readonly options?: Options;
  /** It shows its own progress. Any other says that it is waiting, if the broker takes long. */
  readonly streams?: boolean;
  run(admin: Admin, config: ToolConfig<Options>, ...operands: string[]): Promise<Report | undefined>;
}

export function group(program: Command, name: string, description: string, typical = 'create'): Command {
  const pointer = `\nEach command has examples, as in:\n  varve ${name} ${typical} --help`;
  return withOneLineErrors(program.command(name).description(description).addHelpText('after', pointer));
}

/**
 * A command that talks to a broker. Only its way there can come from the environment: a server's VARVE_SET or
 * VARVE_CONFIG is not meant for it, and nothing should be forced by a variable.
 */
export function addTool<Options extends z.ZodRawShape>(parent: Command, tool: Tool<Options>): void {
  const examples = tool.examples.map((example) => `  ${example}`).join('\n');
  const command = parent
    .command(tool.usage)
    .description(tool.description)
    .addHelpText(
      'after',
      `\nExamples:\n${examples}\n\nVARVE_URL, VARVE_TOKEN_FILE and VARVE_TLS_CA stand in for their flags.`,
    );
  const schema = z.strictObject({ ...(tool.options as z.ZodRawShape), ...common });
  const run = async (config: z.infer<typeof schema>, ...operands: string[]): Promise<void> => {
    const credentials = await credentialsOf(config);
    const admin = adminAt(config.url, credentials);
    const work = (): Promise<Report | undefined> =>
      tool
        .run(admin, { ...config, credentials } as unknown as ToolConfig<Options>, ...operands)
        .catch(withRemedy);
    const report = await (tool.streams ? work() : withProgress(() => 'Waiting for the broker', work));
    if (report) await print(`${config.json ? printableJson(report.json, 2) : report.text}\n`);
  };
  define(command, schema, run, Object.keys(brokerLinkOptions));
}

export function required<T>(value: T | undefined, flagName: string, example: string): T {
  if (value !== undefined) return value;
  throw new SetupError(`--${flagName} is missing`, `give it, as in --${flagName} ${example}`);
}

/** A refusal has the broker's answer for its cause, and then a broker is there. */
function withRemedy(error: unknown): never {
  if (!(error instanceof ClientError)) throw error;
  if (error.code === 'IN_USE')
    throw new VarveError(error.code, error.message.replace(/use force$/, 'use --force'));
  if (error.code === 'NOT_AUTHORIZED') throw new VarveError(error.code, withTokenRemedy(error.message));
  const isRefusal = error.cause !== undefined && !(error.cause instanceof Error);
  if (error.code !== 'UNAVAILABLE' || isRefusal) throw error;
  throw new VarveError('NO_BROKER', `${error.message}; ${remedyForNoBroker(error.message)}`);
}
