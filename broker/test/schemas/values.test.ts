import avsc from 'avsc';
import { describe, expect, test } from 'vitest';
import { codecOf } from '../../src/schemas/values/codecs.ts';
import { ValueDecoder } from '../../src/schemas/values/value-decoder.ts';
import { encodeUnder } from '../../src/schemas/values/value-encoder.ts';

const recordOf = (fields) => ({
  type: 'record',
  name: 'R',
  fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
});
const avro = (type, format = 'avro') => ({ format, text: JSON.stringify(type) });
const numbered = (count, type) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`f${index}`, type]));
const COLOUR = { type: 'enum', name: 'Colour', symbols: ['RED', 'BLUE'] };
const PRICE = { type: 'bytes', logicalType: 'decimal', precision: 6, scale: 2 };

describe('a codec', () => {
  test("agrees with Avro's own library", () => {
    const type = recordOf({
      id: 'long',
      colour: COLOUR,
      tags: { type: 'map', values: 'int' },
      note: ['null', 'string'],
    });
    const value = { id: 7, colour: 'BLUE', tags: { a: 1 }, note: 'hi' };
    const bytes = avsc.Type.forSchema(type).toBuffer(value);
    expect(JSON.parse(codecOf(avro(type)).decode(bytes))).toEqual(value);
    expect(codecOf(avro(type)).encode(JSON.stringify(value))).toEqual(bytes);
  });

  test.each([
    ['long', '9223372036854775807'],
    ['double', '"NaN"'],
    ['bytes', '"AP8="'],
    [['null', 'int'], 'null'],
    [PRICE, '-0.05'],
    [{ type: 'int', logicalType: 'date' }, '"1969-12-31"'],
    [{ type: 'long', logicalType: 'timestamp-micros' }, '"1969-12-31T23:59:59.999001Z"'],
    [{ type: 'long', logicalType: 'local-timestamp-millis' }, '"2030-01-31T09:00:00.000"'],
    [{ type: 'array', items: { type: 'map', values: 'boolean' } }, '[{"a":true},{}]'],
  ])('gives back a %j exactly', (type, json) => {
    const codec = codecOf(avro(recordOf({ field: type })));
    expect(codec.decode(codec.encode(`{"field":${json}}`))).toBe(`{"field":${json}}`);
  });

  test('a plain value stands alone', () => {
    const codec = codecOf({ format: 'int32', text: '' });
    expect([codec.decode(Buffer.from([0, 0, 1, 0])), codec.encode('256')]).toEqual([
      '256',
      Buffer.from([0, 0, 1, 0]),
    ]);
  });

  test.each([
    ['int', '{"field":2147483648}', '"field" must be a whole number of 32 bits'],
    ['long', '{"field":1.5}', '"field" must be a whole number of 64 bits'],
    [PRICE, '{"field":1.005}', 'within its precision and scale'],
    [PRICE, '{"field":10000}', 'within its precision and scale'],
    [COLOUR, '{"field":"GREEN"}', "one of its enum's symbols"],
    [{ type: 'array', items: 'string' }, '{"field":["a",1]}', '"field.1" must be a string'],
    ['string', '{"field":"a","feild":"b"}', 'no field "feild"'],
    ['string', '{}', 'must have a value'],
    ['int', '{}', 'must have a value'],
    ['boolean', '{}', 'must have a value'],
    ['string', '[]', 'it must be an object'],
    ['string', 'null', 'must have a value'],
    ['string', '['.repeat(100_000), 'invalid under schema version 3'],
  ])('for a %j it refuses a value that does not fit (%#)', (type, json, reason) => {
    const schema = { version: 3, definition: avro(recordOf({ field: type })) };
    expect(() => encodeUnder(schema, json, 'schema')).toThrow(reason);
  });

  test('it does not encode a short text that stands for very many parts', () => {
    const wide = { ...recordOf(numbered(500, ['null', 'int'])), name: 'Wide' };
    const schema = { version: 0, definition: avro(recordOf({ list: { type: 'array', items: wide } })) };
    const json = JSON.stringify({ list: Array(201).fill({}) });
    expect(() => encodeUnder(schema, json, 'schema')).toThrow('over 100000 parts');
  });

  test('it does not make a long text from a few bytes', () => {
    const symbol = { type: 'enum', name: 'Long', symbols: ['A'.repeat(1000)] };
    const type = recordOf({ list: { type: 'array', items: symbol } });
    const bytes = avsc.Type.forSchema(type).toBuffer({ list: Array(2000).fill(symbol.symbols[0]) });
    expect(() => codecOf(avro(type)).decode(bytes)).toThrow('too long');
  });

  test('JSON is checked, and stays as it was written', () => {
    const codec = codecOf(avro(recordOf({ id: 'long' }), 'json-as-avro'));
    expect(codec.encode('{ "id": 1 }').toString()).toBe('{ "id": 1 }');
    expect(() => codec.encode('{"id":"one"}')).toThrow();
  });
});

