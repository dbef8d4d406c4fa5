// Writes a data set that every later build must open. Make one whenever a stored format gains a version.
import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Standalone } from '../standalone.ts';
import { fill } from './fill.ts';
import { survey } from './survey.ts';

const [name = '', ...args] = process.argv.slice(2);
const stem = fileURLToPath(new URL(`../../test/data-sets/${name}`, import.meta.url));
if (!/^\w[\w.-]*$/.test(name) || existsSync(`${stem}.json`))
  throw new Error('give a new name, as in: npm run data-set -- 0.2.0');

// The least memory gives the smallest journal files, and quick flushes give many commits.
const server = await Standalone.start({ args: ['--memory=256MiB', '--diskless-flush-time=10ms', ...args] });
await fill(server);
const madeAt = new Date().toISOString();
const anonymous = ['--owner=0', '--group=0', '--numeric-owner', '--exclude=ballast', '--exclude=LOG*'];
execFileSync('tar', ['-czf', `${stem}.tar.gz`, ...anonymous, '-C', server.dataDirectory, '.']);
await server.restart();
writeFileSync(
  `${stem}.json`,
  `${JSON.stringify({ madeAt, args, seen: await survey(server) }, undefined, 2)}\n`,
);
await server.kill();
