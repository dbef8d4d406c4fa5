import { test } from 'vitest';
import { Chaos } from './chaos.ts';
import { story } from './cluster.ts';

/** As in `VARVE_REPAIR_SEEDS=1-500`. */
const [first = 1, last = first] = (process.env.VARVE_REPAIR_SEEDS ?? '1-6').split('-').map(Number);
const seeds = Array.from({ length: last - first + 1 }, (_, index) => first + index);

test.each(seeds)('every copy is restored and none leaks, after random faults (seed %i)', (seed) =>
  story((cluster) => new Chaos(cluster).run(), seed),
);
