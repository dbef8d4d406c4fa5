import { fileURLToPath } from 'node:url';
import { eventually, kcatProgram, lastingPort } from '@varve/testing';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { pythonWithClient } from '../../src/clients/python.ts';
import { run } from '../../src/kubernetes/commands.ts';
import { varve } from '../support/varve.ts';

const pathOf = (path) => fileURLToPath(new URL(path, import.meta.url));
const docker = (...args) => run('docker', args);
const compose = (...args) =>
  docker('compose', '--file', pathOf('../../../compose.yaml'), '--project-name', 'varve-e2e', ...args);

async function roundTrip(url, topic) {
  await run((await pythonWithClient()).python, [pathOf('../../python/cluster.py'), 'round-trip', url, topic]);
}

beforeAll(() => {
  const given = process.env.VARVE_E2E_IMAGE;
  return given ? docker('tag', given, 'varve:local') : compose('build');
});
afterAll(() => compose('down', '--volumes'));

test('the image runs standalone, not as root, and stops cleanly', async () => {
  const port = await lastingPort();
  const publishing = ['--publish', `127.0.0.1:${port}:6650`, '--env', `VARVE_ADVERTISE_PORTS=pulsar=${port}`];
  const container = (await docker('run', '--detach', ...publishing, 'varve:local')).trim();
  onTestFinished(() => docker('rm', '--force', container).then(() => {}));
  await eventually(async () => (await docker('logs', container)).includes('is ready'), 'it to start', 60_000);
  await roundTrip(`pulsar://127.0.0.1:${port}`, 'alone');
  expect(await docker('exec', container, 'id', '-u')).toBe('1000\n');
  await docker('stop', container);
  expect(await docker('wait', container)).toBe('0\n');
});

test('the compose file serves the host from both brokers, and keeps its data when it is made again', async () => {
  await compose('up', '--wait', '--no-build');
  for (const topic of ['one', 'two', 'three']) await roundTrip('pulsar://127.0.0.1:6650', topic);
  const { brokers } = JSON.parse((await varve('cluster', 'status', '--json')).stdout);
  expect(brokers.map(({ bundles }) => bundles > 0)).toEqual([true, true]);
  for (const topic of ['one', 'two', 'three']) {
    expect(await run(await kcatProgram(), ['-C', '-b', '127.0.0.1:9092', '-t', topic, '-c', '1'])).toBe(
      '1\n',
    );
  }

  await compose('down');
  await compose('up', '--wait', '--no-build');
  const read = [
    'consume',
    'two',
    '--from-beginning',
    '--count',
    '1',
    '--pulsar-url',
    'pulsar://127.0.0.1:6650',
  ];
  expect(await varve(...read)).toMatchObject({ code: 0, stdout: '1\n' });
});
