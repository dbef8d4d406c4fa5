import { expect, test } from 'vitest';
import { Coverage } from '../../src/simulation/coverage.ts';
import { runSeed, WORKLOADS } from '../../src/simulation/run-seed.ts';

/** Past the seeds of the everyday suite. */
const FIRST_SEED = 1001;
const MOST_SEEDS = 160;

test.each([
  { workload: 'ledger', seeds: 140 },
  { workload: 'log', seeds: 50 },
  { workload: 'cluster', seeds: 75 },
] as const)('the $workload workload keeps every rule for $seeds more seeds', async ({ workload, seeds }) => {
  const coverage = new Coverage();
  const untaken = () => WORKLOADS[workload].paths.filter((path) => coverage.timesOf(path) === 0);
  for (let run = 0; run < seeds || (run < MOST_SEEDS && untaken().length > 0); run++)
    await runSeed(workload, FIRST_SEED + run, coverage);
  expect(untaken()).toEqual([]);
});
