import { once } from 'node:events';
import { chmodSync, cpSync, mkdirSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { temporaryDirectory } from '@varve/testing';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { Standalone } from '../src/standalone.ts';
import { VarveProcess } from '../src/varve-process.ts';
import { fileWith } from './support/file-with.ts';
import { commandIn, installVarve, REPOSITORY } from './support/installed-package.ts';
import { expectOneLine, type Outcome, runToEnd } from './support/run-to-end.ts';
import { publish, storedTexts } from './support/wire-traffic.ts';

const FREE_PORTS = ['--pulsar-port', '0', '--kafka-port', '0', '--http-port', '0'];

/** Runs in an empty folder, so that the default data directory is a scratch one. */
function varve(args: readonly string[], env: NodeJS.ProcessEnv = {}): Promise<Outcome> {
  return runToEnd([join(REPOSITORY, manifest.bin.varve), ...args], { cwd: temporaryDirectory(), env });
}

function standalone(args: readonly string[], env?: NodeJS.ProcessEnv): Promise<Outcome> {
  return varve(['standalone', ...FREE_PORTS, ...args], env);
}

const configWith = (text) => fileWith(text, 'varve.yaml');

test('plan needs no broker, and takes prices from a file', async () => {
  const args = ['plan', '--write-rate', '1000MB/s', '--retention', '1d', '--local-retention', '1h'];
  const { code, stdout } = await varve(args);
  expect(code).toBe(0);
  for (const design of ['kafka', 'ledger', 'tiered', 'diskless']) expect(stdout).toContain(design);

  const diskCostAt = async (price) => {
    const plan = await varve([...args, '--json', '--config', configWith(`price-disk: ${price}`)]);
    return JSON.parse(plan.stdout).estimates.find(({ design }) => design === 'ledger').cost.disks;
  };
  const gigabytes = 3 * 86_400;
  expect(await diskCostAt(0.08)).toBeCloseTo(0.08 * gigabytes);
  expect(await diskCostAt(0.5)).toBeCloseTo(0.5 * gigabytes);
});

describe('a running standalone', () => {
  let server: Standalone;
  beforeAll(async () => {
    server = await Standalone.start();
  });
  afterAll(() => server.kill());

  test('prints where to connect, and is live and ready by then', async () => {
    expect(server.process.child.output.split('\n')).toEqual([
      'Varve standalone is ready',
      expect.stringMatching(/^ {2}Pulsar {3}pulsar:\/\/127\.0\.0\.1:[1-9]\d*$/),
      expect.stringMatching(/^ {2}Kafka {4}127\.0\.0\.1:[1-9]\d*$/),
      expect.stringMatching(/^ {2}HTTP {5}http:\/\/127\.0\.0\.1:[1-9]\d*$/),
      `  Console  ${server.httpUrl}/`,
      `  Data     ${server.dataDirectory}`,
      '',
    ]);
    expect((await fetch(`${server.httpUrl}/live`)).status).toBe(200);
    expect((await fetch(`${server.httpUrl}/ready`)).status).toBe(200);
  });

  test('keeps a second one out of its directory, and is not disturbed', async () => {
    await publish(server.pulsarUrl, 'mine', ['kept']);
    const second = await standalone(['--data-dir', server.dataDirectory]);
    expectOneLine(second, `${server.dataDirectory} is in use by another process`, 'stop that process');
    expect(await storedTexts(server.pulsarUrl, 'mine')).toEqual(['kept']);
  });

  test.for(['SIGTERM', 'SIGINT'] as const)(
    'stops cleanly on %s, and frees its ports and directory',
    async (signal) => {
      await publish(server.pulsarUrl, signal, ['kept']);
      const { child } = server.process;
      child.signal(signal);
      expect(await child.exited).toEqual({ code: 0, signal: null });
      expect(child.output).toMatch(/Data .*\n.*"stopped cleanly"}\n$/);
      await server.restart();
      expect(await storedTexts(server.pulsarUrl, signal)).toEqual(['kept']);
    },
  );
});

test('a file, variables and flags all reach the server', async () => {
  const data = join(temporaryDirectory(), 'a folder; $(with) "everything" 🌊');
  const config = configWith(
    `data-dir: '${data}'\npulsar-port: 0\nkafka-port: 0\nset:\n  num.partitions: 3\n`,
  );
  const env = { VARVE_CONFIG: config, VARVE_HTTP_PORT: '0' };
  const server = await VarveProcess.start(['standalone', '--advertise', 'localhost'], { env });
  expect(server.detail('Data')).toBe(data);
  expect(server.detail('Pulsar')).toMatch(/^pulsar:\/\/localhost:/);
  const route = 'admin/v2/persistent/public/default/new/partitions?checkAllowAutoCreation=true';
  expect(await (await fetch(`${server.detail('HTTP')}/${route}`)).json()).toEqual({ partitions: 3 });
  await server.kill();
});

test('help and the version go to standard output', async () => {
  const [help, version] = await Promise.all([varve(['standalone', '--help']), varve(['--version'])]);
  expect(help).toMatchObject({
    code: 0,
    stderr: '',
    stdout: expect.stringMatching(/--pulsar-port <port>.*6650/s),
  });
  expect(version).toEqual({ code: 0, stderr: '', stdout: `${manifest.version}\n` });
});