describe('a decoder', () => {
  const decoderOver = (definitions) =>
    new ValueDecoder(
      definitions.map((_, version) => ({ version, id: 100 + version })),
      async ({ version }) => definitions[version],
    );
  const ONE = Buffer.from([2]);

  test('goes by the version that a message names, or by the id in its prefix', async () => {
    const decoder = decoderOver([avro(recordOf({ old: 'int' })), avro(recordOf({ new: 'int' }))]);
    expect(await decoder.decode(ONE, 0)).toEqual({ schemaVersion: 0, format: 'avro', json: '{"old":1}' });
    expect(await decoder.decode(Buffer.from([0, 0, 0, 0, 101, 2]), undefined)).toMatchObject({
      json: '{"new":1}',
    });
    expect(await decoder.decode(Buffer.from([0, 0, 0, 0, 9, 2]), undefined)).toBeUndefined();
    expect(await decoder.decode(ONE, undefined)).toBeUndefined();
    expect(await decoder.decode(ONE, 5)).toEqual({ problem: 'its schema has been deleted' });
  });

  test('says why it does not decode', async () => {
    const nulls = avro(recordOf({ list: { type: 'array', items: 'null' } }));
    const decoder = decoderOver([
      avro(recordOf({ text: 'string' })),
      nulls,
      { format: 'external', text: '' },
    ]);
    const problemOf = async (bytes, version) => (await decoder.decode(bytes, version)).problem;
    expect(await problemOf(ONE, 0)).toBe('it does not fit its schema');
    expect(await problemOf(Buffer.alloc(257 * 1024), 0)).toBe('it is too large to decode');
    const billionNulls = Buffer.concat([avsc.Type.forSchema('long').toBuffer(1e9), Buffer.from([0])]);
    expect(await problemOf(billionNulls, 1)).toMatch(/too large|does not fit/);
    expect(await problemOf(ONE, 2)).toBe('its schema does not say how to decode it');
  });

  test('gives up on a page after a number of failures', async () => {
    const decoder = decoderOver([avro(recordOf({ id: 'int' }))]);
    for (let count = 0; count < 25; count++) await decoder.decode(Buffer.alloc(0), 0);
    expect((await decoder.decode(ONE, 0)).problem).toContain('25 values before it');
  });

  test('is spent by small values that stand for many parts', async () => {
    const wide = { ...recordOf(numbered(900, ['null', 'int'])), name: 'Wide' };
    const decoder = decoderOver([avro(recordOf({ list: { type: 'array', items: wide } }), 'json-as-avro')]);
    const json = JSON.stringify({ list: Array(100).fill({}) });
    for (let count = 0; count < 3; count++) {
      expect(decoder.isSpent).toBe(false);
      expect((await decoder.decode(Buffer.from(json), 0)).json).toBe(json);
    }
    expect(decoder.isSpent).toBe(true);
  });

  test('parses a bounded number of schemas', async () => {
    const decoder = decoderOver(Array.from({ length: 17 }, () => avro(recordOf({ id: 'int' }))));
    for (let version = 0; version < 16; version++)
      expect((await decoder.decode(ONE, version)).json).toBe('{"id":1}');
    expect((await decoder.decode(ONE, 16)).problem).toContain('at most 16 schemas');
    expect((await decoder.decode(ONE, 0)).json).toBe('{"id":1}');
  });
});
