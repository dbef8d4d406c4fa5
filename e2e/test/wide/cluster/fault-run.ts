import { randomInt } from 'node:crypto';
import { expect, test } from 'vitest';
import { runFaults } from '../../../src/faults/fault-run.ts';
import { logDirectory } from '../../support/cluster.ts';
import { clients } from './stage.ts';

test('a short fault run breaks no rule', async () => {
  const seed = Number(process.env.VARVE_SEED || randomInt(2 ** 31));
  const steps = [`VARVE_SEED=${seed}`];
  const say = (line) => steps.push(line);
  const { violations } = await runFaults(clients, { seed, seconds: 45, logDirectory: logDirectory(), say });
  expect(violations, steps.join('\n')).toEqual([]);
});
