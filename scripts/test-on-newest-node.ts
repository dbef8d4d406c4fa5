// Runs most suites of `npm test` on the newest long-term-support Node, whichever Node runs this script.
import { execFileSync, spawnSync } from 'node:child_process';
import { delimiter, dirname } from 'node:path';
import { nodeRelease } from '@varve/testing';

const NEWEST_LTS = '26.10.0';
const VITEST = 'node_modules/vitest/vitest.mjs';
const PROJECTS = ['unit', 'deep', 'service', 'e2e'].flatMap((project) => ['--project', project]);
/** Between them they use all of Node that the other black-box suites do: the command, sockets, TLS, HTTP and gRPC. */
const BLACK_BOX_SUITES = [
  'client-and-broker',
  'embedded',
  'http',
  'kafka-bad-input',
  'package',
  'secured-cluster',
  'tls-listeners',
];

/** They take the longest, and use nothing of Node that the unit tests do not. */
const SIMULATED_SUITES = [
  /bookie\/test\/(repair\/|node\/crash-model)/,
  /log\/test\/(compaction-model|reading-objects|table\/sizes)/,
  /broker\/test\/(recovery\/|tables\/|serving\/random-dispatch)/,
];

const listing = execFileSync(process.execPath, [VITEST, 'list', ...PROJECTS, '--filesOnly', '--json']);
const files = (JSON.parse(listing.toString()) as { file: string }[])
  .map(({ file }) => file)
  .filter((file) => !SIMULATED_SUITES.some((suite) => suite.test(file)))
  .filter(
    (file) =>
      !file.includes('/e2e/test/') ||
      BLACK_BOX_SUITES.some((name) => file.endsWith(`/e2e/test/${name}.test.ts`)),
  );

const node = await nodeRelease(NEWEST_LTS);
console.log(`Testing ${files.length} files on Node ${NEWEST_LTS}`);
const { status } = spawnSync(node, [VITEST, 'run', ...PROJECTS, ...files], {
  stdio: 'inherit',
  env: { ...process.env, PATH: `${dirname(node)}${delimiter}${process.env.PATH}` },
});
process.exitCode = status ?? 1;
