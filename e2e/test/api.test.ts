import { Validator } from '@seriousme/openapi-schema-validator';
import { type Client, connect } from '@varve/client';
import { freePort } from '@varve/testing';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Standalone } from '../src/standalone.ts';
import { httpCalls } from './support/http-calls.ts';

const METHODS = ['GET', 'PUT', 'POST', 'PATCH', 'DELETE'];
const TOPICS = '/topics/persistent/public/default';
const GROUPS = '/namespaces/public/default/groups';

let server: Standalone;
let client: Client;
let document: { paths: object; components: object };
beforeAll(async () => {
  server = await Standalone.start({ args: ['--max-message-bytes', '1MiB'] });
  client = await connect(server.pulsarUrl, { onWarning: () => {} });
  document = (await call('GET', '/openapi.json')).body;
  await call('PUT', `${TOPICS}/plain`);
  await call('PUT', `${TOPICS}/wide`, { partitions: 2 });
});
afterAll(async () => {
  await client.close();
  await server.kill();
});

function call(method, path, body) {
  const sent = typeof body === 'string' ? body : JSON.stringify(body);
  return httpCalls(() => server.httpUrl)(method, `/api/v1${path}`, sent);
}

async function publish(topic, messages, options) {
  await using producer = await client.producer(topic, options);
  return await Promise.all(messages.map((each) => producer.send(each.value, each)));
}

describe('the OpenAPI document', () => {
  const names = {
    domain: 'persistent',
    tenant: 't',
    namespace: 'n',
    topic: 'o',
    subscription: 's',
    group: 'g',
    role: 'r',
    connector: 'c',
  };
  const filled = (template, others = {}) =>
    template.slice('/api/v1'.length).replace(/\{(\w+)\}/g, (_, name) => others[name] ?? names[name]);
  const operations = () =>
    Object.entries(document.paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, described]) => ({
        path,
        method: method.toUpperCase(),
        ...described,
      })),
    );

  test('is valid, and its references resolve', async () => {
    expect(await new Validator().validate(structuredClone(document))).toEqual({ valid: true });
  });

  test('has exactly the methods that each of its paths serves', async () => {
    for (const [path, methods] of Object.entries(document.paths)) {
      for (const method of METHODS) {
        const { body } = await call(method, `${filled(path)}?unknown`);
        expect(body.code, `${method} ${path}`).toBe(
          method.toLowerCase() in methods ? 'NOT_ALLOWED' : 'METHOD_NOT_ALLOWED',
        );
      }
    }
  });

  test('describes the request and the answer of every operation', async () => {
    const ajv = new Ajv2020({ strict: false, validateFormats: false });
    const faultsOf = ({ content }, value) => {
      const validate = ajv.compile({
        ...content['application/json'].schema,
        components: document.components,
      });
      return validate(value) ? [] : validate.errors;
    };
    const untried = new Map(operations().map((each) => [each.operationId, each]));
    const attempt = async (id, body, status, otherNames, query = '') => {
      const { method, path, requestBody, responses } = untried.get(id);
      untried.delete(id);
      if (body) expect(faultsOf(requestBody, body), id).toEqual([]);
      const answer = await call(method, filled(path, otherNames) + query, body);
      expect(answer.status, `${id}: ${answer.body?.reason}`).toBe(
        status ?? Number(Object.keys(responses)[0]),
      );
      if (answer.body) expect(faultsOf(responses[status ? 'default' : 200], answer.body), id).toEqual([]);
    };

    await attempt('createTenant', { adminRoles: ['ops'], settings: { 'retention.ms': '1d' } });
    await attempt('createNamespace', { bundles: 2 });
    await attempt('createTopic', { partitions: 1, settings: { deduplication: true } });
    await attempt('createSubscription', { from: 'earliest' });
    await attempt('setDeadLetterPolicy', { maxDeliveries: 3 });
    const consumer = await client.consumer('t/n/o', { subscription: 's' });
    const producer = await client.producer('t/n/o');
    await producer.send('one', { key: 'k', eventTime: 5 });
    for (const id of ['getCluster', 'resumeRepair']) await attempt(id, undefined, 404);
    await attempt('pauseRepair', {}, 404);
    await attempt('setTenantAdmins', { adminRoles: ['ops', 'dev'] });
    for (const level of ['Namespace', 'Topic']) await attempt(`set${level}Grant`, { actions: ['consume'] });
    const partition = { topic: 'o-partition-0' };
    await attempt('findUnreadable', undefined, undefined, partition);
    await attempt('skipLost', { ranges: [{ firstOffset: 0, endOffset: 1 }], reason: 'none' }, 400, partition);
    await attempt('publishMessage', { key: 'k', value: 'two', properties: { a: 'b' } });
    await attempt('getPlan', undefined, undefined, {}, '?write-rate=1MB/s');
    await attempt('resetGroup', { to: 'earliest', topic: 'o' });
    await attempt('createConnector', {
      kind: 'redis-key-sink',
      topic: 'cached',
      url: `redis://127.0.0.1:${await freePort()}`,
    });
    await attempt('updateConnector', { ca: null });
    for (const [id, { method }] of untried) if (method === 'GET') await attempt(id);
    await Promise.all([consumer.close(), producer.close()]);
    for (const level of ['Tenant', 'Namespace', 'Topic']) {
      await attempt(`change${level}Settings`, { 'retention.ms': null, 'retention.bytes': 5000 });
    }
    await attempt('resetSubscription', { to: '2020-01-31T09:00:00+01:00' });
    await attempt('skipMessages', { count: 1 });
    await attempt('redrive', {});
    await attempt('offloadTopic', {});
    await attempt('compactTopic');
    await attempt('truncateTopic', { before: 1 });
    await attempt('growTopic', { partitions: 2 });
    await attempt('terminateTopic');
    await attempt('removeDeadLetterPolicy');
    for (const act of ['pause', 'resume', 'delete']) await attempt(`${act}Connector`);
    for (const level of ['Namespace', 'Topic']) await attempt(`remove${level}Grant`);
    for (const level of ['Group', 'Subscription', 'Topic', 'Namespace', 'Tenant'])
      await attempt(`delete${level}`);
    expect([...untried.keys()]).toEqual([]);
  });
});

