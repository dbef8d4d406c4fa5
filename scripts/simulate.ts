// Runs the simulation from a bundle. Under tsx every closure is given its name at run time, which is slow.
import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { build } from 'esbuild';
import { BUNDLE_OPTIONS } from './bundle-options.ts';

// Several runs may share a clone.
const folder = `.cache/simulation-${process.pid}`;
const outfile = `${folder}/main.mjs`;

await build({
  ...BUNDLE_OPTIONS,
  entryPoints: ['e2e/src/simulation/main.ts'],
  outfile,
});

const nodeArguments = ['--enable-source-maps', '--max-semi-space-size=64', outfile];
const { status } = spawnSync(process.execPath, [...nodeArguments, ...process.argv.slice(2)], {
  stdio: 'inherit',
});
rmSync(folder, { recursive: true });
process.exitCode = status ?? 1;
