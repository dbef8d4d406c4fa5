import { readFileSync } from 'node:fs';
import { addConsoleRoutes, addPulsarRoutes, serveHttp } from '@varve/broker/http';
import { type Admin, createAdmin } from '@varve/client';
import { APIS, ERRORS } from '@varve/protocol/kafka';
import { COMMANDS } from '@varve/protocol/pulsar';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { KafkaWireClient } from '../../src/kafka-wire-client.ts';
import { Standalone } from '../../src/standalone.ts';
import { signingInput, TokenSigner } from '../../src/token-signer.ts';
import { WireClient } from '../../src/wire-client.ts';
import { GROUP, KAFKA_SAMPLES } from '../support/kafka-samples.ts';
import { messageOf } from '../support/wire-traffic.ts';
import { COMMAND_SAMPLES, TOPIC } from './command-samples.ts';
import { call, knock, signIn } from './scene.ts';

// The bookie port and gRPC know their callers by certificate. Their tables are in member-ports.test.ts, with those
// of the HTTP ports of the bookie and the scaler.

const signer = new TokenSigner();

const BAD_TOKENS = {
  none: undefined,
  expired: signer.token('root', -5),
  forged: new TokenSigner(signer.id).token('root'),
  unsigned: `${signingInput({ alg: 'none' }, { sub: 'root' })}.`,
  altered: `${signingInput({ alg: 'ES256', kid: signer.id }, { sub: 'root' })}.${signer.token('rival').split('.')[2]}`,
};

/** What each role may do on the tenant `shop`. `rival` is the admin of another, and has every grant there. */
const RIGHTS_OF = {
  rival: [],
  watcher: ['monitor'],
  writer: ['use', 'produce'],
  reader: ['use', 'consume'],
  boss: ['use', 'produce', 'consume', 'administer'],
  root: ['use', 'produce', 'consume', 'administer', 'monitor', 'operate'],
};
const ROLES = Object.keys(RIGHTS_OF);
const has = (role, right) => right === 'signed-in' || RIGHTS_OF[role].includes(right);

let server: Standalone;
let admin: Admin;
beforeAll(async () => {
  server = await Standalone.start({ args: [...signer.serverArgs, '--monitors', 'watcher'] });
  admin = createAdmin(server.httpUrl, { token: signer.token('root') });
  await admin.tenants.create('other', { adminRoles: ['rival'] });
  await admin.namespaces.create('other/eu');
  await admin.namespaces.grant('other/eu', 'rival', ['produce', 'consume']);
});
afterAll(() => server.kill());

/** Puts back whatever a permitted request has taken away. */
async function furnish() {
  const unlessThere = (error) => expect(error.code).toBe('ALREADY_EXISTS');
  await admin.tenants.create('shop').catch(unlessThere);
  await admin.tenants.setAdmins('shop', ['boss']);
  await admin.namespaces.create('shop/eu', { bundles: 1 }).catch(unlessThere);
  await admin.namespaces.grant('shop/eu', 'writer', ['produce']);
  await admin.namespaces.grant('shop/eu', 'reader', ['consume']);
}

