import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { MiB } from '../src/index.ts';

const SOURCE = new URL('../src/real/heap-headroom.ts', import.meta.url).href;

/** The greatest size of the young generation, in a process whose objects live just long enough to make it grow. */
async function youngBytesAfter(setUp: string) {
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
  const flags = ['--import', 'tsx', '--input-type=module', '--eval', program];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, flags);
  // V8 says here that it does not know a flag.
  expect(stderr).not.toMatch(/flag|illegal/i);
  return Number(stdout);
}

test('this Node takes the flags that keep the young generation small', async () => {
  const [tuned, plain] = await Promise.all(['keepHeapHeadroom()', ''].map(youngBytesAfter));
  expect(tuned).toBeLessThanOrEqual(16 * MiB);
  expect(plain).toBeGreaterThan(16 * MiB);
});
