import { change } from '@varve/metadata';
import { expect, it } from 'vitest';
import { parseTopicName } from '../../src/catalog/names.ts';
import { Call } from '../../src/http/confluent/call.ts';
import { addConfigRoutes } from '../../src/http/confluent/config-routes.ts';
import { addDeletionRoutes } from '../../src/http/confluent/deletion-routes.ts';
import { addIdRoutes } from '../../src/http/confluent/id-routes.ts';
import { loadTranslation } from '../../src/http/confluent/schema-bodies.ts';
import { addSubjectRoutes } from '../../src/http/confluent/subject-routes.ts';
import { getSchema } from '../../src/pulsar/schemas.ts';
import { loadSchemaTools } from '../../src/schemas/schema-parser.ts';
import {
  historyPath,
  historyRecord,
  ID_COUNTER_PATH,
  idCounterRecord,
} from '../../src/schemas/schema-records.ts';
import { withCluster } from '../serving/cluster-rig.ts';

// A simulation cannot wait for a real import.
await Promise.all([loadSchemaTools(), loadTranslation()]);

const ORDERS = parseTopicName('orders');
const routes = [];
for (const addRoutes of [addSubjectRoutes, addIdRoutes, addDeletionRoutes, addConfigRoutes]) {
  addRoutes((method, path, answer) =>
    routes.push({ pattern: new RegExp(`^${method} ${path.replace(/:(\w+)/g, '(?<$1>[^/]+)')}$`), answer }),
  );
}

/** Calls a route with no socket. A refusal comes back as its code. */
function clientOf(broker) {
  return (line, body) => {
    const [target, search] = line.split('?');
    const { pattern, answer } = routes.find((route) => route.pattern.test(target));
    const query = Object.fromEntries(new URLSearchParams(search));
    const request = { caller: 'anonymous', params: { ...pattern.exec(target).groups }, query, body };
    return answer(new Call(broker, request)).catch((error) => error.errorCode ?? error.code ?? error);
  };
}

const withRegistry = (story, seed = 1) =>
  withCluster(
    async (rig) => {
      const broker = await rig.startBroker('a');
      await story({ rig, broker, call: clientOf(broker) });
    },
    { seed },
  );
const record = (name, fields) => ({ schema: JSON.stringify({ type: 'record', name, fields }) });
const avro = (...names) =>
  record(
    'R',
    names.map((name) => ({ name, type: 'int', default: 0 })),
  );
const CLASHING = record('R', [{ name: 'a', type: 'string' }]);
const pulsars = ({ schema }, format = 'avro') => ({ definition: { format, text: schema }, properties: [] });

it("shares a topic's versions with Pulsar, and keeps other subjects apart", () =>
  withRegistry(async ({ broker, call }) => {
    await broker.schemas.upload(ORDERS, pulsars(avro('a')));
    expect(await call('POST /subjects/orders-value/versions', avro('a'))).toEqual({ id: 1 });
    expect(await call('POST /subjects/orders-value/versions', avro('a', 'b'))).toEqual({ id: 2 });
    expect(await broker.schemas.get(ORDERS)).toMatchObject({ version: 1, ...pulsars(avro('a', 'b')) });
    expect(await call('POST /subjects/orders-value', avro('a'))).toEqual({
      subject: 'orders-value',
      version: 1,
      id: 1,
      ...avro('a'),
    });
    for (const subject of ['orders-key', 'orders', 'orders-partition-0-value'])
      expect(await call(`POST /subjects/${subject}/versions`, CLASHING)).toHaveProperty('id');
    expect(await call('GET /subjects?offset=1&limit=2')).toEqual(['orders-key', 'orders-partition-0-value']);
    expect(await call('GET /schemas/ids/3/versions')).toEqual([{ subject: 'orders-key', version: 1 }]);

    await broker.admin.topics.create(ORDERS, 0, {});
    await broker.admin.topics.delete(ORDERS, true);
    expect(await call('GET /subjects?deleted=true')).toEqual(['orders', 'orders-partition-0-value']);
    expect(await call('GET /schemas/ids/1')).toBe(40403);
    expect(await call('POST /subjects/orders-value/versions', avro('a'))).toEqual({ id: 6 });
  }));

