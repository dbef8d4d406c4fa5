// Takes each durability rule out in turn, as the tests load the code, and demands that one of them then fails.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { startVitest, type VitestPluginContext } from 'vitest/node';
import { CLIENT_REMOVALS } from './rules/client-removals.ts';
import { DISK_REMOVALS } from './rules/disk-removals.ts';
import { DISKLESS_REMOVALS } from './rules/diskless-removals.ts';
import { LEDGER_REMOVALS } from './rules/ledger-removals.ts';
import { OBJECT_REMOVALS } from './rules/object-removals.ts';
import type { Removal } from './rules/removal.ts';
import { TABLE_REMOVALS } from './rules/table-removals.ts';

const REMOVALS_AT_ONCE = 2;

/** So that each module is compiled once, and not once for each removal. */
const moduleCache = mkdtempSync(join(tmpdir(), 'varve-rules-'));
process.on('exit', () => rmSync(moduleCache, { recursive: true, force: true }));

/** Resolves to the name of a test that failed, if one did. */
async function testWithout({ file, text, instead, tests }: Removal): Promise<string | undefined> {
  const [before, after, ...more] = readFileSync(file, 'utf8').split(text);
  if (after === undefined || more.length > 0) throw new Error(`${file} must hold this exactly once: ${text}`);
  const removal = {
    name: 'removal',
    load: (id: string) => (id === resolve(file) ? before + instead + after : null),
    // The cache goes by what is on disk, so the changed file must neither come from it nor go into it.
    configureVitest: ({ experimental_defineCacheKeyGenerator }: VitestPluginContext) =>
      experimental_defineCacheKeyGenerator(({ id }) => (id === resolve(file) ? false : undefined)),
  };
  const vitest = await startVitest(
    'test',
    [...tests],
    {
      config: false,
      run: true,
      bail: 1,
      isolate: false,
      maxWorkers: 1,
      // A test that ran out of time on a busy machine would pass for one that had noticed.
      testTimeout: 1_200_000,
      reporters: [{}],
      experimental: { fsModuleCache: true, fsModuleCachePath: moduleCache },
    },
    { plugins: [removal] },
  );
  await vitest.close();
  const [failed] = vitest.state.getTestModules().flatMap(({ children }) => [...children.allTests('failed')]);
  return failed?.name;
}

const wanted = process.argv.slice(2);
const removals = [
  ...LEDGER_REMOVALS,
  ...DISK_REMOVALS,
  ...CLIENT_REMOVALS,
  ...OBJECT_REMOVALS,
  ...TABLE_REMOVALS,
  ...DISKLESS_REMOVALS,
].filter(
  ({ rule, file }) => wanted.length === 0 || wanted.some((each) => each === rule || file.startsWith(each)),
);
let unguarded = 0;
const untried = removals.values();
async function tryInTurn(): Promise<void> {
  for (const removal of untried) {
    const failedTest = await testWithout(removal);
    if (!failedTest) unguarded++;
    console.log(
      `${removal.rule}, ${removal.what}: ${failedTest ? `caught by "${failedTest}"` : 'NO TEST FAILS'}`,
    );
  }
}
await Promise.all(Array.from({ length: REMOVALS_AT_ONCE }, tryInTurn));
console.log(`${removals.length} removals, of which ${unguarded} went unnoticed`);
process.exit(unguarded === 0 && removals.length > 0 ? 0 : 1);
