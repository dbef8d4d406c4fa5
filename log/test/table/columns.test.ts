import { create, createFileRegistry, fromJson, toBinary } from '@bufbuild/protobuf';
import {
  FileDescriptorProtoSchema,
  FileDescriptorSetSchema,
  file_google_protobuf_timestamp,
} from '@bufbuild/protobuf/wkt';
import avsc from 'avsc';
import { describe, expect, test } from 'vitest';
import { kafkaEntry, pulsarEntry, seenIn } from './batches.ts';
import { convert } from './one-file.ts';

const record = (name, fields) => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([field, type]) => ({
    name: field,
    ...(type.aliases ? type : { type }),
  })),
});
const avro = (fields, format = 'avro') => ({ format, text: JSON.stringify(record('T', fields)) });
const encoded = ({ text }, value) => avsc.Type.forSchema(JSON.parse(text)).toBuffer(value);
const outlineOf = (columns) => columns.slice(8).map(({ id, name, kind }) => `${id} ${name} ${kind}`);

/** Each value is `[version, bytes]`. They must all be replayed as they were. */
async function rowsOf(definitions, values) {
  const entries = values.map(([version, value]) =>
    pulsarEntry([{ payload: Buffer.from(value) }], { version }),
  );
  const converted = await convert(await Promise.all(entries), definitions);
  expect(await Promise.all((await converted.replayed()).map(seenIn))).toEqual(
    await Promise.all(converted.entries.map(seenIn)),
  );
  const rows = (await converted.rows()).map(({ value, ...row }) => ({ ...row, isRaw: value !== null }));
  return { rows, columns: converted.columns };
}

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
  const file = fromJson(FileDescriptorProtoSchema, {
    ...{ name: 'a.proto', syntax: 'proto3', dependency: ['google/protobuf/timestamp.proto'] },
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
  const set = create(FileDescriptorSetSchema, { file: [file_google_protobuf_timestamp.proto, file] });
  const fileDescriptorSet = Buffer.from(toBinary(FileDescriptorSetSchema, set)).toString('base64');
  const definition = {
    format: 'protobuf-descriptors',
    text: JSON.stringify({ fileDescriptorSet, rootMessageTypeName: 'T' }),
  };
  const type = createFileRegistry(set).getMessage('T');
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
