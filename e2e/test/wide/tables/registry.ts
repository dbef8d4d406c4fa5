import { createAdmin } from '@varve/client';
import { describe, expect, test } from 'vitest';
import { Standalone } from '../../../src/standalone.ts';
import { TokenSigner } from '../../../src/token-signer.ts';
import { AVRO, JSON_SCHEMA, PROTOBUF } from './registry-samples.ts';
import { onFolder, soon, TABLE, tools, totalsOf } from './stage.ts';

const { url, admin, server } = onFolder;
const CLIENT = { servers: server.kafkaAddress, registry: { url } };
const TYPED = { value: null, undecoded: null };

async function rowsOf(table, count) {
  await soon(async () => expect((await totalsOf(url, table)).records).toBe(count));
  return tools.call('engines.pyiceberg', { url, table });
}

async function call(method, address, body, headers = {}) {
  const response = await fetch(address, { method, headers, body: JSON.stringify(body) });
  expect(response.headers.get('content-type')).toContain('application/vnd.schemaregistry.v1+json');
  return { status: response.status, body: await response.json() };
}

describe.concurrent('the schema registry', () => {
  test.for([AVRO, JSON_SCHEMA, PROTOBUF])(
    "Confluent's $kind serializer fills typed columns across a change of schema, and its deserializer reads on",
    async ({ kind, schemas, values, consumed = values, row }) => {
      const topic = `confluent-${kind.toLowerCase()}`;
      await admin.topics.create(topic, { settings: TABLE });
      for (const [at, schema] of schemas.entries())
        await tools.call('confluent.produce', { ...CLIENT, topic, kind, schema, values: [values[at]] });

      expect(await rowsOf(topic, 2)).toMatchObject([
        { ...TYPED, ...row, channel: null },
        { ...TYPED, ...row, channel: 'web' },
      ]);
      const reading = { ...CLIENT, topic, kind, schema: schemas[1], count: 2 };
      expect(await tools.call('confluent.consume', reading)).toEqual(consumed);
      const pulsars = await (await fetch(`${url}/admin/v2/schemas/public/default/${topic}/schema`)).json();
      expect(pulsars).toMatchObject({ version: 1, type: kind === 'PROTOBUF' ? 'PROTOBUF_NATIVE' : kind });
    },
  );

  test("Pulsar's and Kafka's producers write one table under one Avro schema", async () => {
    const [topic, [schema], [value]] = ['confluent-and-pulsar', AVRO.schemas, AVRO.values];
    await admin.topics.create(topic, { settings: TABLE });
    const messages = [{ key: 'k', headers: {}, timestamp: Date.now(), value }];
    await tools.call('writers.pulsar_avro', { url: server.pulsarUrl, topic, schema, messages });
    await tools.call('confluent.produce', { ...CLIENT, topic, kind: 'AVRO', schema, values: [value] });

    expect(await rowsOf(topic, 2)).toMatchObject(Array(2).fill({ ...TYPED, ...AVRO.row }));
    expect((await call('GET', `${url}/subjects/${topic}-value/versions`)).body).toEqual([1]);
  });

  test(".proto text comes back as it was given, and as a descriptor that Google's library loads", async () => {
    const schema = `syntax = "proto3";
      package shop;
      import "google/protobuf/timestamp.proto";
      message Order {
        optional int32 id = 1;
        map<string, State> by_name = 2;
        oneof when { google.protobuf.Timestamp at = 3; bool never = 4; }
        enum State { NEW = 0; PAID = 1; }
      }`;
    const { body } = await call('POST', `${url}/subjects/a%2Fb.proto/versions`, {
      schemaType: 'PROTOBUF',
      schema,
    });
    expect((await call('GET', `${url}/schemas/ids/${body.id}`)).body).toEqual({
      schemaType: 'PROTOBUF',
      schema,
    });
    const value = { id: 0, byName: { a: 'PAID' }, never: true };
    const request = { registry: { url }, subject: 'a/b.proto', message: 'shop.Order', value };
    expect(await tools.call('confluent.encode_as_registered', request)).toBe('080012050a016110012001');

    const refusalOf = async (...args) => {
      const { status, body: refusal } = await call(...args);
      return [status, refusal.error_code];
    };
    expect(await refusalOf('POST', `${url}/subjects/a%2Fb.proto/versions`, { schema: '"int"' })).toEqual([
      409, 409,
    ]);
    expect(await refusalOf('POST', `${url}/subjects/s/versions`, { schema: '{' })).toEqual([422, 42201]);
    expect(await refusalOf('GET', `${url}/subjects/absent/versions`)).toEqual([404, 40401]);
    expect(await refusalOf('GET', `${url}/exporters`)).toEqual([404, 404]);
  });

  test('a token is a password or a bearer, and grants decide every route', async ({ onTestFinished }) => {
    const signer = new TokenSigner();
    const secured = await Standalone.start({ args: signer.serverArgs });
    onTestFinished(() => secured.kill());
    const root = createAdmin(secured.httpUrl, { token: signer.token('root') });
    for (const [tenant, boss] of Object.entries({ shop: 'boss', other: 'rival' })) {
      await root.tenants.create(tenant, { adminRoles: [boss] });
      await root.namespaces.create(`${tenant}/eu`, { bundles: 1 });
    }
    await root.topics.create('shop/eu/orders');
    await root.topics.grant('shop/eu/orders', 'writer', ['produce']);
    await root.namespaces.grant('shop/eu', 'reader', ['consume']);
    const shop = `${secured.httpUrl}/registry/shop/eu`;
    const as = (role, method, address, body) =>
      call(method, address, body, role ? { authorization: `Bearer ${signer.token(role)}` } : {});

    const registry = { url: shop, 'basic.auth.user.info': `anyone:${signer.token('writer')}` };
    const trip = { registry, topic: 'orders', kind: 'AVRO', schema: AVRO.schemas[0], value: AVRO.values[0] };
    expect(await tools.call('confluent.round_trip', trip)).toEqual(AVRO.row);
    const basic = { authorization: `Basic ${btoa(`root:${signer.token('root')}`)}` };
    expect((await fetch(`${secured.httpUrl}/api/v1/tenants`, { headers: basic })).status).toBe(401);

    const given = { schema: JSON.stringify(AVRO.schemas[0]) };
    const level = { compatibility: 'FULL' };
    const subject = '/subjects/orders-value';
    const [ALL, ADMIN] = [['reader', 'writer', 'boss'], ['boss']];
    const allowed = [
      [ALL, 'GET', '/subjects'],
      ...['', '/1', '/1/schema', '/1/referencedby'].map((rest) => [ALL, 'GET', `${subject}/versions${rest}`]),
      ...['', '/schema', '/subjects', '/versions'].map((rest) => [ALL, 'GET', `/schemas/ids/1${rest}`]),
      ...['', '/1'].map((rest) => [ALL, 'POST', `/compatibility${subject}/versions${rest}`, given]),
      [ALL, 'POST', subject, given],
      [['writer', 'boss'], 'POST', `${subject}/versions`, given],
      [ADMIN, 'POST', '/subjects/secret/versions', given],
      [['reader', 'boss'], 'GET', '/schemas/ids/2'],
      [['reader', 'boss'], 'GET', '/config'],
      [ALL, 'GET', '/config/orders-value?defaultToGlobal=true'],
      ...['/config', '/config/orders-value'].flatMap((path) => [
        [ADMIN, 'PUT', path, level],
        [ADMIN, 'DELETE', path],
      ]),
      [ADMIN, 'DELETE', `${subject}/versions/1`],
      [ADMIN, 'DELETE', `${subject}?permanent=true`],
    ];
    for (const [roles, method, path, body] of allowed) {
      expect((await as(undefined, method, shop + path, body)).status).toBe(401);
      const refused = path.startsWith('/schemas/ids') ? 404 : 403;
      for (const role of ['rival', ...ALL]) {
        const { status } = await as(role, method, shop + path, body);
        expect(status, `${role} ${method} ${path}`).toBe(roles.includes(role) ? 200 : refused);
      }
    }

    expect((await as('rival', 'GET', `${secured.httpUrl}/registry/other/eu/schemas/ids/2`)).status).toBe(404);
    const prying = { schema: '"Order"', references: [{ name: 'Order', subject: 'secret', version: 1 }] };
    expect((await as('writer', 'POST', `${shop}${subject}/versions`, prying)).status).toBe(403);
  });
});
