import { afterAll, beforeAll, describe, test } from 'vitest';
import type { ScenarioProgram } from '../../src/clients/scenario-program.ts';

export interface Groups {
  readonly inTurn: readonly string[];
  /** Scenarios that mostly wait for timers. None of them may stop a borrowed server. */
  readonly atOnce?: readonly string[];
}

/** Makes a test of each scenario in the groups. */
export async function describeScenarios(
  program: ScenarioProgram,
  { inTurn, atOnce = [] }: Groups,
): Promise<void> {
  beforeAll(() => console.info(`VARVE_SEED=${program.seed}`));
  afterAll(() => program.close());

  for (const group of [...inTurn, ...atOnce]) {
    const titles = await program.titlesIn(group);
    describe(group, { concurrent: atOnce.includes(group) }, () => {
      for (const title of titles) test(title, ({ signal }) => program.run(group, title, signal));
    });
  }
}
