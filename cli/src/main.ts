import { InvariantError, SetupError, toError } from '@varve/runtime';
import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { complain, define, withOneLineErrors } from './command-line.ts';
import { bookieSchema, decommissionSchema } from './config/bookie-options.ts';
import { statusSchema, unloadSchema } from './config/command-options.ts';
import { brokerSchema, standaloneSchema } from './config/options.ts';
import { serve } from './serve.ts';

const USAGE_ERROR = 2;

const program = withOneLineErrors(new Command('varve'))
  .description('An event-streaming platform for Pulsar clients.')
  .version(manifest.version)
  .enablePositionalOptions()
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : USAGE_ERROR));

define(
  program
    .command('standalone')
    .description('run a broker and a bookie in one process, with nothing else to install'),
  standaloneSchema,
  async (config) => serve((await import('./roles/standalone.ts')).startStandalone, config),
);
define(
  program.command('broker').description('run a broker of a cluster, which serves clients and stores nothing'),
  brokerSchema,
  async (config) => serve((await import('./roles/broker.ts')).startBroker, config),
);

const bookie = program
  .command('bookie')
  .description('run a storage node of a cluster')
  .enablePositionalOptions();
define(bookie, bookieSchema, async (config) =>
  serve((await import('./roles/bookie.ts')).startBookie, config),
);
define(
  bookie
    .command('decommission')
    .argument('<name>', 'the bookie, as "varve cluster status" names it')
    .description('copy all that a bookie holds to the others, and take it out of the cluster'),
  decommissionSchema,
  async (config, name = '') => (await import('./commands/decommission.ts')).decommission(name, config),
);

const cluster = withOneLineErrors(
  program.command('cluster').description('look at a cluster, and move its topics'),
);
define(
  cluster.command('status').description('list the brokers, the bookies, and what repair has left to do'),
  statusSchema,
  async (config) => (await import('./commands/status.ts')).status(config),
);
define(
  cluster
    .command('unload')
    .argument('<name>', 'a topic, or TENANT/NAMESPACE for all of its topics')
    .description('hand topics over to another broker, with no data copied'),
  unloadSchema,
  async (config, name = '') => (await import('./commands/unload.ts')).unload(name, config),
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
