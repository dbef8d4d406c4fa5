import { type Admin, type Client, connect, createAdmin, schema } from '@varve/client';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Standalone } from '../src/standalone.ts';
import { launchVarve } from '../src/varve-process.ts';

const TOPICS = '/topics/persistent/public/default';
const POINT = { type: 'record', name: 'Point', fields: [{ name: 'x', type: 'int' }] };
const SOON = { timeout: 60_000, interval: 200 };

let server: Standalone;
let client: Client;
let admin: Admin;
beforeAll(async () => {
  server = await Standalone.start();
  client = await connect(server.pulsarUrl, { onWarning: () => {} });
  admin = createAdmin(server.httpUrl);
});
afterAll(async () => {
  await client.close();
  await server.kill();
});

/** With a body it is a POST. */
async function call(path, body, root = '/api/v1') {
  const options = body && {
    method: 'POST',
    body: JSON.stringify(body),
    headers: { 'content-type': 'application/json' },
  };
  return (await fetch(server.httpUrl + root + path, options)).json();
}

const publish = (topic, body) => call(`${TOPICS}/${topic}/messages`, body);
const refusal = (reason, code = 'NOT_ALLOWED') => ({ code, reason: expect.stringContaining(reason) });

describe("the console's files", () => {
  test('come with a policy that allows nothing from elsewhere, and nothing inline', async () => {
    const { headers } = await fetch(`${server.httpUrl}/`);
    const policy = headers.get('content-security-policy');
    expect(policy).toContain("default-src 'none'");
    expect(policy).toContain("frame-ancestors 'none'");
    expect(policy).not.toMatch(/unsafe|\*|https?:|data:/);
    expect(headers.get('content-type')).toBe('text/html; charset=utf-8');
  });

  test('are not sent again to a browser that has them, and have no neighbours', async () => {
    const url = `${server.httpUrl}/console/app.js`;
    const etag = (await fetch(url)).headers.get('etag');
    expect((await fetch(url, { headers: { 'if-none-match': etag } })).status).toBe(304);
    expect((await fetch(`${server.httpUrl}/console/..%2Fvarve.js`)).status).toBe(404);
  });
});

describe('searching', () => {
  const NAMES = Array.from({ length: 23 }, (_, index) => `persistent://public/found/T-${10 + index}`);
  const search = (query) => call(`/namespaces/public/found/topic-search?${new URLSearchParams(query)}`);
  const namesIn = ({ topics }) => topics.map(({ name }) => name);
  beforeAll(async () => {
    await admin.namespaces.create('public/found', { settings: { 'retention.ms': '1h' } });
    await Promise.all(
      [...NAMES, 'non-persistent://public/found/T-10'].map((name) => admin.topics.create(name)),
    );
    await admin.topics.create('public/found/a.*ü', {
      partitions: 3,
      settings: { 'storage.class': 'tiered' },
    });
  });

  test('pages forward and back in the order of names, with a namesake that is not persistent', async () => {
    const all = NAMES.toSpliced(1, 0, 'non-persistent://public/found/T-10');
    for (const limit of [1, 10]) {
      const seen = [];
      while (seen.length < all.length) {
        const page = await search({ text: 't-', limit, ...(seen.length > 0 && { after: seen.at(-1) }) });
        expect(page).toMatchObject({ matchCount: 24, precedingCount: seen.length });
        seen.push(...namesIn(page));
      }
      expect(seen).toEqual(all);
    }
    const back = await search({ text: 't-', limit: 5, before: all[20] });
    expect([namesIn(back), back.precedingCount]).toEqual([all.slice(15, 20), 15]);
  });

  test('takes its text as it is, in any case, and gives the settings in force', async () => {
    const found = { partitions: 3, storageClass: 'tiered', retentionMs: 3_600_000, isTable: false };
    expect(await search({ text: '.*Ü' })).toMatchObject({ topics: [found], matchCount: 1 });
    expect(await search({ text: 'found' })).toEqual({ topics: [], matchCount: 0, precedingCount: 0 });
  });

  test('refuses what it cannot do', async () => {
    expect(await search({ limit: 201 })).toEqual(refusal('limit is invalid'));
    expect(await search({ text: 'x'.repeat(256) })).toEqual(refusal('text is invalid'));
    expect(await search({ after: 'a', before: 'b' })).toEqual(refusal('not both'));
    expect(await call('/namespaces/public/absent/topic-search')).toMatchObject({
      code: 'NAMESPACE_NOT_FOUND',
    });
  });
});

