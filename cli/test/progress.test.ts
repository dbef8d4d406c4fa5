import { deferred } from '@varve/runtime';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { withProgress } from '../src/output/streams.ts';

const CLEAR_LINE = '\r\u001b[K';

let written: string[];

function useStandardError({ isTTY }) {
  const write = (text) => written.push(text);
  vi.spyOn(process, 'stderr', 'get').mockReturnValue({ isTTY, write });
}

/** What a terminal would show now. A newline would leave text that no later clearing reaches. */
const screen = () =>
  written
    .join('')
    .split('\n')
    .map((line) => line.split(CLEAR_LINE).at(-1))
    .join('\n');

beforeEach(() => {
  written = [];
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'performance'] });
});

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

test.for(['resolve', 'reject'])(
  'long work keeps one line up to date, and wipes it on its %s',
  async (end) => {
    useStandardError({ isTTY: true });
    const work = deferred();
    let stored = 1;
    const outcome = withProgress(
      () => `Stored ${stored}`,
      () => work.promise,
    );
    vi.advanceTimersByTime(200);
    expect(screen()).toBe('Stored 1 (0 s)');
    stored = 5000;
    vi.advanceTimersByTime(3000);
    expect(screen()).toBe('Stored 5000 (3 s)');

    work[end]('the outcome');
    await expect(outcome)[`${end}s`].toBe('the outcome');
    vi.advanceTimersByTime(3000);
    expect(screen()).toBe('');
  },
);

test.for([
  ['short work on a terminal', true, 199],
  ['long work with no terminal', false, 60_000],
])('%s writes nothing', async ([, isTTY, durationMs]) => {
  useStandardError({ isTTY });
  const work = async () => {
    vi.advanceTimersByTime(durationMs);
    return 'done';
  };
  expect(await withProgress(() => 'Waiting', work)).toBe('done');
  expect(written).toEqual([]);
});
