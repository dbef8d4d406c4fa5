import { fromJson, toBinary } from '@bufbuild/protobuf';
import { parquetMetadata } from 'hyparquet';
import { describe, expect, test } from 'vitest';
import { kafkaEntry, pulsarEntry } from './batches.ts';
import { convert } from './one-file.ts';
import { avro, encoded, outlineOf, protobufOf, record, rowsOf } from './schemas.ts';

describe('a schema that changes', () => {
  test('adds, widens and renames columns, keeps those that it drops, and gives another type another column', async () => {
    const first = avro({ count: 'int', old: 'string', gone: 'boolean', code: 'string', ratio: 'float' });
    const second = avro({
      count: 'long',
      renamed: { type: 'string', aliases: ['old'] },
      code: 'int',
      ratio: 'double',
      added: 'string',
    });
    const { rows, columns } = await rowsOf(
      [first, second],
      [
        [0, encoded(first, { count: 1, old: 'a', gone: true, code: 'x', ratio: 0.5 })],
        [1, encoded(second, { count: 2 ** 40, renamed: 'b', code: 7, ratio: 0.1, added: 'new' })],
      ],
    );
    expect(outlineOf(columns)).toEqual([
      '12 count long',
      '13 renamed string',
      '14 gone boolean',
      '15 code string',
      '16 ratio double',
      '17 code_2 int',
      '18 added string',
    ]);
    expect(rows).toMatchObject([
      { count: 1n, old: 'a', gone: true, code: 'x', code_2: null, ratio: 0.5, added: null, isRaw: false },
      {
        count: 2n ** 40n,
        old: 'b',
        gone: null,
        code: null,
        code_2: 7,
        ratio: 0.1,
        added: 'new',
        isRaw: false,
      },
    ]);
  });

  test('leaves a renamed column to its new name, when the old one comes back beside it', async () => {
    const definitions = [
      avro({ price: 'int' }),
      avro({ cost: { type: 'int', aliases: ['price'] } }),
      avro({ price: 'int', cost: 'int' }),
    ];
    const { rows, columns } = await rowsOf(definitions, [
      [0, [2]],
      [1, [4]],
      [2, [6, 8]],
    ]);
    expect(outlineOf(columns)).toEqual(['12 cost int', '13 price_2 int']);
    expect(rows.map(({ price, price_2 }) => [price, price_2])).toEqual([
      [1, null],
      [2, null],
      [4, 3],
    ]);
  });

  test('still decodes JSON that names no schema by an older one, if that suits it better', async () => {
    const definitions = [
      avro({ id: 'int', gone: 'int' }, 'json-as-avro'),
      avro({ id: 'int', added: 'int' }, 'json-as-avro'),
    ];
    const texts = ['{"id":1,"gone":2}', '{"gone":2,"id":1}', '{"id":1,"added":3}', '{"id":"x"}'];
    const { rows } = await rowsOf(
      definitions,
      texts.map((text) => [undefined, text]),
    );
    expect(rows).toMatchObject([
      { gone: 2, isRaw: false },
      { gone: 2, isRaw: true },
      { added: 3, isRaw: false },
      { undecoded: 'does not fit its schema' },
    ]);
  });

  test('leaves the partition field its name', async () => {
    const { columns } = await rowsOf([avro({ timestamp_day: 'int' })], [[0, [2]]]);
    expect(outlineOf(columns)).toEqual(['12 value_timestamp_day int']);
  });

  test("never takes a name of the table's own, nor one that differs only in case", async () => {
    const definition = avro({ timestamp: 'int', Key: 'int', a: 'int', A: 'int', ['__proto__']: 'int' });
    const { rows, columns } = await rowsOf([definition], [[0, [2, 4, 6, 8, 10]]]);
    expect(columns.slice(8).map(({ name }) => name)).toEqual([
      'value_timestamp',
      'value_Key',
      'a',
      'A_2',
      '__proto__',
    ]);
    expect(rows).toMatchObject([{ value_timestamp: 1, value_Key: 2, a: 3, A_2: 4, isRaw: false }]);
  });

  test('that would make too many columns makes none, and its records are kept raw', async () => {
    let type = record('L0', { a: 'int', b: 'int' });
    for (let level = 1; level < 14; level++) type = record(`L${level}`, { a: type, b: `L${level - 1}` });
    const { rows, columns } = await rowsOf([avro({ tree: type })], [[0, 'x']]);
    expect([outlineOf(columns), rows]).toMatchObject([
      [],
      [{ undecoded: 'unsupported schema', isRaw: true }],
    ]);
  });
});