describe('HTTP', () => {
  const RULES = readFileSync(new URL('./http-rules.txt', import.meta.url), 'utf8')
    .trim()
    .split('\n')
    .map((line) => line.split(/ +/));
  const NAMES = {
    domain: 'persistent',
    tenant: 'shop',
    namespace: 'eu',
    topic: 'orders',
    policy: 'retention',
  };
  const filled = (template) => template.replace(/[:{](\w+)[}?]?/g, (_, name) => NAMES[name] ?? '1');

  beforeAll(furnish);

  async function routesOfServer() {
    const routes = [];
    const addRoutes = (app) => {
      app.addHook('onRoute', ({ method, url, config }) => {
        const methods = [method].flat().filter((each) => each !== 'HEAD');
        routes.push(...methods.map((each) => [config.rule, each, url.replace(/\(.*?\)/, '')]));
      });
      addPulsarRoutes(app, {});
      addConsoleRoutes(app);
    };
    await (await serveHttp({ host: '127.0.0.1', port: 0 }, { isReady: () => true, addRoutes })).close();
    const document = await call(server, 'GET', '/api/v1/openapi.json', { token: signer.token('root') });
    for (const [path, methods] of Object.entries(JSON.parse(document.text).paths)) {
      for (const [method, operation] of Object.entries(methods))
        routes.push([operation['x-right'], method.toUpperCase(), path]);
    }
    return [...routes, ['open', 'GET', '/live'], ['open', 'GET', '/ready'], ['monitor', 'GET', '/metrics']];
  }

  test('the table has every route, with the rule that the server gives it', async () => {
    const lines = (routes) => routes.map((route) => route.join(' ')).sort();
    expect(lines(await routesOfServer())).toEqual(lines(RULES));
  });

  test('a server does not start with a route that has no rule', async () => {
    const addRoutes = (app) => app.get('/new', () => 'open to all');
    const serving = serveHttp({ host: '127.0.0.1', port: 0 }, { isReady: () => true, addRoutes });
    await expect(serving).rejects.toThrow('the route GET /new has a rule');
  });

  test.each(RULES)('it takes "%s" to %s %s', async (right, method, template) => {
    const statusWith = async (token) => (await call(server, method, filled(template), { token })).status;
    for (const [kind, token] of Object.entries(BAD_TOKENS))
      expect(await statusWith(token), kind).toBe(right === 'open' ? 200 : 401);
    if (right === 'open') return;
    for (const role of ROLES.filter((each) => !has(each, right)))
      expect(await statusWith(signer.token(role)), role).toBe(403);
    for (const role of ROLES.filter((each) => has(each, right))) {
      const status = await statusWith(signer.token(role));
      expect([401, 403, 500], role).not.toContain(status);
      if (method !== 'GET' && status < 400) await furnish();
    }
  });

  test.each(['/nowhere', '/api/v1/nowhere', '/api/v1', '//metrics', '/%6detrics', '/live/../metrics'])(
    'with no token, %s says nothing but that one is needed',
    async (path) => {
      const { status, headers } = await call(server, 'GET', path);
      expect({ status, ...headers }).toMatchObject({
        status: 401,
        connection: 'close',
        'www-authenticate': 'Bearer',
      });
    },
  );

  test('a list of tenants has only those that the caller administers', async () => {
    await furnish();
    const listed = async (role) => ({
      ours: (await createAdmin(server.httpUrl, { token: signer.token(role) }).tenants.list()).map(
        ({ name }) => name,
      ),
      pulsars: JSON.parse(
        (await call(server, 'GET', '/admin/v2/tenants', { token: signer.token(role) })).text,
      ),
    });
    expect(await listed('rival')).toEqual({ ours: ['other'], pulsars: ['other'] });
    expect(await listed('reader')).toEqual({ ours: [], pulsars: [] });
    expect((await listed('root')).ours).toEqual(['other', 'public', 'shop']);
  });

  test('no spelling of a path reaches into another tenant, or tells what is there', async () => {
    await furnish();
    const token = signer.token('rival');
    const paths = [
      '/admin/v2/persistent/other/eu/..%2F..%2Fshop%2Feu%2Forders/stats',
      '/admin/v2/namespaces/other%2F..%2Fshop/eu',
      '/api/v1/topics/persistent/other/eu/persistent:%2F%2Fshop%2Feu%2Forders',
      '/api/v1/topics/persistent:%2F%2Fshop%2Feu%2Forders/other/eu/orders',
    ];
    for (const path of paths)
      expect([400, 412], path).toContain((await call(server, 'GET', path, { token })).status);
    const refusalFor = async (tenant) =>
      (await call(server, 'GET', `/api/v1/topics/persistent/${tenant}/eu/orders`, { token })).text;
    expect((await refusalFor('absent')).replace('absent', 'shop')).toBe(await refusalFor('shop'));
  });
});

