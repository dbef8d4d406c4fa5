import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { REPOSITORY } from './installed-package.ts';
import { runToEnd } from './run-to-end.ts';

const COMPILER = join(REPOSITORY, 'node_modules/typescript/bin/tsc');

/** Gives a user's project this repository's copies of the packages. */
export function linkPackages(project, ...names) {
  for (const name of names) {
    const link = join(project, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(REPOSITORY, 'node_modules', name), link);
  }
}

/** Writes `NAME.ts` in a user's project, and compiles it by itself, strictly. */
export async function expectToCompile(
  project,
  name,
  source,
  options = { target: 'es2022', types: ['node'] },
) {
  const config = join(project, `${name}.json`);
  const compilerOptions = { strict: true, module: 'nodenext', ...options };
  writeFileSync(config, JSON.stringify({ compilerOptions, files: [`${name}.ts`] }));
  writeFileSync(join(project, `${name}.ts`), source);
  expect(await runToEnd([COMPILER, '-p', config])).toEqual({ code: 0, stdout: '', stderr: '' });
}
