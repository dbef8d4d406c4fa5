import { expect, test } from 'vitest';
import { Coverage } from '../../src/simulation/coverage.ts';
import { runSeed, WORKLOADS } from '../../src/simulation/run-seed.ts';

/** Past the seeds of the everyday suite. */
const FIRST_SEED = 1001;
const MOST_SEEDS = 300;
const LEAST_TIMES = 3;

test.each([
  { workload: 'ledger', seeds: 70 },
  { workload: 'log', seeds: 25 },
  { workload: 'cluster', seeds: 30 },
  { workload: 'tiered', seeds: 10 },
  { workload: 'compacted', seeds: 8 },
  { workload: 'diskless', seeds: 8 },
  { workload: 'table', seeds: 8 },
] as const)('the $workload workload keeps every rule for $seeds more seeds', async ({ workload, seeds }) => {
  const coverage = new Coverage();
  const rare = () => WORKLOADS[workload].paths.filter((path) => coverage.timesOf(path) < LEAST_TIMES);
  for (let run = 0; run < seeds || (run < MOST_SEEDS && rare().length > 0); run++)
    await runSeed(workload, FIRST_SEED + run, coverage);
  expect(rare()).toEqual([]);
});
