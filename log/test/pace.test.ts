import { MiB, sleep } from '@varve/runtime';
import { Simulation } from '@varve/runtime/simulated';
import { expect, test } from 'vitest';
import { paceAfterClosing } from '../src/tiering/pace.ts';

test.each([
  ['a segment that filled slowly is moved at 16 MiB a second', 64, 3_600_000, 0, 8],
  ['one that filled quickly takes less time than that did', 64, 4000, 0, 3],
  ['a large one takes no more than 20 s', 1024, 3_600_000, 0, 20],
  ['one that is late is not held back', 64, 3_600_000, 10_000, 0],
])('%s', (_, sizeMiB, fillingMs, lateMs, seconds) => {
  const sim = new Simulation(1);
  return sim.run(async () => {
    const { clock } = sim;
    const lastAppendTime = clock.now();
    await sleep(clock, lateMs);
    const segment = { bytes: sizeMiB * MiB, firstAppendTime: lastAppendTime - fillingMs, lastAppendTime };
    const pace = paceAfterClosing(clock, segment);
    for (let movedMiB = 0; movedMiB <= 2 * sizeMiB; movedMiB++) await pace(MiB);
    expect(Math.round((clock.now() - lastAppendTime - lateMs) / 1000)).toBe(seconds);
  });
});
