import { createHmac, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { connect, createAdmin } from '@varve/client';
import { APIS } from '@varve/protocol/kafka';
import { eventually, temporaryDirectory } from '@varve/testing';
import { describe, expect, test } from 'vitest';
import { Security } from '../../src/cluster/security.ts';
import { KafkaWireClient } from '../../src/kafka-wire-client.ts';
import { Standalone } from '../../src/standalone.ts';
import { signingInput, TokenSigner } from '../../src/token-signer.ts';
import { VARVE } from '../../src/varve-process.ts';
import { fileWith } from '../support/file-with.ts';
import { KAFKA_SAMPLES } from '../support/kafka-samples.ts';
import { expectOneLine, runToEnd } from '../support/run-to-end.ts';
import { call, findingsOf, knock, logOf, serverForTest, signIn } from './scene.ts';

const varve = (args, env) => runToEnd([VARVE, ...args], { env });
const standalone = () => [
  'standalone',
  '--data-dir',
  temporaryDirectory(),
  '--kafka-port=0',
  '--pulsar-port',
  '0',
  '--http-port',
  '0',
];
const statusWith = async (server, token) => (await call(server, 'GET', '/api/v1/caller', { token })).status;
const POLL = { timeout: 30_000 };
const quiet = { onWarning: () => {} };

describe('the command line', () => {
  test('makes keys and tokens, grants, and serves a message over TLS', async () => {
    const [signing, trusted] = ['signing.json', 'trusted.json'].map((name) =>
      join(temporaryDirectory(), name),
    );
    const ok = async (command, env) => {
      const { code, stdout, stderr } = await varve(command.split(' '), env);
      expect({ command, code, stderr }).toEqual({ command, code: 0, stderr: '' });
      return stdout;
    };
    await ok(`token key ${signing} --public ${trusted}`);
    expect(statSync(signing).mode & 0o077).toBe(0);
    expect(JSON.parse(readFileSync(trusted, 'utf8')).keys[0]).not.toHaveProperty('d');
    expect(await varve(['token', 'key', signing])).toMatchObject({ code: 5 });

    const security = await Security.create();
    const server = await Standalone.start({
      security,
      args: ['--token-keys', trusted, '--super-users', 'root'],
    });
    try {
      const link = { VARVE_URL: server.httpUrl, VARVE_TLS_CA: security.authority.file };
      const root = {
        ...link,
        VARVE_TOKEN: await ok(`token create --key ${signing} --role root --expires-in 1h`),
      };
      const tillToken = await ok(`token create --key ${signing} --role till`);
      const till = { ...link, VARVE_TOKEN_FILE: fileWith(`\uFEFF${tillToken.trim()}\r\n`) };
      await ok('tenant create shop --admins boss', root);
      await ok('namespace create shop/eu', root);
      await ok('grant set shop/eu --role till --produce', root);
      expect(await ok('grant list shop/eu', root)).toMatch(/till +produce/);
      await ok(`produce shop/eu/paid --file ${fileWith('one\n')}`, till);
      expect(await ok('consume shop/eu/paid --from-beginning --exit-at-end', root)).toBe('one\n');

      await ok('grant set shop/eu --role clerk --consume', root);
      const clerk = {
        ...link,
        VARVE_TOKEN: await ok(`token create --key ${signing} --role clerk --expires-in 1y`),
      };
      await ok('subscription create shop/eu/paid books', clerk);
      expect(await ok('topic show shop/eu/paid', till)).toContain('books');
      expect(await ok('subscription show shop/eu/paid books', clerk)).toContain('books');

      const refusals = [
        [{}, `token create --key ${signing} --role r --expires-in 3600`, 2, /give it a unit/],
        [till, 'consume shop/eu/paid', 8, /"till" has no grant to consume/],
        [till, 'cluster unload shop/eu', 8, /"till" is not a super-user/],
        [link, 'token check', 8, /needs a token.*--token-file/],
        [{ ...root, VARVE_TLS_CA: '' }, 'token check', 3, /certificate.*--tls-ca/],
      ];
      for (const [env, command, code, words] of refusals)
        expect(await varve(command.split(' '), env)).toEqual({
          code,
          stdout: '',
          stderr: expect.stringMatching(words),
        });
      await expect(
        connect(server.pulsarUrl.replace('+ssl', ''), { timeoutMs: 1000, ...quiet }),
      ).rejects.toThrow('use pulsar+ssl://');
    } finally {
      await server.kill();
    }
  });

  test('replaces no other file with public keys', async () => {
    const [mine, theirs, trusted, absent] = [1, 2, 3, 4].map(() => join(temporaryDirectory(), 'keys.json'));
    await varve(['token', 'key', mine]);
    await varve(['token', 'key', theirs, '--public', trusted]);
    const copy = fileWith(readFileSync(mine));
    for (const [signing, victim] of [
      [absent, trusted],
      [mine, trusted],
      [mine, theirs],
      [mine, copy],
    ]) {
      const before = readFileSync(victim, 'utf8');
      const outcome = await varve(['token', 'key', signing, '--public', victim]);
      expect(outcome).toMatchObject({ code: 5, stderr: expect.stringContaining('is not the public half') });
      expect(readFileSync(victim, 'utf8')).toBe(before);
    }
    expect(existsSync(absent)).toBe(false);
  });

  test('does not repeat a secret that is given in place of its file', async () => {
    const secret = 'k3Jd/8sQ+mZp0vX1/aW9yT4uB7nE2cL5hG6fR0oI8Ys=';
    const token = new TokenSigner().token('root');
    const create = ['token', 'create', '--role', 'r'];
    const outcomes = await Promise.all([
      varve(standalone(), { VARVE_TOKEN_SECRET: secret }),
      varve([...create, '--secret', `data:;base64,${secret}`]),
      varve([...create, '--key', JSON.stringify({ keys: [{ d: secret }] })]),
      varve(['token', 'check', '--token-file', token]),
      varve(['token', 'check', `--token=${token}`]),
    ]);
    for (const { stderr } of outcomes) {
      expect(stderr).toMatch(/a file named like a token or a secret|unknown option '--token'/);
      for (const each of [secret, token]) expect(stderr).not.toContain(each.slice(-12));
    }
  });

  test('rotates a key with an overlap, and the old key takes its connections with it', async () => {
    const [signing, trusted] = ['signing.json', 'trusted.json'].map((name) =>
      join(temporaryDirectory(), name),
    );
    const edit = async (...args) =>
      (await varve(['token', 'key', signing, '--public', trusted, ...args])).stdout;
    const create = async () =>
      (await varve(['token', 'create', '--key', signing, '--role', 'root'])).stdout.trim();
    const [oldId] = (await edit()).split(' ');
    const server = await serverForTest(['--token-keys', trusted, '--super-users', 'root']);
    const older = await create();
    const onOlder = await signIn(server, older);

    await edit('--add');
    const newer = await create();
    await expect.poll(() => statusWith(server, newer), POLL).toBe(200);
    expect(await statusWith(server, older)).toBe(200);
    const onNewer = await signIn(server, newer);

    writeFileSync(trusted, '{"keys": [');
    await eventually(() => logOf(server).some(({ reason }) => reason?.includes(trusted)), 'a complaint');
    expect([await statusWith(server, older), await statusWith(server, newer)]).toEqual([200, 200]);
    expect(await findingsOf(server, newer)).toMatch(/^credentials-stale: .*trusted.json/);

    await edit('--remove', oldId);
    expect((await onOlder.next('error')).command.message).toMatch(/not signed by any key/);
    await onOlder.closed;
    expect(await statusWith(server, older)).toBe(401);
    onNewer.send({ type: 'ping' });
    await onNewer.next('pong');
  });

  test.each([
    [['--token-keys', '/nowhere/keys.json'], /cannot read \/nowhere\/keys.json \(ENOENT/, /path/],
    [['--token-keys', fileWith('not a key')], /input: it holds no key/, /varve token key/],
    [['--token-secret', fileWith('hunter2\n')], /input: a secret needs at least 32 bytes/, /random bytes/],
    [['--token-issuer', 'http://id.invalid', '--token-audience', 'varve'], /not safe/, /https/],
    [['--token-issuer', 'https://id.invalid'], /--token-audience is missing/, /any other service/],
    [['--token-role-claim', 'roles'], /means nothing without authentication/, /--token-keys/],
    [['--config', fileWith('token-keys:\n')], /"token-keys" in .* is empty/, /leave it out/],
    [['--super-users', 'root'], /means nothing without authentication/, /--token-keys/],
  ])('does not start with %j', async (args, cause, remedy) => {
    expectOneLine(await varve([...standalone(), ...args]), cause, remedy);
  });
});

test('a variable that is set to nothing starts no open server', async () => {
  const outcome = await varve(standalone(), { VARVE_TOKEN_KEYS: '' });
  expectOneLine(outcome, 'VARVE_TOKEN_KEYS is empty', 'leave it out');
});

describe('an open connection', () => {
  const signer = new TokenSigner();

  test('is closed when its token expires, unless the client has a newer one', async () => {
    const server = await serverForTest(signer.serverArgs);
    const warnings = [];
    await using renewing = await connect(server.pulsarUrl, {
      token: () => signer.token('root', 2),
      onWarning: (each) => warnings.push(each),
    });
    const producer = await renewing.producer('orders');
    const addressOf = async () =>
      (await createAdmin(server.httpUrl, { token: signer.token('root') }).topics.stats('orders'))[0]
        .producers[0].address;
    const address = await addressOf();

    const fixed = await signIn(server, signer.token('root', 4));
    expect((await fixed.next('error')).command).toMatchObject({
      error: 'authenticationError',
      message: expect.stringContaining('expired at'),
    });
    await fixed.closed;
    await producer.send('still here');
    expect({ address: await addressOf(), warnings }).toEqual({ address, warnings: [] });
  });

  test('cannot change its role, or speak for another', async () => {
    const server = await serverForTest(signer.serverArgs);
    const client = await signIn(server, signer.token('clerk'));
    client.send({
      type: 'authResponse',
      response: { authMethodName: 'token', authData: Buffer.from(signer.token('root')) },
    });
    expect((await client.next('error')).command.message).toMatch(/role of its first/);
    const proxy = await knock(server, signer.token('clerk'), { originalPrincipal: 'root' });
    expect((await proxy.next('error')).command.message).toMatch(/no proxy/);
    const basic = await knock(server, 'user:password', { authMethodName: 'basic' });
    expect((await basic.next('error')).command.message).toMatch(/"token", not "basic"/);
  });

  test('loses its producer and its consumer with their grants, and its neighbour goes on', async () => {
    const server = await serverForTest(signer.serverArgs);
    const admin = createAdmin(server.httpUrl, { token: signer.token('root') });
    for (const role of ['leaver', 'stayer'])
      await admin.namespaces.grant('public/default', role, ['produce', 'consume']);
    await using leaver = await connect(server.pulsarUrl, { token: signer.token('leaver'), ...quiet });
    await using stayer = await connect(server.pulsarUrl, { token: signer.token('stayer'), ...quiet });
    const [producer, consumer] = [
      await leaver.producer('orders'),
      await leaver.consumer('orders', { subscription: 's' }),
    ];
    const neighbour = await stayer.producer('orders');

    await admin.namespaces.revoke('public/default', 'leaver');
    await expect(consumer.receive()).rejects.toMatchObject({ code: 'NOT_AUTHORIZED' });
    await expect(producer.send('late')).rejects.toMatchObject({ code: 'NOT_AUTHORIZED' });
    await neighbour.send('fine');
    expect((await admin.topics.read('orders')).messages).toHaveLength(1);
  });
});

test("takes an OpenID Connect provider's tokens, follows its keys, and outlasts its absence", async () => {
  let signers = [new TokenSigner()];
  let isUp = false;
  const provider = createServer(({ url }, response) => {
    const encryptionKey = { ...new TokenSigner().jwk, use: 'enc' };
    const body =
      url === '/realm/keys'
        ? { keys: [encryptionKey, ...signers.map(({ jwk }) => jwk)] }
        : { issuer, jwks_uri: `${issuer}/keys` };
    response.writeHead(isUp ? 200 : 503).end(JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  await once(provider, 'listening');
  provider.unref();
  const issuer = `http://127.0.0.1:${provider.address().port}/realm`;
  const own = new TokenSigner();
  const server = await serverForTest([
    ...own.serverArgs,
    '--token-issuer',
    issuer,
    '--token-audience',
    'varve',
    '--token-role-claim',
    'roles',
  ]);
  const claims = { iss: issuer, aud: ['varve', 'other'], roles: ['billing'] };
  const first = signers[0].token('user-1', 3600, claims);

  expect([await statusWith(server, first), await statusWith(server, own.token('root'))]).toEqual([503, 200]);
  expect(await findingsOf(server, own.token('root'))).toMatch(/^issuer-unreachable: .*status 503/);
  isUp = true;
  await expect.poll(() => statusWith(server, first), POLL).toBe(200);
  expect(await createAdmin(server.httpUrl, { token: first }).caller()).toEqual({
    role: 'billing',
    superUser: false,
  });
  for (const wrong of [{ aud: 'other' }, { iss: `${issuer}2` }, { exp: undefined }, { roles: undefined }])
    expect(
      await statusWith(server, signers[0].token('root', 3600, { ...claims, ...wrong })),
      JSON.stringify(wrong),
    ).toBe(401);
  expect(await statusWith(server, own.token('root', 3600, claims))).toBe(401);

  const onFirst = await signIn(server, first);
  signers = [new TokenSigner()];
  const second = signers[0].token('user-1', 3600, claims);
  expect(await statusWith(server, second)).toBe(200);
  await onFirst.closed;
  isUp = false;
  expect([await statusWith(server, first), await statusWith(server, second)]).toEqual([401, 200]);

  [isUp, signers] = [true, []];
  expect([await statusWith(server, first), await statusWith(server, second)]).toEqual([401, 401]);
  provider.close().closeAllConnections();
});

test('logs who destroyed what, and no secret, even at the debug level', async () => {
  const secret = randomBytes(24).toString('base64');
  const tokenOf = (claims) => {
    const input = signingInput({ alg: 'HS256' }, claims);
    return `${input}.${createHmac('sha256', secret).update(input).digest('base64url')}`;
  };
  const [root, clerk, expired] = [{ sub: 'root' }, { sub: 'clerk' }, { sub: 'root', exp: 1 }].map(tokenOf);
  const server = await serverForTest([
    '--token-secret',
    fileWith(`${secret}\n`),
    '--super-users',
    'root',
    '--log-level',
    'debug',
  ]);
  await using client = await connect(server.pulsarUrl, { token: root, ...quiet });
  const consumer = await client.consumer('orders', { subscription: 'audit' });
  await consumer.seek('earliest');
  await consumer.unsubscribe();
  const path = '/admin/v2/persistent/public/default/orders';
  expect((await call(server, 'DELETE', `${path}?access_token=${clerk}`, { token: clerk })).status).toBe(403);
  await call(server, 'PATCH', '/api/v1/tenants/public/settings', {
    token: root,
    body: { 'retention.ms': 0 },
  });
  expect((await call(server, 'DELETE', path, { token: root })).status).toBe(204);
  const kafka = await KafkaWireClient.connect(server.kafkaAddress, { token: root, user: 'public/default' });
  for (const api of [
    'createTopics',
    'alterConfigs',
    'incrementalAlterConfigs',
    'deleteRecords',
    'createPartitions',
    'deleteTopics',
  ])
    await kafka.call(api, APIS[api].maxVersion, KAFKA_SAMPLES[api].body);
  await kafka.close();
  const answers = [];
  for (const token of [expired, `${root}x`, root.slice(5)]) {
    answers.push((await call(server, 'DELETE', path, { token })).text);
    answers.push((await (await knock(server, token)).next('error')).command.message);
  }
  await client.close();
  await server.stop();

  const topic = 'persistent://public/default/orders';
  const byRoot = { role: 'root', address: expect.stringMatching(/^127\.0\.0\.1:\d+$/) };
  expect(logOf(server).filter(({ level }) => level === 'audit')).toMatchObject([
    { ...byRoot, msg: 'seek', topic, subscription: 'audit' },
    { ...byRoot, msg: 'unsubscribe', topic, subscription: 'audit' },
    {
      role: 'clerk',
      msg: `DELETE ${path}?access_token=... failed`,
      reason: expect.stringContaining('not an admin'),
    },
    { role: 'root', msg: 'PATCH /api/v1/tenants/public/settings', body: '{"retention.ms":0}' },
    { ...byRoot, msg: `DELETE ${path}` },
    { ...byRoot, msg: `CreateTopics ${topic}`, partitions: 1 },
    { ...byRoot, msg: `AlterConfigs ${topic}` },
    { ...byRoot, msg: `AlterConfigs ${topic}`, changes: { 'retention.ms': 86_400_000 } },
    { ...byRoot, msg: `DeleteRecords ${topic}-partition-0`, offset: 0 },
    { ...byRoot, msg: `CreatePartitions ${topic}` },
    { ...byRoot, msg: `DeleteTopics ${topic}` },
  ]);
  const written = server.output + answers.join();
  for (const each of [secret, ...[root, clerk, expired].map((token) => token.split('.')[2])])
    expect(written).not.toContain(each);
});

test('keeps the audit trail when it logs only errors', async () => {
  const server = await serverForTest(['--log-level', 'error']);
  await call(server, 'PUT', '/api/v1/tenants/shop', { body: {} });
  await server.stop();
  expect(logOf(server)).toMatchObject([
    { level: 'audit', role: 'anonymous', msg: 'PUT /api/v1/tenants/shop' },
  ]);
});
