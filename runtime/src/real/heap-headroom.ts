import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { MiB } from '../bytes.ts';

const HEADROOM_BYTES = 64 * MiB;
const LEAST_GROWTH_PERCENT = 50;

/**
 * V8 starts a full collection once the heap, plus the buffers allocated since the last one, has grown by a share
 * of its live size. Our heap is small and our buffers many, so left alone it collects every few megabytes of
 * traffic, at a third of the process's CPU. A large heap it lets grow fourfold. This gives a small heap a fixed
 * headroom, and a large one half of its size.
 */
export function keepHeapHeadroom(): void {
  // Objects made straight in the old generation would keep the buffers that they point to until a full collection.
  setFlagsFromString('--no-allocation-site-pretenuring');
  let current = 0;
  const adjust = (): void => {
    const forHeadroom = 100 * Math.round(HEADROOM_BYTES / getHeapStatistics().used_heap_size);
    const percent = Math.max(forHeadroom, LEAST_GROWTH_PERCENT);
    if (percent !== current) setFlagsFromString(`--heap-growing-percent=${percent}`);
    current = percent;
  };
  new PerformanceObserver(adjust).observe({ entryTypes: ['gc'] });
}