describe.concurrent('one line names the cause and the remedy', () => {
  test.for(['--pulsar-port', '--kafka-port', '--http-port', '--bookie-port'])(
    'of a %s in use',
    async (flag) => {
      const holder = createServer().listen(0, '127.0.0.1');
      await once(holder, 'listening');
      const { port } = holder.address() as AddressInfo;
      const outcome = await standalone([flag, String(port)]);
      holder.close();
      expectOneLine(outcome, `127.0.0.1:${port}: the port is in use`, flag);
    },
  );

  test.for(['--data-dir', '--journal-dir'])('of a file in the way of %s', async (flag) => {
    const file = configWith('not a folder');
    expectOneLine(await standalone([flag, join(file, 'inner')]), 'a file is in the way', 'move that file');
  });

  test('of a directory that is not writable', async () => {
    const project = installVarve();
    const directory = join(project, 'read-only');
    mkdirSync(directory, { mode: 0o555 });
    // Root may write anywhere, so the command gives that up, and runs from a copy that anyone may read.
    for (const folder of [project, dirname(project)]) chmodSync(folder, 0o755);
    const asNobody =
      process.getuid?.() === 0
        ? ['--import', 'data:text/javascript,process.setgid(65534);process.setuid(65534)']
        : [];
    for (const data of [directory, join(directory, 'inner')]) {
      const outcome = await runToEnd([
        ...asNobody,
        commandIn(project),
        'standalone',
        ...FREE_PORTS,
        '--data-dir',
        data,
      ]);
      expectOneLine(outcome, `${data} is not writable`, 'give this user write access');
    }
  });

  test.for<[string, string[], RegExp | string, RegExp | string]>([
    ['a mistyped flag', ['--data-dri', 'x'], "unknown option '--data-dri'", 'did you mean --data-dir?'],
    ['a flag of another role', ['--zone', 'a'], "unknown option '--zone'", 'varve standalone --help'],
    ['a flag with no value', ['--data-dir'], /--data-dir.* missing/, '--help'],
    [
      'a flag that took the next for its value',
      ['--data-dir', '--bind=::1'],
      '--data-dir cannot be',
      'give it a value',
    ],
    ['a stray word', ['./data'], 'too many arguments', '--help'],
    ['a port out of range', ['--http-port', '80800'], '--http-port cannot be "80800"', 'from 0 to 65535'],
    ['control characters in a flag', ['--a\u001b[2J\nb'], 'unknown option', '--help'],
    [
      'a mistyped topic setting',
      ['--set', 'retension.ms=1d'],
      '"retension.ms" in --set',
      'did you mean retention.ms?',
    ],
    [
      'a bad topic setting',
      ['--set', 'retention.ms=soon'],
      'retention.ms in --set cannot be "soon"',
      '30s or 7d',
    ],
    [
      'more copies than bookies',
      ['--set', 'ledger.ensemble=3'],
      'standalone has one bookie',
      'ledger.* settings at 1',
    ],
    ['a config file that is not there', ['--config', 'nowhere.yaml'], 'nowhere.yaml', 'check --config'],
  ])('of %s', async ([, args, cause, remedy]) => {
    expectOneLine(await standalone(args), cause, remedy);
  });

  test.for<[string, string[], string, string]>([
    ['a mistyped role', ['standalon'], "unknown command 'standalon'", 'did you mean standalone?'],
    ['a missing flag', ['bookie', '--data-dir', 'd'], '--metadata is missing', 'VARVE_METADATA'],
    [
      'a bad metadata URL',
      ['bookie', '--data-dir', 'd', '--metadata', 'localhost'],
      'zk://',
      'zk://HOST:PORT',
    ],
  ])('of %s', async ([, args, cause, remedy]) => {
    expectOneLine(await varve(args), cause, remedy);
  });

  test('of a mistyped variable', async () => {
    expectOneLine(
      await standalone([], { VARVE_DATADIR: 'x' }),
      'VARVE_DATADIR',
      'did you mean VARVE_DATA_DIR?',
    );
  });

  test('of a mistyped key in the file', async () => {
    const config = configWith('pulsar_port: 6650\n');
    expectOneLine(
      await standalone(['--config', config]),
      `"pulsar_port" in ${config}`,
      'did you mean pulsar-port?',
    );
  });
});

describe('a data directory that has lost a part', () => {
  let server: Standalone;
  beforeAll(async () => {
    server = await Standalone.start();
    await publish(server.pulsarUrl, 'precious', ['kept']);
    await server.stop();
  });
  afterAll(() => server.kill());

  test.concurrent.for<[string[], string, string]>([
    [['bookie'], 'bookie has no identity', 'point --data-dir at'],
    [['journal'], 'journal has no identity', 'point --journal-dir at'],
    [['bookie', 'journal'], 'has none of its data', 'restore'],
    [['metadata'], 'belongs to cluster', 'restore the metadata'],
  ])('is refused without %j, and not taken for a new one', async ([parts, cause, remedy]) => {
    const copy = temporaryDirectory();
    cpSync(server.dataDirectory, copy, { recursive: true });
    for (const part of parts) rmSync(join(copy, part), { recursive: true });
    const outcome = await standalone(['--data-dir', copy]);
    expectOneLine(outcome, cause, remedy);
    expect(outcome.stderr, 'advice that would destroy the only copy').not.toMatch(/empty both/);
  });

  test('a changed --journal-dir is refused, and the old one still works', async () => {
    const elsewhere = temporaryDirectory();
    const outcome = await standalone(['--data-dir', server.dataDirectory, '--journal-dir', elsewhere]);
    expectOneLine(outcome, `${elsewhere} has no identity`, 'point --journal-dir at');
    await server.restart();
    expect(await storedTexts(server.pulsarUrl, 'precious')).toEqual(['kept']);
  });
});
