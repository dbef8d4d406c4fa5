import { CertificateAuthority, DebianServer } from '@varve/testing';
import { Redis } from 'ioredis';
import { describe, expect, test } from 'vitest';
import { fileWith } from '../../support/file-with.ts';
import { varve } from '../../support/varve.ts';
import { admin, client, natsClientOf, natsUrl, redis, redisUrl, server, soon } from './stage.ts';

async function connector(...args) {
  const { code, stdout, stderr } = await varve('connector', ...args, '--url', server.httpUrl);
  expect({ code, stderr }).toMatchObject({ code: 0 });
  return stdout;
}

describe.concurrent('managing connectors', () => {
  test('the command creates, pauses, resumes and deletes one, which leaves no subscription', async () => {
    await connector(
      'create',
      'cli',
      '--kind',
      'redis-key-sink',
      '--topic',
      'cli',
      '--server',
      redisUrl,
      '--prefix',
      'cli:',
    );
    const producer = await client.producer('cli');
    await producer.send('1', { key: 'k' });
    await soon(async () => expect(await redis.get('cli:k')).toBe('1'));
    await connector('pause', 'cli');
    const subscription = () => admin.subscriptions.get('cli', 'varve-connector-cli');
    await soon(async () => expect((await subscription()).partitions[0].consumers).toEqual([]));
    await producer.send('2', { key: 'k' });
    expect(await connector('list')).toMatch(
      /^cli +redis-key-sink +persistent:\/\/public\/default\/cli +paused/m,
    );
    expect([(await subscription()).lag, await redis.get('cli:k')]).toEqual([1, '1']);
    await connector('resume', 'cli');
    await soon(async () => expect(await redis.get('cli:k')).toBe('2'));
    await connector('delete', 'cli');
    await expect(admin.connectors.get('cli')).rejects.toMatchObject({ code: 'NOT_FOUND' });
    await soon(async () => expect(await admin.subscriptions.list('cli')).toEqual([]));
  });

  test('it crosses TLS with passwords, which can be corrected and are never shown or logged', async ({
    onTestFinished,
  }) => {
    const authority = await CertificateAuthority.create();
    const { certFile, keyFile } = await authority.issue({ names: ['127.0.0.1'] });
    const password = 'p@ss/w0rd-of-the-far-side';
    const [natsServer, redisServer] = await Promise.all([
      DebianServer.nats([
        '--tls',
        '--tlscert',
        certFile,
        '--tlskey',
        keyFile,
        '--user',
        'u',
        '--pass',
        password,
      ]),
      DebianServer.redis((port) =>
        `--port 0 --tls-port ${port} --tls-cert-file ${certFile} --tls-key-file ${keyFile} --tls-auth-clients no --requirepass ${password}`.split(
          ' ',
        ),
      ),
    ]);
    const tls = { ca: authority.root, host: '127.0.0.1' };
    const nats = await natsClientOf(natsServer, { user: 'u', pass: password, tls });
    const cache = new Redis({
      port: redisServer.port,
      host: '127.0.0.1',
      password,
      tls: { ca: authority.root },
    });
    onTestFinished(async () => {
      await Promise.all([nats.connection.close(), cache.disconnect()]);
      await Promise.all([natsServer.kill(), redisServer.kill()]);
    });
    await nats.addStream('safe');
    await nats.jetStream.publish('safe.k', 'v');
    const escaped = encodeURIComponent(password);
    await admin.connectors.create('safe-in', {
      kind: 'jetstream-source',
      topic: 'safe',
      stream: 'safe',
      url: `tls://u:${escaped}@${natsServer.address}`,
    });
    await admin.connectors.create('safe-out', {
      kind: 'redis-key-sink',
      topic: 'safe',
      ca: authority.root,
      url: `rediss://:wrong-w0rd@${redisServer.address}`,
    });
    await soon(async () => expect((await admin.connectors.get('safe-in')).failure).toContain('certificate'));
    await soon(async () => expect((await admin.connectors.get('safe-out')).failure).toContain('WRONGPASS'));
    expect(await (await fetch(`${server.httpUrl}/metrics`)).text()).toMatch(
      /^varve_connector_tasks_failing [1-9]/m,
    );

    expect((await varve('doctor', '--url', server.httpUrl)).stdout).toMatch(/safe-out: Redis at .*WRONGPASS/);

    const file = fileWith(`\uFEFFrediss://:${escaped}@${redisServer.address}\r\n`);
    const shown = await connector('set', 'safe-out', '--server-file', file);
    await connector('set', 'safe-in', '--server-ca', authority.file);
    await soon(async () => expect(await cache.get('safe.k')).toBe('v'));
    expect(shown).toContain(`rediss://:***@${redisServer.address}`);
    expect(server.output).toContain('PATCH /api/v1/connectors/safe-out');
    expect(server.output + JSON.stringify(await admin.connectors.list())).not.toContain('w0rd');
  });

  const good = { kind: 'jetstream-sink', topic: 'refused', url: natsUrl, stream: 's', subject: 's.x' };

  test.for([
    ['a/b', {}, 'is not a connector name'],
    ['x', { kind: 'kafka' }, 'kind is invalid'],
    ['x', { url: redisUrl }, 'url is invalid: write it as nats://'],
    ['x', { url: 'nats://127.0.0.1/of-a-token@127.0.0.1' }, 'percent-encode'],
    ['x', { url: `${natsUrl}?token=secret` }, 'url is invalid'],
    ['x', { subject: 's.>' }, 'subject is invalid'],
    ['x', { stream: 'a.b' }, 'stream is invalid'],
    ['x', { stream: undefined }, 'stream is invalid: it is missing'],
    ['x', { prefix: 'p' }, 'prefix'],
    ['x', { topic: 'refused-partition-0' }, 'takes a whole persistent topic'],
    ['x', { topic: 'no/such/topic' }, 'does not exist'],
  ])('%s with %j is refused, and makes nothing', async ([name, change, reason]) => {
    await expect(admin.connectors.create(name, { ...good, ...change })).rejects.toThrow(reason);
    await expect(admin.topics.get('refused')).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });

  test('a name is taken once, a topic is fixed, and its loss shows', async () => {
    const definition = { kind: 'redis-stream-source', topic: 'fixed', url: redisUrl, stream: 'fixed' };
    await admin.connectors.create('fixed', definition);
    await expect(admin.connectors.create('fixed', definition)).rejects.toMatchObject({
      code: 'ALREADY_EXISTS',
    });
    await expect(admin.connectors.set('fixed', { topic: 'other' })).rejects.toThrow('topic cannot change');
    await admin.topics.delete('fixed', { force: true });
    expect(await admin.connectors.get('fixed')).toMatchObject({
      state: 'failing',
      failure: expect.stringContaining('fixed'),
    });
    await admin.connectors.delete('fixed');
  });
});
