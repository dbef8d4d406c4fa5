import { connect, createAdmin } from '@varve/client';
import { freePort, LOOPBACK } from '@varve/testing';
import { afterAll, expect, test } from 'vitest';
import { Standalone } from '../../src/standalone.ts';
import { expectOneLine } from '../support/run-to-end.ts';
import { varve } from '../support/varve.ts';

const server = await Standalone.start();
afterAll(() => server.kill());
const admin = createAdmin(server.httpUrl);
const run = (...args: string[]) => varve(...args, '--url', server.httpUrl);

test('a standalone server gets an all-clear, and then is told why each topic refuses publishes', async () => {
  await using client = await connect(server.pulsarUrl, { onWarning: () => {} });
  await admin.topics.create('ended', { partitions: 2 });
  expect(await run('doctor', 'ended')).toEqual({
    code: 0,
    stdout: 'The server is healthy. persistent://public/default/ended takes publishes.\n',
    stderr: '',
  });

  await admin.topics.terminate('ended');
  expect(await run('doctor', 'ended')).toMatchObject({
    code: 7,
    stdout: expect.stringMatching(
      /CRITICAL: .*ended fail, since it has been terminated[\s\S]*ended-partition-1\n/,
    ),
  });

  await using _ = await client.producer('taken', { name: 'only', access: 'exclusive' });
  const { code, stdout } = await run('doctor', 'taken', '--json');
  expect([code, JSON.parse(stdout).findings]).toMatchObject([6, [{ code: 'topic-exclusive' }]]);
});

test('a tenant at its cap is named, and has a metric', async () => {
  await using client = await connect(server.pulsarUrl, { onWarning: () => {} });
  await admin.tenants.create('shop');
  await admin.namespaces.create('shop/eu');
  await using producer = await client.producer('shop/eu/orders');
  await producer.send(Buffer.alloc(2 << 20));
  expect(await run('tenant', 'set', 'shop', '--set', 'tenant.storage.bytes=1MiB')).toMatchObject({ code: 0 });

  const metrics = async () => (await fetch(`${server.httpUrl}/metrics`)).text();
  await expect
    .poll(metrics, { timeout: 60_000 })
    .toMatch(/^varve_tenant_storage_used_ratio\{tenant="shop"\} 2/m);
  expect(await run('doctor')).toMatchObject({
    code: 7,
    stdout: expect.stringContaining('shop stores 2 MiB'),
  });
});

test('a bad call is refused with its cause', async () => {
  expectOneLine(await run('repair', 'pause', '--for', '8d'), '--for', /./);
  expect(await run('repair', 'pause')).toMatchObject({ stderr: expect.stringContaining('has no repair') });
  expect(await run('doctor', 'a/b')).toMatchObject({ code: 2, stdout: '' });
  expect(await varve('doctor', '--url', `${LOOPBACK}:${await freePort()}`)).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('--metadata'),
  });
});
