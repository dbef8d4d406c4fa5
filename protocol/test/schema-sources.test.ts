import { create, toBinary } from '@bufbuild/protobuf';
import { FileDescriptorProtoSchema } from '@bufbuild/protobuf/wkt';
import { expect, it } from 'vitest';
import { parseSchema, readingObstacle } from '../src/schema/index.ts';
import { selfContained, sourceFor } from '../src/schema/registry/index.ts';
import { frameOf, tabledMessagesOf, valueFormatOf } from '../src/table/index.ts';

const define = (type, source, references = {}) =>
  selfContained(
    type,
    source,
    Object.entries(references).map(([name, definition]) => ({ name, definition })),
  );
const proto = (text, references) => define('PROTOBUF', `syntax = "proto3"; ${text}`, references);
const fingerprintOf = (definition) => parseSchema(definition).fingerprint;
const obstacle = (reader, writer) =>
  readingObstacle({ schema: parseSchema(reader), label: 'R' }, { schema: parseSchema(writer), label: 'W' });

const REFERENCES = { 'state.proto': proto('package common; enum State { NEW = 0; PAID = 1; }') };
const ORDER = proto(
  `package shop.v1;
  import "state.proto";
  import "google/protobuf/timestamp.proto";
  import "confluent/type/decimal.proto";
  option java_package = "com.example";
  message Line { string sku = 1 [(confluent.field_meta) = { doc: "x" }]; }
  message Order {
    optional string note = 1;
    map<string, Line> by_sku = 2;
    oneof payer { int64 account = 3; Card card = 4; }
    common.State state = 5;
    google.protobuf.Timestamp at = 6;
    repeated sint32 sizes = 7 [packed = false];
    confluent.type.Decimal price = 8;
    reserved 9;
    message Card { bytes token = 1; }
  }
  service Orders { rpc Place (Order) returns (Line); }`,
  REFERENCES,
);

it.each([
  ['proto3', ORDER],
  [
    'map-entry',
    proto(`import public "google/protobuf/api.proto"; import "google/protobuf/descriptor.proto";
    message A {
      repeated .A.MEntry m = 1;
      message MEntry { option map_entry = true; string key = 1; .google.protobuf.Api value = 2; }
      message B {}
    }`),
  ],
  [
    'proto2',
    define(
      'PROTOBUF',
      'message A { required int32 a = 1 [default = 4]; optional string b = 2 [default = "x"]; }',
    ),
  ],
])('a %s file is one schema as text, as a descriptor, and printed again', (_, definition) => {
  for (const serialized of [true, false]) {
    const source = sourceFor(definition, undefined, serialized);
    expect(source.includes('message ')).toBe(!serialized);
    expect(fingerprintOf(define('PROTOBUF', source, REFERENCES))).toBe(fingerprintOf(definition));
  }
});

it.each([
  ["Kafka Connect's", '{ params: [{ key: "a", value: "}" }, { key: \'b\' }] /* } */ }'],
  ["a validator's", '{ in: [], [some.extension] { a: 1 } }'],
  ['a huge one', `{ ${'a: 1 '.repeat(100_000)} }`],
])("passes over an option's value in braces: %s", (_, value) => {
  const plain = proto('message A { string a = 1; string b = 2; }');
  const given = proto(`message A { string a = 1 [(meta) = ${value}]; string b = 2/* = { */; }`);
  expect(fingerprintOf(given)).toBe(fingerprintOf(plain));
});

it('takes or refuses each damaged descriptor, and never fails otherwise', () => {
  const whole = Buffer.from(sourceFor(ORDER, undefined, true), 'base64');
  const outcomes = new Set();
  for (const at of whole.keys()) {
    const damaged = Buffer.from(whole.with(at, whole[at] ^ 0x50));
    try {
      const definition = define('PROTOBUF', damaged.toString('base64'), REFERENCES);
      parseSchema(definition);
      outcomes.add(typeof sourceFor(definition, undefined, false));
    } catch (error) {
      outcomes.add(error.code ?? error.stack);
    }
  }
  expect(outcomes).toEqual(new Set(['string', 'MALFORMED']));
});

it('looks up many names from deep in a package without delay', () => {
  const field = Array.from({ length: 5000 }, (_, at) => ({
    name: `f${at}`,
    number: at + 1,
    typeName: 'google.protobuf.Any',
  }));
  const file = create(FileDescriptorProtoSchema, {
    package: `${'a.'.repeat(490)}a`,
    dependency: ['google/protobuf/any.proto'],
    messageType: [{ name: 'A', field }],
  });
  const before = process.cpuUsage();
  define('PROTOBUF', Buffer.from(toBinary(FileDescriptorProtoSchema, file)).toString('base64'));
  expect(process.cpuUsage(before).user / 1000).toBeLessThan(3000);
});

