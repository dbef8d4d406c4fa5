import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, getHeapStatistics, setFlagsFromString } from 'node:v8';
import { MiB } from '../bytes.ts';

const HEADROOM_BYTES = 64 * MiB;
const LEAST_GROWTH_PERCENT = 50;
/** One of the young generation's two halves stops doubling once it holds more than this, which is at 4 MiB or where loading left it. */
const YOUNG_HALF_BYTES = 3 * MiB;

/**
 * Tunes the garbage collector for a small heap and many buffers, with those of its flags that work after start-up.
 * Whatever the user's own flags decide is left alone.
 */
export function keepHeapHeadroom(): void {
  // Objects made straight in the old generation would keep the buffers that they point to until a full collection.
  if (!isGiven('allocation-site-pretenuring')) setFlagsFromString('--no-allocation-site-pretenuring');
  const tunesOld = !isGiven('heap-growing-percent');
  const tunesYoung = !['max-semi-space-size', 'semi-space-growth-factor'].some(isGiven);
  let current = '';
  const adjust = (): void => {
    const old = tunesOld ? `--heap-growing-percent=${oldGrowthPercent()}` : '';
    const young = tunesYoung ? `--semi-space-growth-factor=${youngGrowthFactor()}` : '';
    const flags = `${old} ${young}`.trim();
    if (flags !== current) setFlagsFromString(flags);
    current = flags;
  };
  // Loading has grown the young generation already, and starting would double it before the observer's first turn.
  adjust();
  new PerformanceObserver(adjust).observe({ entryTypes: ['gc'] });
}

/** V8 takes `_` for `-` in a flag's name. */
function isGiven(name: string): boolean {
  const given = [...process.execArgv, ...(process.env.NODE_OPTIONS ?? '').split(/[\s"]+/)];
  return given.some((flag) => flag.replaceAll('_', '-').split('=')[0] === `--${name}`);
}

/**
 * V8 starts a full collection once the heap, plus the buffers allocated since the last one, has grown by a share
 * of its live size. Left alone it collects a small heap every few megabytes of traffic, at a third of the process's
 * CPU, and lets a large one grow fourfold. This gives a small heap a fixed headroom, and a large one half of its size.
 */
function oldGrowthPercent(): number {
  const forHeadroom = 100 * Math.round(HEADROOM_BYTES / getHeapStatistics().used_heap_size);
  return Math.max(forHeadroom, LEAST_GROWTH_PERCENT);
}

/** Left alone, the young generation grows to 32 MiB or more, which buys no speed. */
function youngGrowthFactor(): number {
  const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
  // `space_size` is what is committed, which dips after a full collection though the capacity stays.
  const capacity = young ? young.space_used_size + young.space_available_size : 0;
  return capacity > YOUNG_HALF_BYTES ? 1 : 2;
}
