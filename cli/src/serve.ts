import { deferred, type Runtime, Teardown, toError, VarveError } from '@varve/runtime';
import { createLogger, createRuntime, keepHeapHeadroom } from '@varve/runtime/real';
import type { StandaloneConfig } from './config/broker-options.ts';
import type { RunningRole } from './roles/role.ts';

/** Stopping uncleanly loses nothing, so there is no reason to wait longer for a clean stop. */
const STOP_TIMEOUT_MS = 25_000;

export type StartRole<Config> = (
  runtime: Runtime,
  config: Config,
  teardown: Teardown,
) => Promise<RunningRole>;

/** Runs a role as this process, until SIGTERM or SIGINT. A second signal ends it at once. */
export async function serve<Config extends Pick<StandaloneConfig, 'log-level'>>(
  start: StartRole<Config>,
  config: Config,
): Promise<void> {
  const runtime = createRuntime({ logger: createLogger({ level: config['log-level'] }) });
  process.on('uncaughtException', (error) => runtime.halt(error));
  process.on('unhandledRejection', (error) => runtime.halt(toError(error)));
  keepHeapHeadroom();
  const signalled = nextSignal();
  const teardown = new Teardown();
  try {
    const role = await Promise.race([start(runtime, config, teardown), signalled]);
    // Starting is as safe to cut short as anything else is.
    if (!role) return;
    process.stdout.write(describe(role));
  } catch (error) {
    await teardown.run().catch(() => {});
    throw error;
  }

  await signalled;
  void nextSignal().then(() => runtime.halt(new VarveError('INTERRUPTED', 'stopped by a second signal')));
  const late = new VarveError('STOP_TIMEOUT', `could not stop cleanly within ${STOP_TIMEOUT_MS} ms`);
  runtime.clock.after(STOP_TIMEOUT_MS, () => runtime.halt(late));
  await teardown.run();
  runtime.logger.info({}, 'stopped cleanly');
}

function nextSignal(): Promise<void> {
  const signalled = deferred();
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => signalled.resolve());
  return signalled.promise;
}

function describe({ title, details }: RunningRole): string {
  const width = Math.max(...Object.keys(details).map((label) => label.length));
  const lines = Object.entries(details).map(([label, value]) => `  ${label.padEnd(width)}  ${value}\n`);
  return `${title} is ready\n${lines.join('')}`;
}
