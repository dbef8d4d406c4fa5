import { execFile } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { eventually, pythonWith, TetheredProcess, temporaryDirectory } from '@varve/testing';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { TABLE_PACKAGES } from '../../src/clients/table-tools.ts';
import { KafkaWireClient } from '../../src/kafka-wire-client.ts';
import { REPOSITORY } from '../support/installed-package.ts';
import { publish, storedTexts } from '../support/wire-traffic.ts';

const FREE_PORTS = { VARVE_PULSAR_PORT: '0', VARVE_KAFKA_PORT: '0', VARVE_HTTP_PORT: '0' };
/** A user's shell has none of what `npm test` adds, such as this repository's tools on its path. */
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_|NODE_ENV$)/.test(name))),
  PATH: process.env.PATH.split(':')
    .filter((folder) => !folder.includes('node_modules'))
    .join(':'),
  npm_config_audit: 'false',
  npm_config_prefer_offline: 'true',
};

async function shell(cwd, script, more = {}) {
  return (await promisify(execFile)('sh', ['-ec', script], { cwd, env: { ...env, ...more } })).stdout;
}

async function serve(cwd, script) {
  const process = new TetheredProcess('sh', ['-c', script], { cwd, env: { ...env, ...FREE_PORTS } });
  await eventually(() => / {2}Data /.test(process.output) || !process.running, script, 600_000);
  expect(process.output).toContain('is ready');
  const [pulsar, kafka, http] = ['Pulsar', 'Kafka', 'HTTP'].map(
    (label) => new RegExp(` {2}${label} +(\\S+)`).exec(process.output)[1],
  );
  return { process, pulsar, kafka, http };
}

const [, running] = readFileSync(join(REPOSITORY, 'README.md'), 'utf8').split('\n## ');
const [start, python, commands] = [...running.matchAll(/```\w+\n(.*?)```/gs)].map(([, code]) => code);

const clone = temporaryDirectory();
let server: Awaited<ReturnType<typeof serve>>;
let tools: Awaited<ReturnType<typeof pythonWith>>;

beforeAll(async () => {
  const files = (await shell(REPOSITORY, 'git ls-files -z --cached --others --exclude-standard')).split('\0');
  for (const file of files.filter((each) => each && existsSync(join(REPOSITORY, each))))
    cpSync(join(REPOSITORY, file), join(clone, file));
  await shell(
    clone,
    'git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm all',
  );
  [server, tools] = await Promise.all([serve(clone, start), pythonWith(TABLE_PACKAGES)]);
});
afterAll(() => server?.process.kill());

describe('in a fresh clone', () => {
  test("the README's first commands work", async () => {
    writeFileSync(join(clone, 'first.py'), python.replace('pulsar://127.0.0.1:6650', server.pulsar));
    expect(await shell(clone, `"${tools.python}" first.py`)).toMatch(/^hello$/m);
    expect(await shell(clone, commands, { VARVE_URL: server.http })).toBe('Stored 1 message\nhello\nhello\n');
  });

  test('the work queue does each good job once, and sets the other aside', async () => {
    const lines = (await shell(clone, 'npx tsx examples/work-queue.ts')).trim().split('\n');
    expect(lines.map((line) => line.replace(/^worker-\d /, '')).sort()).toEqual([
      ...['a', 'b', 'c', 'd'].map((name) => `did: resize ${name}.png`),
      'set aside after 3 tries: resize broken.png',
    ]);
  });

  test.for([
    [
      'ordered-by-key',
      [1, 2, 3, 4].map((number) => `account-${number}: opened, credited, debited, closed\n`).join(''),
    ],
    ['cache', 'at the start: tea 2.80, milk 1.20\nafter a deletion: tea 2.80, milk gone\n'],
  ])('the example %s runs', async ([name, output]) => {
    expect(await shell(clone, `npx tsx examples/${name}.ts`)).toBe(output);
  });

  test("the example of Kafka and SQL finds the producer's sums", async () => {
    const script = `"${tools.python}" examples/kafka_to_sql.py --url ${server.http} --kafka ${server.kafka}`;
    expect(await shell(clone, script)).toBe('jam 310\nmilk 120\ntea 530\n');
  });
});

const USER_PROGRAM = `import { startStandalone } from 'varve';
import { connect, schema } from 'varve/client';

const server = await startStandalone();
const client = await connect(server.pulsarUrl);
await (await client.producer('t', { schema: schema.string() })).send('typed');
const { value } = await (await client.reader('t', { schema: schema.string() })).receive();
console.log(value.toUpperCase());
// @ts-expect-error
value satisfies number;
await client.close();
await server.close();
`;

async function tarball() {
  const folder = temporaryDirectory();
  await shell(clone, `npm pack --pack-destination "${folder}"`);
  return `--ignore-scripts "${join(folder, readdirSync(folder)[0])}"`;
}

test.for([
  ['a tarball', tarball],
  ['a Git URL', async () => `"git+file://${clone}"`],
])(
  'installed from %s, it serves both protocols and the console, and imports with types',
  async ([, source], { onTestFinished }) => {
    const project = temporaryDirectory();
    const compilerOptions = {
      strict: true,
      module: 'nodenext',
      target: 'es2022',
      lib: ['es2023'],
      types: ['node'],
    };
    writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
    writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['user.ts'] }));
    writeFileSync(join(project, 'user.ts'), USER_PROGRAM);
    await shell(project, `npm install ${await source()} @types/node@20`);

    const { process, pulsar, kafka, http } = await serve(project, 'exec node_modules/.bin/varve standalone');
    onTestFinished(() => process.kill());
    await publish(pulsar, 'installed', ['works']);
    expect(await storedTexts(pulsar, 'installed')).toEqual(['works']);
    const client = await KafkaWireClient.connect(kafka);
    expect(
      (await client.call('metadata', 4, { topics: null }).finally(() => client.close())).topics,
    ).toMatchObject([{ name: 'installed' }]);
    const page = await (await fetch(http)).text();
    const script = await fetch(new URL(/<script[^>]* src="([^"]+)"/.exec(page)[1], http));
    expect([script.status, script.headers.get('content-type')]).toEqual([
      200,
      expect.stringContaining('javascript'),
    ]);
    expect(
      await shell(project, `node "${join(REPOSITORY, 'node_modules/typescript/bin/tsc')}" && node user.js`),
    ).toBe('TYPED\n');
  },
);