describe('Pulsar', () => {
  const SAMPLES = Object.entries(COMMAND_SAMPLES);
  const send = (client, type, { fields }) =>
    client.send({ type, requestId: 77, ...fields }, type === 'send' ? messageOf('intruder') : undefined);

  /** All that comes back, until the connection closes or has served what was sent. */
  async function answersTo(client, type, sample) {
    const heard = [];
    for (const each of Object.keys(COMMANDS)) client.on(each, ({ command }) => heard.push(command));
    send(client, type, sample);
    const hasAnswer = () =>
      heard.some(({ requestId }) => requestId === (sample.isAnswered === false ? 78 : 77));
    client.send({ type: 'closeProducer', producerId: 9, requestId: 78 });
    await expect.poll(() => client.socket.closed || hasAnswer(), { timeout: 30_000, interval: 2 }).toBe(true);
    await client.close();
    return heard.filter(({ requestId }) => requestId !== 78);
  }

  // A victim has the producer and the consumer that every sample names, on a connection of its own.
  let victim: WireClient;
  beforeAll(async () => {
    await furnish();
    await admin.topics.delete(TOPIC, { force: true }).catch((error) => expect(error.code).toBe('NOT_FOUND'));
    victim = await signIn(server, signer.token('boss'));
    await victim.request((requestId) => ({
      type: 'producer',
      ...COMMAND_SAMPLES.producer.fields,
      requestId,
    }));
    await victim.request((requestId) => ({
      type: 'subscribe',
      ...COMMAND_SAMPLES.subscribe.fields,
      requestId,
    }));
    victim.send({ type: 'send', ...COMMAND_SAMPLES.send.fields }, messageOf('secret'));
    await victim.next('sendReceipt');
  });

  test('the table has every command', () => {
    expect(Object.keys(COMMAND_SAMPLES).sort()).toEqual(Object.keys(COMMANDS).sort());
  });

  test.each(SAMPLES)('%s gets nothing without a good token', async (type, sample) => {
    const unannounced = await answersTo(await WireClient.dial(server.pulsarUrl), type, sample);
    expect(unannounced.map(({ error }) => error)).toEqual(type === 'connect' ? ['authenticationError'] : []);
    for (const [kind, token] of Object.entries(BAD_TOKENS)) {
      const client = await knock(server, token);
      send(client, type, sample);
      expect((await client.next('error')).command, kind).toMatchObject({
        error: 'authenticationError',
        requestId: -1,
      });
      await client.closed;
      for (const each of Object.keys(COMMANDS))
        await expect(client.next(each), kind).rejects.toThrow('closed');
    }
  });

  test.each(SAMPLES)(
    '%s gets just the refusal, from a client that hears of it only after CONNECTED',
    async (type, sample) => {
      const client = await knock(server, BAD_TOKENS.forged, { clientVersion: 'Pulsar-CPP-v4' });
      await client.next('connected');
      const answers = await answersTo(client, type, sample);
      expect(answers.map(({ error, errorCode }) => error ?? errorCode)).toEqual(['authenticationError']);
    },
  );

  test.each(SAMPLES.filter(([, { right }]) => right))('%s takes its right', async (type, sample) => {
    for (const role of ROLES) {
      const [answer] = await answersTo(await signIn(server, signer.token(role)), type, sample);
      const error = answer.error ?? answer.errorCode;
      expect(error, role).toBe(has(role, sample.right) ? sample.errorIfAllowed : 'authorizationError');
    }
  });

  test.each(SAMPLES.filter(([, { right }]) => !right))(
    "%s gives another tenant nothing of the victim's",
    async (type, sample) => {
      const answers = await answersTo(await signIn(server, signer.token('rival')), type, sample);
      const outcomes = answers.map((answer) => answer.error ?? answer.errorCode ?? answer.type);
      expect(outcomes).toEqual(sample.strangerGets ? [sample.strangerGets] : []);
    },
  );

  test('an initial subscription takes the right to consume', async () => {
    const fields = { ...COMMAND_SAMPLES.producer.fields, initialSubscriptionName: 'hoard' };
    const [answer] = await answersTo(await signIn(server, signer.token('writer')), 'producer', { fields });
    expect(answer).toMatchObject({
      error: 'authorizationError',
      message: expect.stringContaining('to consume'),
    });
  });

  test('after all that, the victim has what it had', async () => {
    const [{ endOffset, producers }] = await admin.topics.stats(TOPIC);
    expect({ endOffset, producers: producers.length }).toEqual({ endOffset: 1, producers: 1 });
    expect(await admin.subscriptions.list(TOPIC)).toMatchObject([
      { name: 'main', lag: 1, partitions: [{ consumers: [{ unacked: 0, delivered: { messages: 0 } }] }] },
    ]);
  });
});

