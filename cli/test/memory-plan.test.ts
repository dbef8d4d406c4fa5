import { DEFAULT_TUNING } from '@varve/bookie/node';
import { DEFAULT_CACHE_SIZES } from '@varve/log';
import { GiB, KiB, MiB } from '@varve/runtime';
import { expect, test } from 'vitest';
import { bookieCaches, brokerCaches, bufferShare } from '../src/memory-plan.ts';

test.each([
  ['no limit', 1, 1, undefined],
  ['256 MiB', 0.25, 0.25, 256 * MiB],
  ['1 GiB', 1, 1, GiB],
  ['1.5 GiB', 1.5, 1, 1.5 * GiB],
  ['16 GiB', 16, 1, 16 * GiB],
  ['64 GiB', 16, 1, 64 * GiB],
])('with %s, caches are %d times their usual size, and buffers %d times', (_, caches, buffers, memory) => {
  expect(brokerCaches(DEFAULT_CACHE_SIZES, memory)).toEqual({
    tailBytes: caches * DEFAULT_CACHE_SIZES.tailBytes,
    historyBytes: caches * DEFAULT_CACHE_SIZES.historyBytes,
    windowBytes: DEFAULT_CACHE_SIZES.windowBytes,
  });
  expect(bookieCaches(DEFAULT_TUNING, memory)).toEqual({
    readCacheBytes: caches * DEFAULT_TUNING.readCacheBytes,
    writeCacheBytes: buffers * DEFAULT_TUNING.writeCacheBytes,
    maxWaitingBytes: buffers * DEFAULT_TUNING.maxWaitingBytes,
  });
  expect(bufferShare(memory)).toBe(buffers);
});

test("a limit that is no power of two, such as Kubernetes' 500M, gives sizes rounded down to a KiB", () => {
  const usual = { tailBytes: MiB, historyBytes: 2 * MiB, windowBytes: KiB };
  expect(brokerCaches(usual, 500e6)).toMatchObject({ tailBytes: 476 * KiB, historyBytes: 953 * KiB });
});
