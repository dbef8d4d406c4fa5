import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryDirectory } from '@varve/testing';
import { beforeAll, expect, test } from 'vitest';
import { installVarve } from './support/installed-package.ts';
import { runToEnd } from './support/run-to-end.ts';
import { expectToCompile, linkPackages } from './support/user-program.ts';

let project: string;
beforeAll(() => {
  project = installVarve();
  linkPackages(project, '@types/node');
});

/** Compiles a user's program against the installed package. It must end by itself, and leave no folder. */
async function run(name, program) {
  const imports =
    "import { startStandalone } from 'varve';\nimport { connect, createAdmin } from 'varve/client';";
  await expectToCompile(project, name, imports + program);
  const TMPDIR = temporaryDirectory();
  const outcome = await runToEnd([join(project, `${name}.js`)], { cwd: project, env: { TMPDIR } });
  expect(readdirSync(TMPDIR)).toEqual([]);
  return outcome;
}

test.concurrent('several run at once, quietly, and leave nothing running', async () => {
  const outcome = await run(
    'several',
    `
    await Promise.all([...Array(12)].map(async (_, index) => {
      await using server = await startStandalone({ settings: { 'num.partitions': index + 1 } });
      await using client = await connect(server.pulsarUrl);
      const consumer = await client.consumer('t', { subscription: 's', type: 'shared' });
      const producer = await client.producer('t', { compression: 'zstd' });
      await producer.send('later', { deliverAfterMs: 3_600_000 });
      await producer.send(String(index));
      const { partitions } = await createAdmin(server.httpUrl).topics.get('t');
      if (Number((await consumer.receive()).value) !== index || Math.max(partitions, 1) !== index + 1) throw new Error('mixed up');
    }));
    await new Promise((resolve) => setImmediate(resolve));
    console.log(process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout' || kind === 'TCPServerWrap'));
    console.log(process.listenerCount('SIGINT') + process.listenerCount('uncaughtException'));`,
  );
  expect(outcome).toEqual({ code: 0, stdout: '[]\n0\n', stderr: '' });
});

test.concurrent('a given folder and port outlive a close, even with a client connected', async () => {
  const outcome = await run(
    'again',
    `
    const first = await startStandalone({ dataDirectory: 'kept' });
    await using client = await connect(first.pulsarUrl, { onWarning: () => {} });
    const producer = await client.producer('t');
    await producer.send('before');
    await Promise.all([first.close(), first.close()]);
    await using second = await startStandalone({ dataDirectory: 'kept', pulsarPort: Number(new URL(first.pulsarUrl).port) });
    await producer.send('after');
    console.log((await createAdmin(second.httpUrl).topics.read('t')).messages.map(({ value }) => value).join());
    await client.close();`,
  );
  expect(outcome).toEqual({ code: 0, stdout: 'before,after\n', stderr: '' });
});

test.concurrent('a start that fails says why, and cleans up', async () => {
  const { stdout, ...rest } = await run(
    'failing',
    `
    const show = (error: Error) => console.log(error.message);
    await using server = await startStandalone();
    await startStandalone({ dataDirectory: server.dataDirectory }).catch(show);
    await startStandalone({ httpPort: Number(new URL(server.httpUrl).port) }).catch(show);
    await startStandalone({ settings: { 'retention.ms': 'soon' } }).catch(show);
    // @ts-expect-error
    await startStandalone({ dataDir: 'x' }).catch(show);`,
  );
  expect(rest).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(
    /^.*is in use.*\n.*port is in use.* httpPort\nsettings.retention.ms is invalid.*\n.*dataDir.*\n$/,
  );
});