describe('Avro', () => {
  test('keeps a long of 64 bits, and a type within itself', async () => {
    const definition = avro({ id: 'long', next: ['null', 'T'] });
    const { rows } = await rowsOf([definition], [[0, Buffer.from('feffffffffffffffff01020400', 'hex')]]);
    expect(rows).toMatchObject([{ id: 2n ** 63n - 1n, next: Uint8Array.of(4, 0), isRaw: false }]);
  });

  test.for(['int', { type: 'int', logicalType: 'date' }])(
    'an %j of over 32 bits costs only its own row its columns',
    async (type) => {
      const values = [[2], [0x80, 0x80, 0x80, 0x80, 0x40], [4]].map((bytes) => [0, bytes]);
      const { rows } = await rowsOf([avro({ n: type })], values);
      expect(rows.map(({ n, undecoded }) => [n !== null, undecoded])).toEqual([
        [true, null],
        [false, 'does not fit its schema'],
        [true, null],
      ]);
    },
  );

  test('a chunk that has NaN has no bounds in the footer', async () => {
    const definition = avro({ some: 'double', none: 'double' });
    const payloads = [1, Number.NaN].map((some) => ({ payload: encoded(definition, { some, none: 5 }) }));
    const { file } = await convert([await pulsarEntry(payloads, { version: 0 })], [definition]);
    const chunks = parquetMetadata(new Uint8Array(file).buffer).row_groups[0].columns.slice(-2);
    expect(chunks.map(({ meta_data }) => meta_data.statistics.max_value)).toEqual([undefined, 5]);
  });

  test('keeps raw what does not fit, however many items it claims, and both of what is not canonical', async () => {
    const definition = avro({ items: { type: 'array', items: 'null' }, count: 'int' });
    const values = ['feffffffffff1f', '', '0002ff', '008200', '0002'].map((hex) => [
      0,
      Buffer.from(hex, 'hex'),
    ]);
    const { rows } = await rowsOf([definition], [...values, [5, 'x'], [undefined, 'y']]);
    expect(rows.map(({ count, undecoded, isRaw }) => [count, undecoded, isRaw])).toEqual([
      ...Array(3).fill([null, 'does not fit its schema', true]),
      [1, null, true],
      [1, null, false],
      ...Array(2).fill([null, 'no schema', true]),
    ]);
  });
});

describe('JSON', () => {
  const price = { type: 'bytes', logicalType: 'decimal', precision: 22, scale: 2 };
  const definition = avro(
    {
      id: 'long',
      name: ['null', 'string'],
      score: 'double',
      tags: { type: 'array', items: 'string' },
      at: ['null', record('At', { x: 'int' })],
    },
    'json-as-avro',
  );

  test.for([
    ['JavaScript', '{"id":1,"name":"é","score":2,"tags":["a","b"],"at":null}'],
    ['Jackson', '{"id":1,"score":2.0,"tags":[],"at":{"x":3}}'],
    ['Python', '{"id": 1, "name": "\\u00e9", "score": 2.0, "tags": ["a", "b"], "at": null}'],
    [
      "Pulsar's Python client",
      '{\n "id": 1,\n "name": null,\n "score": 2.0,\n "tags": [\n  "a"\n ],\n "at": {\n  "x": 3\n }\n}',
    ],
  ])('as %s writes it is kept in its columns alone', async ([, text]) => {
    expect((await rowsOf([definition], [[0, text]])).rows).toMatchObject([
      { id: 1n, score: 2, isRaw: false },
    ]);
  });

  test('in another order, with more fields or with a byte order mark is kept both ways', async () => {
    const texts = ['{"score":2,"id":1}', '{"id":1,"score":2,"more":true}', '\uFEFF{"id":1,"score":2}\r\n'];
    const { rows } = await rowsOf(
      [definition],
      texts.map((text) => [undefined, text]),
    );
    expect(rows).toMatchObject(Array(3).fill({ id: 1n, score: 2, undecoded: null, isRaw: true }));
  });

  test('of no one type has its numbers as they were written', async () => {
    const texts = ['1e400', '0.12345678901234567890123'];
    const values = texts.map((text) => [0, `{"any":${text}}`]);
    const { rows } = await rowsOf([avro({ any: ['string', 'double'] }, 'json-as-avro')], values);
    expect(rows).toMatchObject(texts.map((any) => ({ any, isRaw: false })));
  });

  test('rounds no long and no decimal', async () => {
    const texts = [
      '{"id":9007199254740993,"price":12345678901234567890.10}',
      '{"id":1.5}',
      '{"price":1.234}',
      '{"id":9223372036854775808}',
    ];
    const { rows } = await rowsOf(
      [avro({ id: 'long', price }, 'json-as-avro')],
      texts.map((text) => [0, text]),
    );
    expect(rows).toMatchObject([
      { id: 9007199254740993n, isRaw: false },
      ...Array(3).fill({ id: null, undecoded: 'does not fit its schema' }),
    ]);
  });
});