it('finds the message that a frame names, and gives columns to the likely ones', () => {
  const schema = parseSchema(ORDER);
  const fieldsAt = (...indexBytes) => {
    const frame = frameOf(Buffer.from([0, 0, 0, 0, 7, ...indexBytes]), 'protobuf-file');
    return (
      frame && valueFormatOf(schema, frame.message)?.form.children.map(({ name, kind }) => `${name} ${kind}`)
    );
  };
  expect(fieldsAt(0)).toEqual(['sku string']);
  expect(fieldsAt(2, 2)).toEqual([
    ...['note string', 'by_sku map', 'account long', 'card struct'],
    ...['state string', 'at timestamptz', 'sizes list', 'price struct'],
  ]);
  expect(fieldsAt(4, 2, 0)).toEqual(['token binary']);
  for (const bad of [[], [2], [1], [2, 1], [2, 8], [4, 2, 2], [0xff, 0xff, 0xff, 0xff]])
    expect(fieldsAt(...bad), String(bad)).toBeUndefined();
  expect(tabledMessagesOf(schema)).toEqual([[1], [0]]);
});

it("compares every message of a file, and with Pulsar's one message", () => {
  const one = proto('message A { int32 a = 1; }');
  const two = proto('message A { int64 a = 1; } message B { string b = 1; }');
  expect(obstacle(two, one)).toBeUndefined();
  expect(obstacle(one, two)).toBe('the message "B" is in W, but not in R');
  expect(obstacle(proto('message A {} message B { int32 b = 1; }'), two)).toContain(
    'is string in W, but int32 in R',
  );
  const pulsars = { ...one, format: 'protobuf-descriptors' };
  expect([obstacle(pulsars, two), obstacle(two, pulsars)]).toEqual([undefined, undefined]);
  expect(obstacle(pulsars, proto('message A { string a = 1; }'))).toContain('is string in W');
});

it.each([
  ['message A {', 'neither .proto text nor'],
  ['AAAA/w==', 'neither .proto text nor'],
  ['message A { optional B b = 1; }', 'unknown type "B"'],
  ['message A { optional int32 a = 1; optional int32 b = 1; }', 'duplicate id'],
  ['message A { optional int32 a = 999999999999; }', 'number of "a" is not from 1 to'],
  ['enum E { A = 2147483648; }', 'number of "A" is not from'],
  ['import "gone.proto";', 'imports "gone.proto", which is not among'],
  ['edition = "2023";', 'editions are supported only'],
  ['message A { optional group G = 1 {} }', 'group "G"'],
  ['message A {'.repeat(31), 'nested more than 30'],
  [`option a = "${'\\"'.repeat(200_000)}`, 'a " that is never closed'],
  ['option a = { b: {} ;', 'value that is never closed'],
  ['option a = {\n}; /*\n*/ nonsense', 'line 3'],
  ['option a = 1;'.repeat(5001), 'more than 5000 statements'],
])('refuses bad .proto text %#', (text, problem) => {
  expect(() => parseSchema(define('PROTOBUF', text))).toThrow(problem);
});

it("defines each of Avro's referenced types once, where it is first used", () => {
  const record = (name, fields) => ({
    type: 'record',
    name,
    fields: Object.entries(fields).map(([field, type]) => ({ name: field, type })),
  });
  const avro = (json, references) => define('AVRO', JSON.stringify(json), references);
  const unit = { type: 'enum', name: 'Unit', namespace: 'base', symbols: ['KG'] };
  const weight = avro(record('base.Weight', { unit: 'Unit' }), { 'base.Unit': avro(unit) });
  const orderOf = (first, second) =>
    record('shop.Order', { unit: first, net: ['null', second], gross: 'base.Weight' });
  const linked = avro(orderOf('base.Unit', 'base.Weight'), {
    'base.Weight': weight,
    'base.Unit': avro(unit),
  });
  expect(fingerprintOf(linked)).toBe(
    fingerprintOf(avro(orderOf(unit, record('base.Weight', { unit: 'Unit' })))),
  );
  expect(() => parseSchema(avro(orderOf('base.Gone', 'base.Weight'), { weight }))).toThrow('unknown type');
  expect(() => avro(record(`${'a'.repeat(1024)}.R`, {}), { weight })).toThrow('more than 1024 characters');
  expect(() => avro('int', { order: ORDER })).toThrow('is not of the type AVRO');
});
