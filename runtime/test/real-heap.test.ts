import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { MiB } from '../src/index.ts';

const SOURCE = new URL('../src/real/heap-headroom.ts', import.meta.url).href;

/** It ends with the greatest size of the young generation, whose objects live just long enough to make it grow. */
async function printedAfter(setUp: string, given: string[] = [], NODE_OPTIONS = '') {
  const program = `
    import { setImmediate } from 'node:timers/promises';
    import { getHeapSpaceStatistics } from 'node:v8';
    import { keepHeapHeadroom } from '${SOURCE}';
    ${setUp};
    const kept = [];
    let most = 0;
    for (let turn = 0; turn < 2000; turn++) {
      kept[turn % 200] = Array.from({ length: 1000 }, (_, index) => ({ index }));
      most = Math.max(most, getHeapSpaceStatistics().find((space) => space.space_name === 'new_space').space_size);
      await setImmediate();
    }
    console.log(String(most));`;
  const flags = [...given, '--import', 'tsx', '--input-type=module', '--eval', program];
  const env = { ...process.env, NODE_OPTIONS };
  const { stdout, stderr } = await promisify(execFile)(process.execPath, flags, { env });
  // V8 says here that it does not know a flag.
  expect(stderr).not.toMatch(/flag|illegal/i);
  return stdout;
}

test('this Node takes the flags that keep the young generation small', async () => {
  const [tuned, plain] = await Promise.all(
    ['keepHeapHeadroom()', ''].map((setUp) => printedAfter(setUp).then(Number)),
  );
  expect(tuned).toBeLessThanOrEqual(8 * MiB);
  expect(plain).toBeGreaterThan(tuned);
});

test('a young generation that is large enough stops growing before the event loop next turns', async () => {
  const setUp = `
    const young = () => getHeapSpaceStatistics().find((space) => space.space_name === 'new_space');
    const half = () => young().space_used_size + young().space_available_size;
    const loaded = [];
    const load = (turn) => (loaded[turn % 200] = Array.from({ length: 1000 }, (_, index) => ({ index })));
    for (let turn = 0; half() < 3.5 * 2 ** 20; turn++) load(turn);
    const before = half();
    keepHeapHeadroom();
    for (let turn = 0; turn < 2000; turn++) load(turn);
    console.log(half() / before)`;
  expect(Number.parseFloat(await printedAfter(setUp))).toBeLessThan(1.5);
});

test.each([
  ['on the command line', ['--max_semi_space_size=64'], ''],
  ['in NODE_OPTIONS', [], '--no-warnings --max-semi-space-size=64'],
])('a size for the young generation that is given %s is left to hold', async (_, given, options) => {
  // V8 has no way to read a flag, and how far the young generation grows differs from one Node to the next.
  const setUp = `
    const { default: v8 } = await import('node:v8');
    v8.setFlagsFromString = (flags) => console.log(flags);
    (await import('node:module')).syncBuiltinESMExports();
    keepHeapHeadroom()`;
  const printed = await printedAfter(setUp, given, options);
  expect(printed).toContain('--heap-growing-percent');
  expect(printed).not.toContain('semi-space');
});
