import { describe, expect, test } from 'vitest';
import { Coverage } from '../src/simulation/coverage.ts';
import { replayable, runScenario, runSeed, WORKLOAD_NAMES, WORKLOADS } from '../src/simulation/run-seed.ts';

const FIXED_SEEDS = { ledger: 30, log: 15, cluster: 25, tiered: 12, compacted: 6, diskless: 6, table: 5 };
/** Any change to the code changes what a seed does, so a rare path may take a few more seeds to reach. */
const LAST_SPARE_SEED = 150;

describe.each(WORKLOAD_NAMES)('the %s workload', (workload) => {
  /** By seed, of the runs that the first test has made. */
  const digests = new Map();
  const digestOf = (seed) => digests.get(seed) ?? runSeed(workload, seed);

  test('keeps every rule, and takes every path that matters', async () => {
    const coverage = new Coverage();
    const untaken = () => WORKLOADS[workload].paths.filter((path) => coverage.timesOf(path) === 0);
    for (let seed = 1; seed <= LAST_SPARE_SEED; seed++) {
      if (seed > FIXED_SEEDS[workload] && untaken().length === 0) break;
      digests.set(seed, await runSeed(workload, seed, coverage));
    }
    expect(untaken()).toEqual([]);
  });

  test('replays exactly from its seed', async () => {
    const digest = await digestOf(1);
    expect(await digestOf(2)).not.toBe(digest);
    expect(await runSeed(workload, 1)).toBe(digest);
  });
});

test('a broken rule ends the run, and the failure says how to replay it', async () => {
  const run = runScenario((world) => new Promise(() => world.report('C1', 'an entry is lost')), 42);
  await expect(replayable('log', 42, run)).rejects.toThrow(
    /^seed 42 .* C1: an entry is lost.*\nReplay it with: npm run sim -- --workload log --seed 42$/,
  );
});
