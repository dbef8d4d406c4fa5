import { VARVE } from '../../src/varve-process.ts';
import { type Outcome, runToEnd } from './run-to-end.ts';

/** A decommission or a restore takes as long as the cluster does. */
const COMMAND_PATIENCE_MS = 180_000;

export function varve(...args: string[]): Promise<Outcome> {
  return runToEnd([VARVE, ...args], { timeout: COMMAND_PATIENCE_MS });
}
