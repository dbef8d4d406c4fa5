import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { KiB, MiB } from '../src/index.ts';
import { BufferPool } from '../src/real/buffer-pool.ts';
import { ScribblingBuffers } from '../src/simulated/buffers.ts';

let pool: BufferPool;
beforeEach(() => {
  vi.useFakeTimers();
  pool = new BufferPool();
});
afterEach(() => vi.useRealTimers());

/** Whether the next buffer of its size has the memory of this one. */
const comesBack = (buffer: Buffer) => pool.take(buffer.length).buffer === buffer.buffer;

test('memory that is given back serves a like size, and only one taker', () => {
  const first = pool.take(100 * KiB);
  expect(comesBack(first)).toBe(false);
  pool.giveBack(first);
  pool.giveBack(first);
  const second = pool.take(100 * KiB + 1);
  expect([second.length, second.buffer === first.buffer]).toEqual([100 * KiB + 1, true]);
  // It is the second's now, whatever its first taker does.
  pool.giveBack(first);
  expect(comesBack(first)).toBe(false);
});

test.each([0, 1, 4 * KiB, 64 * KiB - 1, 64 * KiB, 64 * KiB + 1, 2 * MiB, 2 * MiB + 1])(
  'a buffer of %i bytes has as many, and wastes little',
  (bytes) => {
    const buffer = pool.take(bytes);
    expect(buffer.length).toBe(bytes);
    expect(buffer.buffer.byteLength).toBeLessThanOrEqual(Math.max(2 * Buffer.poolSize, 1.25 * bytes));
  },
);

test('a buffer from elsewhere, or a part of one, is not taken in', () => {
  for (const buffer of [Buffer.allocUnsafeSlow(64 * KiB), pool.take(64 * KiB).subarray(0)]) {
    pool.giveBack(buffer);
    expect(comesBack(buffer)).toBe(false);
  }
});

test('it keeps 16 MiB at most', () => {
  const takeMany = () => Array.from({ length: 20 }, () => pool.take(MiB));
  const given = takeMany();
  for (const buffer of given) pool.giveBack(buffer);
  const memory = new Set(given.map(({ buffer }) => buffer));
  expect(takeMany().filter(({ buffer }) => memory.has(buffer))).toHaveLength(16);
});

test('it lets go of a size that has gone out of use, and keeps one that has not', () => {
  const [unused, used] = [pool.take(MiB), pool.take(64 * KiB)];
  for (const buffer of [unused, used]) pool.giveBack(buffer);
  for (let seconds = 0; seconds < 11; seconds++) {
    vi.advanceTimersByTime(1000);
    pool.giveBack(pool.take(used.length));
  }
  expect([comesBack(unused), comesBack(used)]).toEqual([false, true]);
});

test('the simulation spoils what is given back, and nothing else', () => {
  const buffers = new ScribblingBuffers();
  const both = [buffers.take(2).fill('ok'), Buffer.from('ok')];
  for (const buffer of both) buffers.giveBack(buffer);
  expect(both.map((buffer) => buffer.toString() === 'ok')).toEqual([false, true]);
});