describe('publishing', () => {
  test.for(['ledger', 'diskless'])(
    'a consumer gets it from a %s topic, deduplicated or not',
    async (kind) => {
      await admin.topics.create(kind, { settings: { 'storage.class': kind, deduplication: true } });
      await using consumer = await client.consumer(kind, { subscription: 's' });
      expect(await publish(kind, { key: 'k', value: 'héllo', properties: { a: 'b' } })).toEqual({
        offset: 0,
      });
      expect(await publish(kind, { value: 'AP8=', encoding: 'base64' })).toEqual({ offset: 1 });
      expect(await publish(kind, { key: 'k', value: null })).toEqual({ offset: 2 });
      expect(await consumer.receive()).toMatchObject({
        key: 'k',
        value: Buffer.from('héllo'),
        properties: { a: 'b' },
      });
      expect((await consumer.receive()).value).toEqual(Buffer.from([0, 255]));
      expect((await admin.topics.read(kind, { from: 2 })).messages).toMatchObject([
        { key: 'k', value: null },
      ]);
      expect(await admin.topics.stats(kind)).toMatchObject([{ producers: [] }]);
    },
  );

  test('its properties are any names, with text', async () => {
    const properties = JSON.parse('{"__proto__":"x","constructor":""}');
    await admin.topics.create('labelled');
    expect(await publish('labelled', { value: '', properties })).toEqual({ offset: 0 });
    const [message] = (await admin.topics.read('labelled')).messages;
    expect(Object.entries(message.properties)).toEqual(Object.entries(properties));
    expect(await publish('labelled', { value: '', properties: { a: 1 } })).toEqual(
      refusal('properties.a is invalid'),
    );
    for (const wrong of ['a', ['a'], null]) {
      expect(await publish('labelled', { value: '', properties: wrong })).toEqual(
        refusal('properties is invalid'),
      );
    }
  });

  test('its content stays out of the audit trail', async () => {
    await admin.topics.create('private');
    await publish('private', { value: 'a-card-number' });
    await expect.poll(() => server.output).toContain(`POST /api/v1${TOPICS}/private/messages`);
    expect(server.output).not.toContain('a-card-number');
  });

  test('it is held to all that a producer is', async () => {
    await admin.topics.create('strict', { partitions: 2, settings: { 'max.message.bytes': '1KiB' } });
    const first = 'strict-partition-0';
    expect(await publish('absent', { value: '' })).toMatchObject({ code: 'TOPIC_NOT_FOUND' });
    expect(await publish('strict', { value: '' })).toEqual(refusal('name one of them'));
    expect(await publish(first, { value: 'x'.repeat(1025) })).toEqual(refusal('over the limit of 1024'));
    expect(await publish(first, { value: '', key: 'x'.repeat(9000) })).toEqual(refusal('8192 bytes'));
    expect(await publish(first, { value: '!!', encoding: 'base64' })).toEqual(refusal('not base64'));
    expect(await publish(first, { value: '{}', encoding: 'schema' })).toEqual(refusal('has no schema'));
    const holder = await client.producer(first, { access: 'exclusive' });
    await holder.ready();
    expect(await publish(first, { value: '' })).toEqual(refusal('exclusive producer'));
    await holder.close();
    await admin.topics.terminate('strict');
    expect(await publish(first, { value: '' })).toMatchObject({ code: 'TOPIC_TERMINATED' });
    expect(await call(`${TOPICS}/strict/offsets`)).toEqual(
      [0, 1].map((partition) => ({ partition, startOffset: 0, endOffset: 0 })),
    );
  });

  test("JSON is encoded by the topic's schema, and decoded by it on request", async () => {
    await admin.topics.create('typed', { settings: { 'schema.required': true } });
    await using consumer = await client.consumer('typed', { subscription: 's', schema: schema.avro(POINT) });
    expect(await publish('typed', { value: 'bare' })).toEqual(refusal('needs a schema'));
    expect(await publish('typed', { value: '{"x":"a"}', encoding: 'schema' })).toEqual(
      refusal('"x" must be'),
    );
    await publish('typed', { value: '{"x":-3}', encoding: 'schema' });
    expect((await consumer.receive()).value).toMatchObject({ x: -3 });
    const decodedWith = async (query) => (await call(`${TOPICS}/typed/messages${query}`)).messages[0].decoded;
    expect(await decodedWith('?decode=true')).toEqual({ schemaVersion: 0, format: 'avro', json: '{"x":-3}' });
    expect(await decodedWith('')).toBeUndefined();
  });

  test("a Protobuf value gets Confluent's prefix, and is known by it", async () => {
    await admin.topics.create('framed');
    const proto = 'syntax = "proto3"; message Point { int32 x = 1; map<int32, string> names = 2; }';
    const { id } = await call(
      '/subjects/framed-value/versions',
      { schemaType: 'PROTOBUF', schema: proto },
      '',
    );
    const json = '{"x":150,"names":{"1":"a"}}';
    expect(await publish('framed', { value: json, encoding: 'registry' })).toEqual({ offset: 0 });
    const [{ valueBase64, decoded }] = (await call(`${TOPICS}/framed/messages?decode=true`)).messages;
    const prefix = `00${id.toString(16).padStart(8, '0')}00`;
    expect(Buffer.from(valueBase64, 'base64').toString('hex')).toBe(`${prefix}08960112050801120161`);
    expect(decoded.json).toBe(json);
  });
});