describe('Kafka', () => {
  const SAMPLES = Object.entries(KAFKA_SAMPLES);
  const REFUSALS = [ERRORS.topicAuthorizationFailed, ERRORS.groupAuthorizationFailed];
  const connectAs = (role) =>
    KafkaWireClient.connect(server.kafkaAddress, { token: signer.token(role), user: 'shop/eu' });
  const ask = (client, api, version = APIS[api].maxVersion) =>
    client.call(api, version, KAFKA_SAMPLES[api].body);
  const errorsIn = (response) =>
    [...JSON.stringify(response).matchAll(/"errorCode":(-?\d+)/g)].map(([, code]) => Number(code));

  /** The topic has a record, and the group has committed it. */
  async function stock() {
    await furnish();
    const boss = await connectAs('boss');
    for (const api of ['createTopics', 'produce', 'offsetCommit']) await ask(boss, api);
    await boss.close();
  }

  test('the table has every API', () => {
    expect(Object.keys(KAFKA_SAMPLES).sort()).toEqual(Object.keys(APIS).sort());
  });

  test.each(SAMPLES.filter(([, { right }]) => right !== 'open'))(
    '%s gets nothing without a good token',
    async (api) => {
      await expect(ask(await KafkaWireClient.connect(server.kafkaAddress), api)).rejects.toThrow('closed');
      for (const [kind, token] of Object.entries(BAD_TOKENS)) {
        const client = await KafkaWireClient.connect(server.kafkaAddress);
        await client.call('saslHandshake', 1, { mechanism: 'PLAIN' });
        const authBytes = Buffer.from(`\0shop/eu\0${token ?? ''}`);
        const answers = await Promise.allSettled([
          client.call('saslAuthenticate', 2, { authBytes }),
          ask(client, api),
        ]);
        expect(answers, kind).toMatchObject([
          { value: { errorCode: ERRORS.saslAuthenticationFailed } },
          { status: 'rejected' },
        ]);
      }
    },
  );

  test.each(SAMPLES.filter(([, { right }]) => right !== 'open'))(
    '%s takes its right, in its oldest and newest versions',
    async (api, { right }) => {
      for (const role of ROLES) {
        if (role === ROLES[0] || has(role, right)) await stock();
        const client = await connectAs(role);
        for (const version of [api === 'produce' ? 3 : APIS[api].minVersion, APIS[api].maxVersion]) {
          const response = await ask(client, api, version);
          const isRefused = errorsIn(response).some((code) => REFUSALS.includes(code));
          expect(isRefused, `${role}, version ${version}: ${JSON.stringify(response)}`).toBe(
            !has(role, right),
          );
        }
        await client.close();
      }
    },
  );

  test('listings and ids show a role only what it may use', async () => {
    await stock();
    await admin.topics.create('shop/eu/narrow');
    await admin.topics.grant('shop/eu/narrow', 'watcher', ['consume']);
    const [{ topicId }] = (await ask(await connectAs('boss'), 'metadata')).topics;
    const seenBy = async (role) => {
      const client = await connectAs(role);
      const { topics } = await client.call('metadata', 12, { topics: null });
      const [byId] = (await client.call('metadata', 12, { topics: [{ topicId, name: null }] })).topics;
      const { groups } = await client.call('listGroups', 5, {});
      return [topics.map(({ name }) => name), byId.name, groups.map(({ groupId }) => groupId)];
    };
    expect(await seenBy('rival')).toEqual([[], null, []]);
    expect(await seenBy('watcher')).toEqual([['narrow'], null, []]);
    expect(await seenBy('reader')).toEqual([['narrow', 'orders'], 'orders', [GROUP]]);
  });

  test('a withdrawn grant ends a long poll, and stops a producer, on open connections', async () => {
    await stock();
    const [reader, writer] = [await connectAs('reader'), await connectAs('writer')];
    expect(errorsIn(await ask(writer, 'produce'))).toEqual([0]);
    const [{ endOffset: fetchOffset }] = await admin.topics.stats(TOPIC);
    const topics = [{ name: 'orders', partitions: [{ index: 0, fetchOffset, maxBytes: 1000 }] }];
    const poll = (maxWaitMs) => reader.call('fetch', 12, { maxWaitMs, minBytes: 1, topics });
    await poll(0);
    const polling = poll(60_000);
    for (const role of ['reader', 'writer']) await admin.namespaces.revoke('shop/eu', role);
    expect(errorsIn(await polling)).not.toEqual([0, 0]);
    expect(errorsIn(await poll(0))).toEqual([0, ERRORS.topicAuthorizationFailed]);
    await expect
      .poll(async () => errorsIn(await ask(writer, 'produce')))
      .toEqual([ERRORS.topicAuthorizationFailed]);
  });

  test('a connection lasts as long as its token, which it can renew, for its own role and namespace', async () => {
    const [lapsing, renewed, turncoat, wanderer] = await Promise.all(
      Array.from({ length: 4 }, () => KafkaWireClient.connect(server.kafkaAddress)),
    );
    for (const client of [renewed, turncoat, wanderer])
      await client.signIn('shop/eu', signer.token('reader', 3));
    expect((await renewed.signIn('shop/eu', signer.token('reader', 600))).sessionLifetimeMs).toBeGreaterThan(
      500_000,
    );
    await expect(turncoat.signIn('shop/eu', signer.token('root'))).rejects.toThrow('the role of its first');
    await expect(wanderer.signIn('other/eu', signer.token('reader'))).rejects.toThrow('its namespace');
    await lapsing.signIn('shop/eu', signer.token('reader', 3));
    await Promise.all([lapsing, turncoat, wanderer].map(({ closed }) => closed));
    expect((await ask(renewed, 'describeCluster')).errorCode).toBe(0);
  });

  test('a stranger cannot send a large request', async () => {
    const client = await KafkaWireClient.connect(server.kafkaAddress);
    const wordy = { clientSoftwareName: 'x'.repeat(32_767), clientSoftwareVersion: 'x'.repeat(32_767) };
    await expect(client.call('apiVersions', 4, wordy)).rejects.toThrow('closed');
  });
});