describe.concurrent('reading', () => {
  const read = async (topic, query) => (await call('GET', `${TOPICS}/${topic}/messages?${query}`)).body;

  test('pages through compressed batches, with the ids that the producer was given', async () => {
    const values = Array.from({ length: 10 }, (_, index) => ({ value: `m${index}` }));
    const ids = await publish('paged', values, { compression: 'lz4', batching: { maxMessages: 4 } });
    ids.push(...(await publish('paged', [{ value: 'alone' }], { compression: 'zlib', batching: false })));
    const seen = [];
    for (let from = 1; from < 11; ) {
      const page = await read('paged', `from=${from}&limit=3`);
      seen.push(...page.messages.map(({ offset, id, value }) => [offset, id, value]));
      from = page.nextOffset;
    }
    expect(seen).toEqual(
      ids.map((id, index) => [index, String(id), values[index]?.value ?? 'alone']).slice(1),
    );
    expect(await read('paged', 'from=latest')).toEqual({ messages: [], nextOffset: 11 });
  });

  test('bounds a page, however well its messages compress', async () => {
    const large = { value: Buffer.alloc(3 << 20, 'x') };
    await publish('bombs', [large, large, large, { value: Buffer.alloc(17 << 20) }], { compression: 'zlib' });
    expect((await read('bombs', 'limit=1000')).nextOffset).toBe(2);
    expect((await read('bombs', 'from=3')).messages).toMatchObject([{ withheld: 'too-large' }]);
  });

  test('marks chunks', async () => {
    await publish('chunked', [{ value: Buffer.alloc(3 << 19) }], { chunking: true });
    expect((await read('chunked', '')).messages).toMatchObject([
      { withheld: 'chunk' },
      { withheld: 'chunk' },
    ]);
  });
});