it.each([1, 2, 3])('gives each schema one id of its own while brokers race (seed %i)', (seed) =>
  withRegistry(async ({ rig, call }) => {
    const other = clientOf(await rig.startBroker('b'));
    const wanted = ['x', 'y', 'z'].flatMap((subject) => ['a', 'b'].map((field) => [subject, avro(field)]));
    const register = (client) =>
      Promise.all(wanted.map(([subject, body]) => client(`POST /subjects/${subject}/versions`, body)));
    const [here, there] = await Promise.all([register(call), register(other)]);
    expect(here).toEqual(there);
    expect(here.map(({ id }) => id).sort()).toEqual([1, 2, 3, 4, 5, 6]);
    for (const [at, { id }] of here.entries())
      expect(await other(`GET /schemas/ids/${id}`)).toEqual(wanted[at][1]);
  }, seed),
);

it('deletes in two steps, and an id resolves until the second', () =>
  withRegistry(async ({ broker, call }) => {
    const subject = '/subjects/orders-value';
    for (const body of [avro('a'), avro('b')]) await call(`POST ${subject}/versions`, body);
    expect(await call(`DELETE ${subject}?permanent=true`)).toBe(40405);
    expect(await call(`DELETE ${subject}/versions/1?permanent=true`)).toBe(40407);
    expect(await call(`DELETE ${subject}/versions/latest`)).toBe(2);
    expect(await call(`DELETE ${subject}/versions/2`)).toBe(40406);
    expect(await call(`GET ${subject}/versions/2`)).toBe(40402);
    expect(await call(`DELETE ${subject}`)).toEqual([1]);
    expect([await call(`DELETE ${subject}`), await call(`GET ${subject}/versions`)]).toEqual([40404, 40401]);
    expect(await call('GET /schemas/ids/2')).toEqual(avro('b'));
    expect(await broker.schemas.forTable(ORDERS)).toMatchObject([{ registryId: 1 }, { registryId: 2 }]);

    expect(await call(`POST ${subject}/versions`, avro('b'))).toEqual({ id: 2 });
    expect(await call(`DELETE ${subject}/versions/2?permanent=true`)).toBe(2);
    expect(await call(`GET ${subject}/versions?deleted=True`)).toEqual([1, 3]);
    expect(await call('GET /schemas/ids/2')).toEqual(avro('b'));
    await call(`DELETE ${subject}`);
    expect(await call(`DELETE ${subject}?permanent=true`)).toEqual([1, 3]);
    expect(await call('GET /schemas/ids/2')).toBe(40403);
    expect(await call(`POST ${subject}/versions`, avro('b'))).toEqual({ id: 3 });
  }));

it('resolves references, and keeps what is referred to', () =>
  withRegistry(async ({ broker, call }) => {
    const referring = (version) => ({
      ...record('Order', [{ name: 'r', type: 'R' }]),
      references: [{ name: 'R', subject: 'part', version }],
    });
    await call('POST /subjects/part/versions', avro('a'));
    expect(await call('POST /subjects/orders-value/versions', referring(2))).toBe('INVALID_SCHEMA');
    expect(await call('POST /subjects/orders-value/versions', referring(-1))).toEqual({ id: 2 });
    expect(await call('GET /schemas/ids/2')).toEqual(referring(1));
    expect((await broker.schemas.get(ORDERS)).definition.text).toContain('"name":"a"');
    expect(await call('GET /subjects/part/versions/1/referencedby')).toEqual([2]);
    expect(await call('DELETE /subjects/part')).toBe(42206);
    await call('DELETE /subjects/orders-value');
    expect(await call('DELETE /subjects/part')).toEqual([1]);
    expect(await call('DELETE /subjects/part?permanent=true')).toBe(42206);
  }));

it('takes a level from the topic, then the subject, then the namespace', () =>
  withRegistry(async ({ broker, call }) => {
    const test = () =>
      call('POST /compatibility/subjects/orders-value/versions/latest?verbose=true', CLASHING);
    expect(await test()).toEqual({ is_compatible: true, messages: [] });
    await call('POST /subjects/orders-value/versions', avro('a'));
    expect(await test()).toEqual({
      is_compatible: false,
      messages: [expect.stringContaining('version 1 writes')],
    });
    expect(await call('GET /config/orders-value')).toBe(40408);
    await call('PUT /config', { compatibility: 'NONE' });
    expect(await test()).toMatchObject({ is_compatible: true });
    await call('PUT /config/orders-value', { compatibility: 'BACKWARD' });
    await broker.admin.topics.create(ORDERS, 0, {});
    await expect(broker.schemas.admitProducer(ORDERS, pulsars(CLASHING))).rejects.toThrow('version 0 writes');
    await call('PUT /config/orders-value', { compatibility: 'FORWARD' });
    expect(await broker.catalog.settingsOf(ORDERS)).toMatchObject({ 'schema.compatibility': 'forward' });
    expect(await call('DELETE /config/orders-value')).toEqual({ compatibilityLevel: 'FORWARD' });
    expect(await call('GET /config/orders-value?defaultToGlobal=true')).toEqual({
      compatibilityLevel: 'NONE',
    });
  }));