describe('segments', () => {
  const segmentsOf = async (topic) => (await call(`${TOPICS}/${topic}/segments`)).segments;

  test('are followed from the bookie to the bucket, and into a compacted list', async () => {
    await admin.topics.create('moving', { settings: { 'segment.bytes': '1KiB' } });
    await publish('moving', { key: 'k', value: 'x'.repeat(2000) });
    const onBookie = { firstOffset: 0, endOffset: 1, places: ['ledger'], bookies: ['standalone'] };
    await expect.poll(() => segmentsOf('moving'), SOON).toMatchObject([{ ...onBookie, state: 'closed' }]);
    await publish('moving', { key: 'k', value: 'small' });
    await admin.topics.set('moving', { 'storage.class': 'tiered', 'local.retention.ms': 0 });
    await expect
      .poll(() => segmentsOf('moving'), SOON)
      .toMatchObject([
        { endOffset: 1, places: ['object'], bookies: [] },
        { firstOffset: 1, endOffset: 2, places: ['ledger'], state: 'open' },
      ]);
    await admin.topics.compact('moving');
    await expect
      .poll(async () => (await segmentsOf('moving'))[0], SOON)
      .toMatchObject({ state: 'compacted' });
  });

  test("a diskless topic's tail is in shared objects", async () => {
    await admin.topics.create('leaderless', { settings: { 'storage.class': 'diskless' } });
    await publish('leaderless', { value: 'x' });
    expect(await segmentsOf('leaderless')).toMatchObject([
      { endOffset: 1, places: ['shared'], state: 'open' },
    ]);
  });
});

test('a plan is what the command prints, and its curve passes through it', async () => {
  const command = launchVarve(['plan', '--write-rate', '50MB/s', '--retention', '30d', '--json']);
  const { byRetention, ...plan } = await call('/plan?write-rate=50MB/s&retention=30d');
  await command.exited;
  expect(plan).toEqual(JSON.parse(command.output));
  expect(byRetention).toContainEqual({
    retentionMs: plan.assumptions.retention,
    totals: plan.estimates.map(({ cost }) => cost.total),
  });
  expect(await call('/plan?write-rate=50')).toEqual(refusal('write-rate is invalid'));
  expect(await call('/plan?write-rate=1MB/s&zone=3')).toEqual(refusal('zone'));
});

test('the overview has a standalone server as one broker and one bookie', async () => {
  await admin.topics.create('counted');
  await publish('counted', { value: 'x' });
  const { brokers, bookies, repair } = await call('/overview');
  expect(brokers).toMatchObject([{ state: 'serving', pulsarUrl: server.pulsarUrl }]);
  expect(brokers[0].activity.published.messages).toBeGreaterThan(0);
  expect(brokers[0].activity.bundles).toHaveLength(brokers[0].bundles);
  expect([bookies, repair]).toMatchObject([[{ name: 'standalone', state: 'writable' }], undefined]);
  expect(await call('/cluster')).toEqual(refusal('varve doctor', 'ROUTE_NOT_FOUND'));
});
