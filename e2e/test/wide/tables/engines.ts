import { describe, expect, test } from 'vitest';
import { runKcat } from '../../support/kcat.ts';
import { metadataOf, onFolder, onS3, soon, TABLE, tools, totalsOf } from './stage.ts';

const DAY_MS = 86_400_000;
const START_MS = Date.parse('2026-03-01T12:00:00Z');
const COUNT = 50;

const fieldsOf = (types) =>
  Object.entries(types).map(([name, type]) => ({ name, ...(type.default === undefined ? { type } : type) }));
const ITEM = {
  type: 'record',
  name: 'Item',
  fields: fieldsOf({ sku: 'string', sizes: { type: 'array', items: 'int' } }),
};
const COMMON = {
  price: { type: 'bytes', logicalType: 'decimal', precision: 9, scale: 2 },
  total: { type: 'bytes', logicalType: 'decimal', precision: 30, scale: 4 },
  placed: { type: 'long', logicalType: 'timestamp-millis' },
  due: { type: 'int', logicalType: 'date' },
  note: ['null', 'string'],
  items: { type: 'array', items: ITEM },
  labels: { type: 'map', values: 'double' },
};
const FIRST = { type: 'record', name: 'Order', fields: fieldsOf({ id: 'int', ...COMMON }) };
const SECOND = {
  ...FIRST,
  fields: fieldsOf({ id: 'long', ...COMMON, channel: { type: ['null', 'string'], default: null } }),
};

const isoOf = (ms) => new Date(ms).toISOString().replace('.000Z', '+00:00');

/** The first day's are of the first schema. */
function orderOf(day, index) {
  const id = day === 0 ? index : 2 ** 40 * day + index;
  const timestamp = START_MS + day * DAY_MS + 1000 * index;
  const plain = {
    id,
    note: index % 2 ? null : `né ${index}`,
    items: index % 3 ? [{ sku: `s${index}`, sizes: [index, -1] }] : [],
    labels: { weight: index / 4 },
  };
  const [price, total, placed, due] = [
    `${index}.25`,
    `-1234567890123456789${index}.0001`,
    isoOf(timestamp),
    '2026-04-01',
  ];
  const channel = day === 0 ? {} : { channel: 'web' };
  const value = {
    ...plain,
    ...channel,
    price: { $decimal: price },
    total: { $decimal: total },
    placed: { $datetime: placed },
    due: { $date: due },
  };
  return {
    message: { key: `k${index}`, headers: { trace: `t${id}` }, timestamp, value },
    row: {
      ...{
        key: `k${index}`,
        headers: [{ key: 'trace', value: `t${id}` }],
        timestamp: placed,
        value: null,
        undecoded: null,
      },
      ...{ channel: null, ...channel, ...plain, price, total, placed, due },
    },
  };
}

describe.for([
  ["standalone's folder", onFolder, 'tiered'],
  ['S3', onS3, 'diskless'],
])('on %s', ([, { url, admin, server }, storageClass]) => {
  test.concurrent('pyiceberg, DuckDB and deltalake read the same exact rows across a change of schema, and a time skips files', async () => {
    const settings = { ...TABLE, 'storage.class': storageClass, 'schema.compatibility': 'backward' };
    await admin.topics.create('orders', { partitions: 2, settings });
    expect(await tools.call('engines.pyiceberg', { url, table: 'orders' })).toEqual([]);
    const expected = [];
    for (const [day, schema] of [FIRST, SECOND, SECOND].entries()) {
      const orders = Array.from({ length: COUNT }, (_, index) => orderOf(day, index));
      await tools.call('writers.pulsar_avro', {
        url: server.pulsarUrl,
        topic: 'orders',
        schema,
        messages: orders.map(({ message }) => message),
      });
      expected.push(...orders.map(({ row }) => row));
      await soon(async () => expect((await totalsOf(url, 'orders')).records).toBe(expected.length));
    }

    const rows = await tools.call('engines.pyiceberg', { url, table: 'orders' });
    const withoutPlace = rows.map(({ partition, offset, append_time, ...row }) => row);
    expect(withoutPlace.toSorted((a, b) => a.id - b.id)).toEqual(expected);
    const consumed = await runKcat(server.kafkaAddress, '-Ceq', '-t', 'orders', '-f', '%p %o %k %T\n');
    const places = rows.map(
      ({ partition, offset, key, timestamp }) => `${partition} ${offset} ${key} ${Date.parse(timestamp)}`,
    );
    expect(consumed.trimEnd().split('\n').sort()).toEqual(places.sort());

    const query = 'FROM varve."default".orders ORDER BY partition, "offset"';
    expect(await tools.call('engines.sql', { url, query })).toEqual(rows);
    const { location, schemas } = await metadataOf(url, 'orders');
    await soon(async () => expect(await tools.call('engines.delta', { location })).toEqual(rows));
    expect(schemas.map(({ fields }) => fields.find(({ name }) => name === 'id').type)).toEqual([
      'int',
      'long',
    ]);

    const filesWhere = async (where) =>
      (await tools.call('engines.planned_files', { url, table: 'orders', where })).length;
    const lastDay = `timestamp >= '${isoOf(START_MS + 2 * DAY_MS)}'`;
    for (const where of [lastDay, 'id < 100']) {
      expect(await filesWhere(where)).toBeLessThanOrEqual((await filesWhere('true')) - 4);
      expect(await tools.call('engines.pyiceberg', { url, table: 'orders', where })).toHaveLength(COUNT);
    }
  });
});
