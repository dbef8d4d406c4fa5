import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, normalize } from 'node:path';
import { eventually, TetheredProcess } from '@varve/testing';
import { beforeAll, expect, test } from 'vitest';
import { commandIn, installVarve, manifestIn, productionPackages } from './support/installed-package.ts';
import { expectToCompile, linkPackages } from './support/user-program.ts';
import { publish, storedTexts } from './support/wire-traffic.ts';

const PLATFORMS = ['linux-x64', 'linux-arm64', 'darwin-x64+arm64'];

let project: string;
beforeAll(() => {
  project = installVarve();
});

test('the package holds what bin and exports name, and no sources or tests', () => {
  const installed = join(project, 'node_modules/varve');
  const { bin = {}, exports = {} } = manifestIn(installed);
  const named = [bin, ...Object.values(exports)].flatMap((entry) =>
    typeof entry === 'string' ? entry : Object.values(entry),
  );
  expect(named.map(normalize)).toEqual(
    expect.arrayContaining(['bin/varve.js', 'dist/ledger.js', 'dist/ledger.d.ts']),
  );
  expect(named.filter((path) => !existsSync(join(installed, path)))).toEqual([]);
  const folders = readdirSync(installed, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  expect(folders.map(({ name }) => name)).toEqual(['bin', 'dist', 'proto']);
});

test('installed with no scripts and no compiler, the command stores a message', async () => {
  const args = [
    commandIn(project),
    'standalone',
    '--pulsar-port',
    '0',
    '--kafka-port',
    '0',
    '--http-port',
    '0',
  ];
  const server = new TetheredProcess(process.execPath, args, { cwd: project });
  await eventually(() => server.output.includes('Data') || !server.running, 'the installed command to start');
  expect(server.output).toContain('is ready');
  const [url = ''] = /pulsar:\/\/\S+/.exec(server.output) ?? [];
  await publish(url, 'installed', ['works']);
  expect(await storedTexts(url, 'installed')).toEqual(['works']);
  await server.kill();
});

test('a dependency with an install script or native sources comes prebuilt for every platform', () => {
  const packages = [...productionPackages()];
  expect(packages.map(([name]) => name)).toContain('classic-level');
  for (const [name, directory] of packages) {
    const { preinstall, install, postinstall } = manifestIn(directory).scripts ?? {};
    if (!preinstall && !install && !postinstall && !existsSync(join(directory, 'binding.gyp'))) continue;
    // That script compiles only when it finds no prebuilt file, and the package finds one without it.
    expect({ name, preinstall, install, postinstall }).toEqual({ name, install: 'node-gyp-build' });
    expect(readdirSync(join(directory, 'prebuilds')), name).toEqual(expect.arrayContaining(PLATFORMS));
  }
});

test("the ledger API's types check with nothing installed but Node's", async () => {
  const declarations = readFileSync(join(project, 'node_modules/varve/dist/ledger.d.ts'), 'utf8');
  expect(declarations).not.toMatch(/\bfrom '|\bimport\(/);
  linkPackages(project, '@types/node');
  const source = `import { connectLedgers, LedgerError } from 'varve/ledger';
    const ledgers = await connectLedgers({ metadata: '' });
    for await (const { payload } of (await ledgers.open(1)).entries()) payload.toString('utf8');
    export const outcomeOf = (error: unknown) => error instanceof LedgerError && error.outcome;
    // @ts-expect-error
    await (await ledgers.create()).append('text');`;
  await expectToCompile(project, 'user', source, { noEmit: true, lib: ['es2023'], types: [] });
});
