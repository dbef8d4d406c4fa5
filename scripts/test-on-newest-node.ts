// Runs the suites of `npm test` on the newest long-term-support Node, whichever Node runs this script.
import { spawnSync } from 'node:child_process';
import { delimiter, dirname } from 'node:path';
import { nodeRelease } from '@varve/testing';

const NEWEST_LTS = '26.10.0';

const node = await nodeRelease(NEWEST_LTS);
const projects = ['unit', 'deep', 'service', 'e2e'].flatMap((project) => ['--project', project]);
console.log(`Testing on Node ${NEWEST_LTS}`);
const { status } = spawnSync(node, ['node_modules/vitest/vitest.mjs', 'run', ...projects], {
  stdio: 'inherit',
  env: { ...process.env, PATH: `${dirname(node)}${delimiter}${process.env.PATH}` },
});
process.exitCode = status ?? 1;