it('serves known schemas from a read-only broker, and changes nothing there', () =>
  withRegistry(async ({ rig, call }) => {
    const reader = clientOf(await rig.startBroker('b', {}, { readOnly: true }));
    await call('POST /subjects/s/versions', avro('a'));
    expect(await reader('POST /subjects/s/versions', avro('a'))).toEqual({ id: 1 });
    expect(await reader('POST /subjects/s/versions', avro('b'))).toBe('NOT_ALLOWED');
    expect(await reader('DELETE /subjects/s')).toBe('NOT_ALLOWED');
    expect(await reader('PUT /config/s', { compatibility: 'NONE' })).toBe('NOT_ALLOWED');
  }));

it('gives an id to a version that has none, and stops at the last id', () =>
  withRegistry(async ({ rig, broker, call }) => {
    await broker.schemas.upload(ORDERS, pulsars(avro('a')));
    const { value, version } = await rig.records.getLatest(historyRecord, historyPath(ORDERS));
    const entries = value.entries.map(({ id, ...entry }) => entry);
    await rig.records.commit([
      change.put(historyRecord, historyPath(ORDERS), { ...value, entries }, version),
      change.put(idCounterRecord, ID_COUNTER_PATH, { next: 2 ** 31 - 1 }, 0),
    ]);
    expect(await call('GET /subjects/orders-value/versions/1')).toMatchObject({ id: 2 ** 31 - 1 });
    expect(await call(`GET /schemas/ids/${2 ** 31 - 1}`)).toEqual(avro('a'));
    expect(await call('POST /subjects/orders-value/versions', avro('b'))).toBe('NOT_ALLOWED');
  }));

it("tells each protocol's clients of a format that only the other has", () =>
  withRegistry(async ({ broker, call }) => {
    await call('POST /subjects/orders-value/versions', { schemaType: 'JSON', schema: '{"type":"object"}' });
    const { schema } = await getSchema(broker, { topic: 'orders' });
    expect(schema).toMatchObject({ type: 'none', schemaData: Buffer.alloc(0) });
    await expect(broker.schemas.admitConsumer(ORDERS, pulsars(avro('a')))).rejects.toThrow('is json-schema');
    await broker.schemas.upload(parseTopicName('texts'), pulsars({ schema: '' }, 'string'));
    expect(await call('GET /subjects/texts-value/versions/1')).toBe(42201);
  }));

it('refuses bad requests', () =>
  withRegistry(async ({ call }) => {
    await call('POST /subjects/s/versions', avro('a'));
    const references = Array(51).fill({ name: 'R', subject: 's', version: 1 });
    for (const more of [{ schema: 3 }, { schemaType: 'XML' }, { ruleSet: {} }, { id: 9 }, { references }])
      expect(await call('POST /subjects/s/versions', { ...avro('b'), ...more })).toBe(42201);
    for (const schema of ['{', ' '.repeat(600_000)])
      expect(await call('POST /subjects/s/versions', { schema })).toBe('INVALID_SCHEMA');
    for (const subject of ['x'.repeat(262), ':.context:s', '\0'])
      expect(await call(`GET /subjects/${subject}/versions`)).toBe(42208);
    for (const version of ['0', 'first', '1e0'])
      expect(await call(`GET /subjects/s/versions/${version}`)).toBe(42202);
    for (const id of ['0', '-1', '2', '9999999999', 'one'])
      expect(await call(`GET /schemas/ids/${id}`)).toBe(40403);
    expect(await call('POST /subjects/s', avro('b'))).toBe(40403);
    expect(await call('PUT /config', { compatibility: 'SIDEWAYS' })).toBe(42203);
    expect(await call('PUT /config', { normalize: true })).toBe(42205);
  }));
