import { parquetMetadata } from 'hyparquet';
import { expect, test } from 'vitest';
import { kafkaEntry, pulsarEntry, seenIn } from './batches.ts';
import { convert } from './one-file.ts';
import { avro, encoded, protobufOf, record, rowsOf } from './schemas.ts';

const WIDTH = 900;
const numbers = Array.from({ length: WIDTH }, (_, index) => index + 1);
const wide = (type) => record('Wide', Object.fromEntries(numbers.map((number) => [`f${number}`, type])));
const times = (count, text) => Array(count).fill(text);

test('a batch of very many cells is several row groups, and keeps its columns', async () => {
  const definition = avro({ id: 'int', wide: ['null', wide('int')] });
  const messages = Array.from({ length: 1500 }, (_, id) => ({
    payload: encoded(definition, { id, wide: null }),
  }));
  const converted = await convert([await pulsarEntry(messages, { version: 0 })], [definition]);
  const groups = parquetMetadata(new Uint8Array(converted.file).buffer).row_groups;
  expect(groups.map(({ num_rows }) => Number(num_rows))).toEqual([1099, 401]);
  expect((await converted.rows()).map(({ id, value }) => value ?? id)).toEqual([...messages.keys()]);
  expect(await seenIn((await converted.replayed())[0])).toEqual(await seenIn(converted.entries[0]));
});

const listOf = (items) => ({ list: { type: 'array', items } });
// The count of 100,000 items, and each of them.
const avroList = (item) =>
  Buffer.concat([Buffer.from('c09a0c', 'hex'), Buffer.alloc(100_000, item), Buffer.of(0)]);
const message = (name, field) => ({ name, field });
const protobuf = protobufOf({
  name: 'a.proto',
  syntax: 'proto3',
  messageType: [
    message('T', [
      { number: 1, name: 'list', type: 'TYPE_MESSAGE', typeName: '.Wide', label: 'LABEL_REPEATED' },
    ]),
    message(
      'Wide',
      numbers.map((number) => ({ number, name: `f${number}`, type: 'TYPE_INT32', label: 'LABEL_OPTIONAL' })),
    ),
  ],
}).definition;

test.for([
  ['Avro with null items', avro(listOf(['null', wide('int')])), avroList(0), [0]],
  ['Avro with many other fields', avro({ ...listOf('int'), wide: wide('null') }), avroList(2), [0]],
  ['JSON', avro(listOf(wide('int')), 'json-as-avro'), `{"list":[${times(100_000, '{}')}]}`, '{"list":[]}'],
  ['Protobuf', protobuf, Buffer.alloc(2_000_000, '0a00', 'hex'), []],
])(
  '%s whose list would make too many cells is kept raw, and its neighbour is not',
  async ([, definition, large, small]) => {
    const { rows } = await rowsOf(
      [definition],
      [
        [0, large],
        [0, small],
      ],
    );
    expect(rows).toMatchObject([
      { undecoded: 'too large', isRaw: true },
      { undecoded: null, isRaw: false },
    ]);
  },
);

const decimal = { type: 'bytes', logicalType: 'decimal', precision: 22, scale: 2 };
const zeros = '0'.repeat(1_000_000);

test.for([
  ['an Avro decimal', avro({ n: decimal }), encoded(avro({ n: 'bytes' }), { n: Buffer.alloc(1_000_000, 7) })],
  ['a JSON decimal', avro({ n: decimal }, 'json-as-avro'), `{"n":1.${zeros}1}`],
  ['a JSON long', avro({ n: 'long' }, 'json-as-avro'), `{"n":1${zeros}1}`],
])('%s of a megabyte does not fit, and holds nothing up', async ([, definition, value]) => {
  expect((await rowsOf([definition], [[0, value]])).rows).toMatchObject([
    { undecoded: 'does not fit its schema' },
  ]);
});

test('Avro whose records double at each level below the deepest column is not decoded', async () => {
  let type = record('R0', { a: 'null' });
  for (let level = 1; level <= 40; level++) type = record(`R${level}`, { a: type, b: `R${level - 1}` });
  for (let level = 0; level < 16; level++) type = record(`W${level}`, { inner: type });
  const { rows } = await rowsOf([avro({ id: 'int', type })], [[0, [2]]]);
  expect(rows).toMatchObject([{ undecoded: 'unsupported schema', isRaw: true }]);
});

test.for([1, 3])('a Kafka batch with over a million headers in %i records is kept whole', async (count) => {
  const headers = Array(1_200_000 / count).fill([Buffer.alloc(0), null]);
  const entry = await kafkaEntry(Array(count).fill({ value: Buffer.from('v'), headers }));
  const converted = await convert([entry]);
  expect(await converted.rows()).toMatchObject(Array(count).fill({ undecoded: 'too large' }));
  expect((await converted.replayed())[0].payload.equals(entry.payload)).toBe(true);
});
