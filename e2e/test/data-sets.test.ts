import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '@varve/client';
import { temporaryDirectory } from '@varve/testing';
import { expect, test, vi } from 'vitest';
import { tableRowCountOf } from '../src/data-sets/fill.ts';
import { survey } from '../src/data-sets/survey.ts';
import { Standalone } from '../src/standalone.ts';
import { varve } from './support/varve.ts';

const FOLDER = join(import.meta.dirname, 'data-sets');
const NAMES = readdirSync(FOLDER).flatMap((file) => /^(.*)\.json$/.exec(file)?.[1] ?? []);

/** By today, retention would rightly have deleted it all. */
function clockSetTo(time) {
  const code = `const now = Date.now; Date.now = () => now() - ${Date.now() - Date.parse(time)};`;
  return ['--import', `data:text/javascript,${encodeURIComponent(code)}`];
}

test.for(NAMES)('the data set %s opens whole, and takes more', async (name, { onTestFinished }) => {
  const { madeAt, args, seen } = JSON.parse(readFileSync(join(FOLDER, `${name}.json`), 'utf8'));
  const dataDirectory = temporaryDirectory();
  execFileSync('tar', ['-xzf', join(FOLDER, `${name}.tar.gz`), '-C', dataDirectory]);
  const server = await Standalone.start({ dataDirectory, args, nodeFlags: clockSetTo(madeAt) });
  onTestFinished(() => server.kill());
  expect(await survey(server)).toMatchObject(seen);
  const audit = await varve('storage', 'audit', '--verify', '--json', '--url', server.httpUrl);
  expect(JSON.parse(audit.stdout)).toMatchObject({ missing: [], orphaned: [] });

  const client = await connect(server.pulsarUrl);
  for (const topic of Object.keys(seen.topics))
    await (await client.producer(topic)).send('more', { key: 'new' });
  await client.close();
  await vi.waitFor(async () => expect(await tableRowCountOf(server)).toBe(seen.tableRowCount + 1), 60_000);
  expect(server.output).not.toContain('"level":"error"');
});
