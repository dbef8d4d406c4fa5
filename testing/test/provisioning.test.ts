import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { cached } from '../src/cache.ts';
import { runOrFail } from '../src/commands.ts';
import {
  eventually,
  mavenClasspath,
  nodeRelease,
  pythonWith,
  startZooKeeper,
  TetheredProcess,
  temporaryDirectory,
} from '../src/index.ts';

let cache: string;

beforeEach(() => {
  cache = temporaryDirectory();
  vi.stubEnv('VARVE_TEST_CACHE', cache);
});

afterEach(() => {
  vi.unstubAllEnvs();
});

function buildWhole(directory: string): Promise<void> {
  return writeFile(join(directory, 'whole'), '');
}

/** A process that has died but has not been reaped yet is in state Z. */
function isRunning(pid: number): boolean {
  const { stdout, error } = spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' });
  if (error) throw error;
  return /^\s*[^Z\s]/.test(stdout);
}

test('those who ask at once get one whole build, which is then kept', async () => {
  const directories = await Promise.all([1, 2, 3, 4].map(() => cached('tool', ['1'], buildWhole)));
  const kept = await cached('tool', ['1'], () => Promise.reject(new Error('built again')));

  expect(new Set(directories)).toEqual(new Set([kept]));
  expect(await readdir(kept)).toEqual(['whole']);
  expect(await cached('tool', ['2'], buildWhole)).not.toBe(kept);
});

test('a failed build leaves nothing, and a deleted one is built again', async () => {
  await expect(cached('tool', ['1'], () => Promise.reject(new Error('no network')))).rejects.toThrow(
    'no network',
  );
  expect(await readdir(cache)).toEqual([]);

  await rm(await cached('tool', ['1'], buildWhole), { recursive: true });
  expect(await readdir(await cached('tool', ['1'], buildWhole))).toEqual(['whole']);
});

test('a killed process leaves no child, no temporary directory and no half build', async () => {
  const report = join(temporaryDirectory(), 'report.json');
  const script = join(import.meta.dirname, 'support', 'doomed.ts');
  const doomed = new TetheredProcess(process.execPath, ['--import', 'tsx', script, report]);
  expect(await doomed.exited).toEqual({ code: null, signal: 'SIGKILL' });
  const left: { directory: string; grandchild: number } = JSON.parse(await readFile(report, 'utf8'));

  await eventually(() => !isRunning(left.grandchild), 'the grandchild to die');
  await eventually(() => !existsSync(left.directory), 'the directory to go');
  expect(await readdir(cache)).toHaveLength(1);
  expect(await readdir(await cached('tool', ['1'], buildWhole))).toEqual(['whole']);
  expect(await readdir(cache)).toHaveLength(2);
});

test('a failed command gives the remedy, with its output as the cause', async () => {
  const failing = { program: 'sh', args: ['-c', 'echo why >&2; exit 3'] };
  await expect(runOrFail(failing, 'it broke', 'mend it')).rejects.toMatchObject({
    message: 'it broke; mend it',
    cause: 'why\n',
  });
});

test('a missing program is named with its remedy', async () => {
  vi.stubEnv('PATH', temporaryDirectory());
  vi.stubEnv('VARVE_TEST_SERVICES', 'local');
  await expect(startZooKeeper()).rejects.toThrow('there is no Java to run ZooKeeper; install');
  await expect(mavenClasspath(['a:b:1'])).rejects.toThrow('there is no working mvn to fetch a:b:1; install');
  await expect(pythonWith([])).rejects.toThrow('could not create a virtual environment; install');
});

test('bad requests are refused before anything is fetched', async () => {
  vi.stubEnv('VARVE_TEST_SERVICES', 'cloud');
  await expect(startZooKeeper()).rejects.toThrow('set it to local or docker');
  await expect(mavenClasspath(['zookeeper'])).rejects.toThrow('group:artifact:version');
  await expect(pythonWith(['ruff'])).rejects.toThrow('name==version');
  await expect(nodeRelease('26')).rejects.toThrow('MAJOR.MINOR.PATCH');
});

test('eventually names what it waited for, and the last failure', async () => {
  const failure = new Error('not yet');
  await expect(eventually(() => Promise.reject(failure), 'Godot', 1)).rejects.toMatchObject({
    message: 'gave up waiting for Godot after 1 ms',
    cause: failure,
  });
});
