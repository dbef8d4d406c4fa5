import { join } from 'node:path';
import { Teardown } from '@varve/runtime';
import { inScratchDirectory, type Scenario } from '../scenario.ts';
import { System } from '../system.ts';
import { CONTESTS, type Contest } from './contests.ts';
import { JavaLoad } from './java-load.ts';
import { Match } from './match.ts';
import { Scoreboard } from './scoreboard.ts';
import { WORKLOADS, type Workload, type WorkloadName } from './workloads.ts';

/** Each contest, and each of its workloads as `CONTEST/WORKLOAD`. */
export const PEER_NAMES = Object.entries(CONTESTS).flatMap(([name, { workloads }]) => [
  name,
  ...workloads.map((workload) => `${name}/${workload}`),
]);

/** @param names some of `PEER_NAMES`, or none for all */
export function peers(names: readonly string[], rounds: number): Scenario {
  return async (options, report) => {
    for (const [name, contest] of Object.entries(CONTESTS)) {
      const isWhole = names.length === 0 || names.includes(name);
      const asked = contest.workloads.filter((workload) => isWhole || names.includes(`${name}/${workload}`));
      if (asked.length > 0)
        await holdContest(name, contest, withWhatTheyNeed(contest, asked), rounds)(options, report);
    }
  };
}

function withWhatTheyNeed({ workloads, goals }: Contest, asked: readonly WorkloadName[]): WorkloadName[] {
  const needed = new Set(asked);
  if (asked.some((name) => (WORKLOADS[name] as Workload).shareOfPeak)) needed.add('batched');
  for (const { workload, against } of goals)
    if (asked.includes(workload) && against && 'workload' in against) needed.add(against.workload);
  return workloads.filter((workload) => needed.has(workload));
}

function holdContest(
  name: string,
  contest: Contest,
  workloads: readonly WorkloadName[],
  rounds: number,
): Scenario {
  return (options, report) =>
    inScratchDirectory(options, async (directory) => {
      const teardown = new Teardown();
      const newSystem = (folder: string): System => {
        const system = new System(join(directory, folder));
        teardown.add(() => system.kill());
        return system;
      };
      try {
        const sides = await contest.start(newSystem, { nodeFlags: options.nodeFlags });
        const java = await JavaLoad.start(sides.map(({ target }) => target.driver));
        teardown.add(() => java.stop());
        const scoreboard = new Scoreboard(name, report);
        const match = new Match(sides, java, scoreboard, { scale: options.scale, rounds });
        await match.warmUp(contest.workloads[0]);
        for (const workload of workloads) {
          await match.play(workload);
          for (const goal of contest.goals) if (goal.workload === workload) scoreboard.reportGoal(goal);
        }
        if (options.nodeFlags.length > 0) await sides[0]?.system.stopCleanly();
      } finally {
        await teardown.run();
      }
    });
}
