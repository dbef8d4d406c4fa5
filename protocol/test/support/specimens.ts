import { type BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import fc from 'fast-check';
import { type Field, RepeatedField, SingleField } from '../../src/protobuf/fields.ts';
import { MessageType, type Table } from '../../src/protobuf/message-type.ts';
import * as types from '../../src/protobuf/value-types.ts';
import { AckSetField } from '../../src/pulsar/ack-set.ts';

/** A random value three ways: as given to the encoder, as it must decode, and as another library writes it. */
export interface Specimen<Value = unknown> {
  readonly given: Value;
  readonly decoded: Value;
  write(writer: BinaryWriter): void;
}

const SAFE = BigInt(Number.MAX_SAFE_INTEGER);
const INT64_EDGES = [
  0n,
  -1n,
  2n ** 31n,
  -(2n ** 31n) - 1n,
  2n ** 32n,
  SAFE,
  SAFE + 1n,
  -SAFE,
  -SAFE - 1n,
  2n ** 63n - 1n,
];

export const anyInt64: fc.Arbitrary<bigint> = fc.oneof(
  fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
  fc.bigInt(-SAFE, SAFE),
  fc.bigInt(0n, 300n),
  fc.constantFrom(...INT64_EDGES),
);

/** Long enough at times for a length to need two bytes. */
const anyString = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ maxLength: 200, size: 'max' }));
export const anyBytes: fc.Arbitrary<Buffer> = fc
  .uint8Array({ maxLength: 150, size: 'max' })
  .map((bytes) => Buffer.from(bytes));

export function narrowest(value: bigint): number | bigint {
  return value >= -SAFE && value <= SAFE ? Number(value) : value;
}

function unchanged<T>(
  values: fc.Arbitrary<T>,
  write: (writer: BinaryWriter, value: T) => void,
): fc.Arbitrary<Specimen> {
  return values.map((value) => ({ given: value, decoded: value, write: (writer) => write(writer, value) }));
}

const SCALARS = new Map<unknown, fc.Arbitrary<Specimen>>([
  [types.int32, unchanged(fc.integer(), (writer, value) => writer.int32(value))],
  [
    types.uint32,
    unchanged(fc.integer({ min: 0, max: 2 ** 32 - 1 }), (writer, value) => writer.uint32(value)),
  ],
  [types.int64, unchanged(anyInt64.map(narrowest), (writer, value) => writer.int64(BigInt(value)))],
  [types.bool, unchanged(fc.boolean(), (writer, value) => writer.bool(value))],
  [types.double, unchanged(fc.double({ noNaN: true }), (writer, value) => writer.double(value))],
  [types.string, unchanged(anyString, (writer, value) => writer.string(value))],
  [types.bytes, unchanged(anyBytes, (writer, value) => writer.bytes(value))],
  [types.rawString, unchanged(anyBytes, (writer, value) => writer.bytes(value))],
]);

function valueSpecimen(type: types.ValueType<unknown>): fc.Arbitrary<Specimen> {
  if (type instanceof types.Enumeration) {
    return unchanged(fc.constantFrom(...type.names), (writer, name) =>
      writer.int32(type.names.indexOf(name)),
    );
  }
  if (type instanceof MessageType) {
    return messageSpecimen(type.table).map((message) => ({
      ...message,
      write(writer) {
        message.write(writer.fork());
        writer.join();
      },
    }));
  }
  const scalar = SCALARS.get(type);
  if (scalar === undefined) throw new Error('a value type has no specimens');
  return scalar;
}

function taggedSpecimen(number: number, type: types.ValueType<unknown>): fc.Arbitrary<Specimen> {
  return valueSpecimen(type).map((value) => ({
    ...value,
    write: (writer) => value.write(writer.tag(number, type.wireType)),
  }));
}

function ackSetSpecimen(number: number): fc.Arbitrary<Specimen> {
  return fc.array(anyInt64, { maxLength: 3 }).map((words) => {
    const halves = words.flatMap((word) => [Number(BigInt.asIntN(32, word)), Number(word >> 32n)]);
    const write = (writer: BinaryWriter) => {
      for (const word of words) writer.tag(number, WireType.Varint).int64(word);
    };
    return { given: halves, decoded: halves, write };
  });
}

function presentSpecimen(field: Field): fc.Arbitrary<Specimen> {
  if (field instanceof AckSetField) return ackSetSpecimen(field.number);
  if (field instanceof SingleField) return taggedSpecimen(field.number, field.type);
  if (!(field instanceof RepeatedField)) throw new Error('a kind of field has no specimens');
  return fc.array(taggedSpecimen(field.number, field.type), { maxLength: 3 }).map((elements) => ({
    given: elements.map(({ given }) => given),
    decoded: elements.map(({ decoded }) => decoded),
    write(writer) {
      for (const element of elements) element.write(writer);
    },
  }));
}

function fieldSpecimen(field: Field): fc.Arbitrary<Specimen> {
  if (field.isRequired) return presentSpecimen(field);
  const absent: Specimen = { given: undefined, decoded: field.whenAbsent, write: () => undefined };
  return fc.oneof(fc.constant(absent), presentSpecimen(field));
}

export function messageSpecimen(table: Table): fc.Arbitrary<Specimen<Record<string, unknown>>> {
  const rows = Object.entries(table).map(([name, field]) =>
    fieldSpecimen(field).map((specimen) => ({ name, ...specimen })),
  );
  return fc.tuple(...rows).map((fields) => ({
    given: Object.fromEntries(fields.map(({ name, given }) => [name, given])),
    decoded: Object.fromEntries(fields.map(({ name, decoded }) => [name, decoded])),
    write(writer) {
      for (const field of fields) field.write(writer);
    },
  }));
}
