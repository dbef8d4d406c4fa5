import { expect, test } from 'vitest';
import { runCrashModel } from './crash-model.ts';

const SEEDS = Number(process.env.VARVE_BOOKIE_SEEDS ?? 12);

test('random requests and crashes break no promise', { timeout: 30_000 + SEEDS * 2000 }, async () => {
  for (let seed = 1; seed <= SEEDS; seed++) await runCrashModel(seed);
});

test('a seed replays exactly', async () => {
  expect(await runCrashModel(4)).toBe(await runCrashModel(4));
});