test("Protobuf's fields are columns, from Pulsar and within Confluent's frame", async () => {
  const field = (number, name, type, more = {}) => ({
    number,
    name,
    type: `TYPE_${type}`,
    label: 'LABEL_OPTIONAL',
    ...more,
  });
  const repeated = { label: 'LABEL_REPEATED' };
  const { definition, type } = protobufOf({
    name: 'a.proto',
    syntax: 'proto3',
    dependency: ['google/protobuf/timestamp.proto'],
    enumType: [
      {
        name: 'Colour',
        value: [
          { name: 'RED', number: 0 },
          { name: 'BLUE', number: 1 },
        ],
      },
    ],
    messageType: [
      {
        name: 'T',
        field: [
          field(1, 'id', 'UINT64'),
          field(2, 'colour', 'ENUM', { typeName: '.Colour' }),
          field(3, 'at', 'MESSAGE', { typeName: '.google.protobuf.Timestamp' }),
          field(4, 'sizes', 'SINT32', repeated),
          field(5, 'labels', 'MESSAGE', { typeName: '.T.LabelsEntry', ...repeated }),
          field(6, 'next', 'MESSAGE', { typeName: '.T' }),
        ],
        nestedType: [
          {
            name: 'LabelsEntry',
            field: [field(1, 'key', 'STRING'), field(2, 'value', 'UINT32')],
            options: { mapEntry: true },
          },
        ],
      },
    ],
  });
  const json = {
    id: '7',
    colour: 'BLUE',
    at: '1969-12-31T23:59:59.500Z',
    sizes: [-1, 2],
    labels: { a: 4_000_000_000 },
    next: { id: '1' },
  };
  const value = toBinary(type, fromJson(type, json));
  const expected = {
    id: 7,
    colour: 'BLUE',
    at: new Date(-500),
    sizes: [-1, 2],
    labels: { a: 4_000_000_000n },
    next: Uint8Array.of(8, 1),
  };
  const { rows } = await rowsOf(
    [definition],
    [
      [0, value],
      [0, ''],
      [0, [...value, 0x78, 1]],
    ],
  );
  expect(rows).toMatchObject([
    { ...expected, isRaw: false },
    { id: 0, colour: 'RED', sizes: [], isRaw: false },
    { ...expected, isRaw: true },
  ]);

  const entry = await kafkaEntry([{ value: Buffer.concat([Buffer.alloc(6), value]) }]);
  expect(await (await convert([entry], [definition])).rows()).toMatchObject([{ ...expected, value: null }]);
});

test.for([
  ['string', Buffer.from('\uFEFFé'), 'é'],
  ['int16', Buffer.of(0xff, 0xfe), -2],
  ['double', Buffer.from('3ff8000000000000', 'hex'), 1.5],
  ['timestamp', Buffer.from('00000000000003e8', 'hex'), new Date(1000)],
])("Pulsar's %s is the column data", async ([format, value, data]) => {
  expect((await rowsOf([{ format, text: '' }], [[0, value]])).rows).toMatchObject([{ data, isRaw: false }]);
});
