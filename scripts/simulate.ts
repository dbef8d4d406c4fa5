// Runs the simulation from a bundle. Under tsx every closure is given its name at run time, which is slow.
import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { build } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };

// Several runs may share a clone.
const folder = `.cache/simulation-${process.pid}`;
const outfile = `${folder}/main.mjs`;

await build({
  entryPoints: ['e2e/src/simulation/main.ts'],
  outfile,
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  sourcemap: 'linked',
  external: Object.keys(manifest.dependencies),
  logLevel: 'warning',
});

const nodeArguments = ['--enable-source-maps', '--max-semi-space-size=64', outfile];
const { status } = spawnSync(process.execPath, [...nodeArguments, ...process.argv.slice(2)], {
  stdio: 'inherit',
});
rmSync(folder, { recursive: true });
process.exitCode = status ?? 1;
