import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { FrozenFileWatch } from '../frozen-file-watch.ts';

const file = { id: 'a', type: 'module', project: { config: { testTimeout: 1000, hookTimeout: 1000 } } };

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test('a report that comes after the end of its file sets no new deadline', () => {
  const watch = new FrozenFileWatch(1000);
  watch.onTestModuleQueued(file);
  watch.onTestCaseResult({ module: file });
  expect(vi.getTimerCount()).toBe(1);

  watch.onTestModuleEnd(file);
  watch.onTestCaseResult({ module: file });
  watch.onHookStart({ entity: file });
  expect(vi.getTimerCount()).toBe(0);
});
