import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { temporaryDirectory } from '@varve/testing';
import { expect, test } from 'vitest';

const VITEST = fileURLToPath(new URL('../../node_modules/vitest/vitest.mjs', import.meta.url));
const WATCH = fileURLToPath(new URL('../frozen-file-watch.ts', import.meta.url));

test('a file whose process is deadlocked fails the run by its name', () => {
  const cwd = temporaryDirectory();
  writeFileSync(
    join(cwd, 'vitest.config.mjs'),
    `import { FrozenFileWatch } from ${JSON.stringify(WATCH)};
     const reporters = [new FrozenFileWatch(500)];
     export default { test: { globals: true, testTimeout: 100, hookTimeout: 100, reporters } };`,
  );
  writeFileSync(
    join(cwd, 'stuck.test.js'),
    `test('waits', () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50_000));`,
  );
  const { status, stderr } = spawnSync(process.execPath, [VITEST, 'run'], { cwd, encoding: 'utf8' });
  expect(stderr).toContain('stuck.test.js is frozen');
  expect(status).toBe(1);
});
