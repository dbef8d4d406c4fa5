import type { Quorums } from '@varve/bookie';
import type { Simulation } from '@varve/runtime/simulated';
import type { Dice } from '../dice.ts';
import type { Report } from './checker/violation.ts';
import type { Coverage } from './coverage.ts';

/** What every part of one seed's run shares. */
export interface World {
  readonly simulation: Simulation;
  readonly dice: Dice;
  readonly coverage: Coverage;
  readonly quorums: Quorums;
  /** Ends the run. */
  readonly report: Report;
}
