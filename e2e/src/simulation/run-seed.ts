import type { Quorums } from '@varve/bookie';
import { deferred, toError, VarveError } from '@varve/runtime';
import { Simulation } from '@varve/runtime/simulated';
import { Dice } from '../dice.ts';
import { Violation } from './checker/violation.ts';
import { Cluster } from './cluster/cluster.ts';
import {
  BOOKIE_PATHS,
  CLUSTER_PATHS,
  COMPACTED_PATHS,
  Coverage,
  DISKLESS_PATHS,
  LEDGER_PATHS,
  LOG_PATHS,
  type Path,
  TABLE_PATHS,
  TIERED_PATHS,
} from './coverage.ts';
import { runLedgerWorkload } from './ledger/ledger-workload.ts';
import { runLogWorkload } from './log/log-workload.ts';
import { runClusterWorkload } from './whole-cluster/cluster-workload.ts';
import { runDisklessWorkload } from './whole-cluster/diskless-workload.ts';
import {
  drawCompactedPlan,
  drawDisklessPlan,
  drawPlan,
  drawTablePlan,
  drawTieredPlan,
} from './whole-cluster/plan.ts';
import { runTableWorkload } from './whole-cluster/table-workload.ts';
import type { World } from './world.ts';

export type Scenario = (world: World, cluster: Cluster) => Promise<void>;

type Play = (world: World) => Promise<void>;

export const WORKLOADS = {
  ledger: { play: onBookies(runLedgerWorkload), paths: [...BOOKIE_PATHS, ...LEDGER_PATHS] },
  log: { play: onBookies(runLogWorkload), paths: [...BOOKIE_PATHS, ...LOG_PATHS] },
  cluster: { play: (world) => runClusterWorkload(world, drawPlan(world)), paths: CLUSTER_PATHS },
  tiered: { play: (world) => runClusterWorkload(world, drawTieredPlan(world)), paths: TIERED_PATHS },
  compacted: {
    play: (world) => runClusterWorkload(world, drawCompactedPlan(world)),
    paths: COMPACTED_PATHS,
  },
  diskless: { play: (world) => runDisklessWorkload(world, drawDisklessPlan(world)), paths: DISKLESS_PATHS },
  table: { play: (world) => runTableWorkload(world, drawTablePlan(world)), paths: TABLE_PATHS },
} satisfies Record<string, { play: Play; paths: readonly Path[] }>;
export type WorkloadName = keyof typeof WORKLOADS;
export const WORKLOAD_NAMES = Object.keys(WORKLOADS) as WorkloadName[];

/** Ensemble, write quorum and ack quorum. The cluster's default comes up most often. */
const QUORUMS = [
  [1, 1, 1],
  [2, 1, 1],
  [2, 2, 1],
  [2, 2, 2],
  [3, 2, 1],
  [3, 2, 2],
  [3, 3, 1],
  [3, 3, 2],
  [3, 3, 2],
  [3, 3, 2],
  [3, 3, 2],
  [3, 3, 3],
  [4, 3, 2],
  [4, 4, 2],
  [4, 4, 3],
  [5, 3, 2],
] as const;

class SeedFailure extends VarveError<'SEED_FAILED'> {}

/** Resolves to a digest of all that happened. A failure's message ends with the command that replays it. */
export async function runSeed(
  workload: WorkloadName,
  seed: number,
  coverage = new Coverage(),
): Promise<string> {
  return replayable(workload, seed, runWorld(WORKLOADS[workload].play, seed, coverage));
}

export async function replayable<T>(workload: WorkloadName, seed: number, run: Promise<T>): Promise<T> {
  try {
    return await run;
  } catch (cause) {
    const replay = `npm run sim -- --workload ${workload} --seed ${seed}`;
    const message = `seed ${seed} of the ${workload} workload failed: ${toError(cause).message}`;
    throw new SeedFailure('SEED_FAILED', `${message}\nReplay it with: ${replay}`, { cause });
  }
}

/** Starts bookies, and runs the scenario on them until it ends or a rule is broken. */
export function runScenario(scenario: Scenario, seed: number): Promise<string> {
  return runWorld(onBookies(scenario), seed, new Coverage());
}

function onBookies(scenario: Scenario): Play {
  return async (world) => {
    const { dice, quorums } = world;
    const cluster = new Cluster(world, quorums.ensemble + dice.pick([0, 1, 1, 2]), dice.pick([1, 1, 2, 3]));
    await cluster.allServing();
    await scenario(world, cluster);
  };
}

async function runWorld(play: Play, seed: number, coverage: Coverage): Promise<string> {
  const simulation = new Simulation(seed);
  const dice = new Dice(simulation.random.below(2 ** 32));
  const [ensemble, write, ack] = dice.pick(QUORUMS);
  const quorums: Quorums = { ensemble, write, ack };
  const broken = deferred<never>();
  const report = (rule: string, story: string): void =>
    broken.reject(new Violation(rule, `${story}, with quorums ${ensemble}/${write}/${ack}`));
  const world: World = { simulation, dice, coverage, quorums, report };
  await simulation.run(() => Promise.race([broken.promise, play(world)]));
  return simulation.traceDigest;
}
