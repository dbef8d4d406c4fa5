import { expect, test } from 'vitest';
import { BufferPool, KiB, MiB, sleep } from '../src/index.ts';
import { Simulation } from '../src/simulated/index.ts';

function withPool(scenario: (pool: BufferPool, pass: (ms: number) => Promise<void>) => unknown) {
  const simulation = new Simulation(1);
  const { clock } = simulation;
  return simulation.run(async () => void (await scenario(new BufferPool(clock), (ms) => sleep(clock, ms))));
}

/** Whether the next buffer of its size has the memory of this one. */
const comesBack = (pool: BufferPool, buffer: Buffer) => pool.take(buffer.length).buffer === buffer.buffer;

test('memory that is given back serves a like size, and only one taker', () =>
  withPool((pool) => {
    const first = pool.take(100 * KiB);
    expect(comesBack(pool, first)).toBe(false);
    pool.giveBack(first);
    pool.giveBack(first);
    const second = pool.take(100 * KiB + 1);
    expect([second.length, second.buffer === first.buffer]).toEqual([100 * KiB + 1, true]);
    // It is the second's now, whatever its first taker does.
    pool.giveBack(first);
    expect(comesBack(pool, first)).toBe(false);
  }));

test.each([0, 1, 4 * KiB, 64 * KiB - 1, 64 * KiB, 64 * KiB + 1, 2 * MiB, 2 * MiB + 1])(
  'a buffer of %i bytes has as many, and wastes little',
  (bytes) =>
    withPool((pool) => {
      const buffer = pool.take(bytes);
      expect(buffer.length).toBe(bytes);
      expect(buffer.buffer.byteLength).toBeLessThanOrEqual(Math.max(2 * Buffer.poolSize, 1.25 * bytes));
    }),
);

test('a buffer from elsewhere, or a part of one, is not taken in', () =>
  withPool((pool) => {
    for (const buffer of [Buffer.allocUnsafeSlow(64 * KiB), pool.take(64 * KiB).subarray(0)]) {
      pool.giveBack(buffer);
      expect(comesBack(pool, buffer)).toBe(false);
    }
  }));

test('it keeps 16 MiB at most', () =>
  withPool((pool) => {
    const takeMany = () => Array.from({ length: 20 }, () => pool.take(MiB));
    const given = takeMany();
    for (const buffer of given) pool.giveBack(buffer);
    const memory = new Set(given.map(({ buffer }) => buffer));
    expect(takeMany().filter(({ buffer }) => memory.has(buffer))).toHaveLength(16);
  }));

test('it lets go of a size that has gone out of use, and keeps one that has not', () =>
  withPool(async (pool, pass) => {
    const [unused, used] = [pool.take(MiB), pool.take(64 * KiB)];
    for (const buffer of [unused, used]) pool.giveBack(buffer);
    for (let seconds = 0; seconds < 11; seconds++) {
      await pass(1000);
      pool.giveBack(pool.take(used.length));
    }
    expect([comesBack(pool, unused), comesBack(pool, used)]).toEqual([false, true]);
  }));
