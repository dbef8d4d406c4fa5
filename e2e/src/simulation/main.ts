import { parseArgs } from 'node:util';
import { toError } from '@varve/runtime';
import { Coverage } from './coverage.ts';
import { runSeed, WORKLOAD_NAMES, WORKLOADS, type WorkloadName } from './run-seed.ts';

const USAGE = `Usage: npm run sim -- [--workload ${WORKLOAD_NAMES.join('|')}] [--seed N | --seeds COUNT [--first N]] [--keep-going]

Runs 100 seeds of each workload, from seed 1, unless told otherwise, and stops at the first failure.
--keep-going lists every seed that fails instead.
VARVE_SIM_LOG=1 prints the log of every simulated process.`;

interface Options {
  readonly workloads: readonly WorkloadName[];
  readonly first: number;
  readonly count: number;
  readonly keepGoing: boolean;
}

function parseOptions(): Options {
  const text = { type: 'string' } as const;
  const { values } = parseArgs({
    options: { workload: text, seed: text, seeds: text, first: text, 'keep-going': { type: 'boolean' } },
  });
  const keepGoing = values['keep-going'] ?? false;
  const workloads = WORKLOAD_NAMES.filter((name) => (values.workload ?? name) === name);
  if (workloads.length === 0) throw new Error(`there is no workload called ${values.workload}`);
  if (values.seed === undefined) {
    return { workloads, first: whole(values.first ?? '1'), count: whole(values.seeds ?? '100'), keepGoing };
  }
  if (values.seeds ?? values.first) throw new Error('--seed cannot go with --seeds or --first');
  return { workloads, first: whole(values.seed), count: 1, keepGoing };
}

function whole(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new Error(`${text} is not a whole number`);
}

/** Resolves to whether all passed. */
async function runSeeds(workload: WorkloadName, { first, count, keepGoing }: Options): Promise<boolean> {
  const coverage = new Coverage();
  const failed: number[] = [];
  for (let seed = first; seed < first + count; seed++) {
    await runSeed(workload, seed, coverage).catch((error: unknown) => {
      if (!keepGoing) throw error;
      failed.push(seed);
      console.error(toError(error).message);
    });
  }
  console.log(`${workload}: ${count - failed.length} of ${count} seeds passed, from seed ${first}`);
  for (const path of WORKLOADS[workload].paths) {
    console.log(`${String(coverage.timesOf(path)).padStart(10)}  ${path}`);
  }
  if (failed.length > 0) console.error(`${workload}: these seeds failed: ${failed.join(' ')}`);
  return failed.length === 0;
}

async function main(): Promise<number> {
  let options: Options;
  try {
    options = parseOptions();
  } catch (error) {
    console.error(`${toError(error).message}\n\n${USAGE}`);
    return 2;
  }
  // Faults make errors by the thousand, and their stacks are of use only in a replay.
  if (options.count > 1) Error.stackTraceLimit = 0;
  try {
    const passes: boolean[] = [];
    for (const workload of options.workloads) passes.push(await runSeeds(workload, options));
    return passes.every(Boolean) ? 0 : 1;
  } catch (error) {
    const { message, cause } = toError(error);
    console.error(cause);
    console.error(`\n${message}`);
    return 1;
  }
}

process.exitCode = await main();
