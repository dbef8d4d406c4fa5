import { expect, it } from 'vitest';
import { describeVersion, uploadedSchema } from '../../src/http/pulsar/schema-bodies.ts';
import { joinParts, schemaDataOf } from '../../src/pulsar/schema-data.ts';
import { decodeSchemaVersion, encodeSchemaVersion, schemaOf } from '../../src/pulsar/schemas.ts';

const NOTHING = Buffer.alloc(0);
const propertiesOf = (object) => Object.entries(object).map(([key, value]) => ({ key, value }));
const given = (type, schemaData, properties = {}) =>
  schemaOf({ name: '', type, schemaData, properties: propertiesOf(properties) });

it('takes bytes and AUTO_CONSUME as no schema', () => {
  expect([given('none', NOTHING), given('autoConsume', NOTHING)]).toEqual([undefined, undefined]);
});

it('writes a version as eight bytes, high first', () => {
  expect(encodeSchemaVersion(258).toString('hex')).toBe('0000000000000102');
  expect(decodeSchemaVersion(encodeSchemaVersion(258))).toBe(258);
  expect([NOTHING, Buffer.alloc(8, 0xff), Buffer.alloc(3)].map(decodeSchemaVersion)).toEqual(
    Array(3).fill(undefined),
  );
});

it('reads a pair inside a pair, and writes it back', () => {
  const data = joinParts(NOTHING, joinParts(Buffer.from('"int"'), NOTHING));
  const { definition } = given('keyValue', data, {
    'key.schema.type': 'STRING',
    'value.schema.type': 'KEY_VALUE',
    'value.schema.properties': '{"key.schema.type":"AVRO"}',
  });
  expect(definition.value).toMatchObject({
    key: { format: 'avro', text: '"int"' },
    value: { format: 'bytes' },
  });
  expect(schemaDataOf(definition)).toEqual(data);
  expect(() => given('keyValue', data.subarray(0, 9))).toThrow('cut short');
});

it('gives back over HTTP the pair that was uploaded', () => {
  const upload = {
    type: 'KEY_VALUE',
    schema: '{"key":"","value":{"type":"array","items":"int"}}',
    properties: { 'key.schema.type': 'STRING', 'value.schema.type': 'AVRO' },
  };
  const described = describeVersion({ ...uploadedSchema(JSON.stringify(upload)), version: 3, createdAt: 9 });
  const { schema: data, ...rest } = upload;
  expect(described).toEqual({ ...rest, data, version: 3, timestamp: 9 });
});

it('keeps a property of any name', () => {
  const { properties } = uploadedSchema('{"type":"STRING","properties":{"__proto__":"a","none":null}}');
  expect(properties).toEqual([{ key: '__proto__', value: 'a' }]);
});

it.each([
  [undefined, 'the body is invalid'],
  ['{', 'the body is not JSON'],
  ['{"schema":""}', 'type is invalid'],
  ['{"type":"AVRO","schema":{}}', 'schema is invalid'],
  ['{"type":"STRING","properties":{"a":1}}', 'properties.a is invalid'],
  ['{"type":"XML"}', 'its type "XML" is not one of'],
  ['{"type":"KEY_VALUE","schema":"{}"}', 'with a key and a value'],
])('refuses the body %s', (body, reason) => {
  expect(() => uploadedSchema(body)).toThrow(reason);
});