test.concurrent.for([
  ['PUT', '/tenants/a%2Fb', undefined, 400, 'INVALID_NAME', 'not a tenant name'],
  ['PUT', '/tenants/%ff', undefined, 400, 'NOT_ALLOWED', 'url'],
  ['PUT', '/tenants/public', undefined, 409, 'ALREADY_EXISTS', 'public'],
  ['PUT', '/tenants/x', '{"adminRoles":', 400, 'NOT_ALLOWED', 'not JSON'],
  ['PUT', '/namespaces/public/x', { bundles: 0 }, 400, 'NOT_ALLOWED', 'bundles is invalid'],
  ['GET', '/tenants/../namespaces', undefined, 404, 'TENANT_NOT_FOUND', 'tenant .. does'],
  ['DELETE', '/tenants/public?force=maybe', undefined, 400, 'NOT_ALLOWED', 'force is invalid'],
  ['DELETE', '/tenants/public?force=false', undefined, 409, 'NOT_EMPTY', 'still has namespaces'],
  ['GET', '/topics/other/public/default/x', undefined, 400, 'NOT_ALLOWED', 'domain is invalid'],
  ['PUT', `${TOPICS}/a%2Fb`, undefined, 400, 'INVALID_NAME', 'not a topic name'],
  ['PUT', `${TOPICS}/a%00`, undefined, 400, 'INVALID_NAME', 'control characters'],
  ['PUT', `${TOPICS}/x`, { partitons: 2 }, 400, 'NOT_ALLOWED', 'partitons'],
  [
    'PUT',
    `${TOPICS}/x`,
    { settings: { 'retention.ms': 'soon' } },
    400,
    'NOT_ALLOWED',
    'settings.retention.ms is',
  ],
  ['PATCH', `${TOPICS}/plain/settings`, { nonsense: null }, 400, 'NOT_ALLOWED', 'nonsense'],
  ['PATCH', `${TOPICS}/plain/settings`, { 'ledger.ensemble': 3 }, 400, 'NOT_ALLOWED', 'too few bookies'],
  ['POST', `${TOPICS}/plain/truncate`, undefined, 400, 'NOT_ALLOWED', 'before is invalid'],
  ['POST', `${TOPICS}/plain/truncate`, { before: 1_900_000_000_000 }, 400, 'NOT_ALLOWED', 'past the end'],
  ['POST', `${TOPICS}/wide/truncate`, { before: 0 }, 400, 'NOT_ALLOWED', 'wide-partition-0'],
  ['POST', `${TOPICS}/wide/grow`, { partitions: 1 }, 400, 'NOT_ALLOWED', 'partitions is invalid'],
  ['GET', `${TOPICS}/plain/messages?limit=1001`, undefined, 400, 'NOT_ALLOWED', 'limit is invalid'],
  ['GET', `${TOPICS}/plain/messages?from=-1`, undefined, 400, 'NOT_ALLOWED', 'from is invalid'],
  ['GET', `${TOPICS}/wide-partition-2/stats`, undefined, 404, 'TOPIC_NOT_FOUND', 'wide-partition-2'],
  ['GET', `${TOPICS}/wide/subscriptions/s/messages`, undefined, 404, 'SUBSCRIPTION_NOT_FOUND', '"s"'],
  ['POST', `${TOPICS}/plain/subscriptions/s/skip`, {}, 400, 'NOT_ALLOWED', 'either to or count'],
  ['GET', `${TOPICS}/plain/subscriptions/s/dead-letter-policy`, undefined, 404, 'POLICY_NOT_FOUND', '"s"'],
  ['GET', `${GROUPS}/g`, undefined, 404, 'GROUP_NOT_FOUND', '"g"'],
  ['GET', `${GROUPS}/a%00`, undefined, 400, 'INVALID_NAME', 'not a group id'],
  ['POST', `${GROUPS}/g/reset`, { to: 0 }, 400, 'NOT_ALLOWED', 'an offset needs a topic'],
  ['POST', `${GROUPS}/g/reset`, { to: 0, topic: 'wide' }, 400, 'NOT_ALLOWED', 'wide-partition-0'],
  ['POST', `${GROUPS}/g/reset`, { to: 0, topic: 'a/b/c' }, 400, 'NOT_ALLOWED', 'topic is invalid'],
  ['GET', '/nothing', undefined, 404, 'ROUTE_NOT_FOUND', 'openapi.json'],
])('%s %s with %j is refused', async ([method, path, body, status, code, reason]) => {
  expect(await call(method, path, body)).toEqual({
    status,
    body: { code, reason: expect.stringContaining(reason) },
  });
});
