import { expect, test } from 'vitest';
import { Coverage } from '../../src/simulation/coverage.ts';
import { runSeed, WORKLOADS } from '../../src/simulation/run-seed.ts';

/** Past the seeds of the everyday suite. */
const FIRST_SEED = 1001;
const LEAST_TIMES = 3;

test.each([
  { workload: 'ledger', seeds: 140 },
  { workload: 'log', seeds: 90 },
  { workload: 'cluster', seeds: 160 },
] as const)('the $workload workload keeps every rule for $seeds more seeds', async ({ workload, seeds }) => {
  const coverage = new Coverage();
  for (let seed = FIRST_SEED; seed < FIRST_SEED + seeds; seed++) await runSeed(workload, seed, coverage);
  expect(WORKLOADS[workload].paths.filter((path) => coverage.timesOf(path) < LEAST_TIMES)).toEqual([]);
});
