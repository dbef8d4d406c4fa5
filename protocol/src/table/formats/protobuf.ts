import {
  type DescEnum,
  type DescField,
  type DescMessage,
  fromBinary,
  ScalarType,
  toBinary,
} from '@bufbuild/protobuf';
import { type ReflectList, type ReflectMap, type ReflectMessage, reflect } from '@bufbuild/protobuf/reflect';
import { FeatureSet_FieldPresence } from '@bufbuild/protobuf/wkt';
import { asBuffer } from '@varve/runtime';
import {
  branch,
  checkedLong,
  decimalForm,
  type Form,
  leaf,
  named,
  rootOf,
  Unfolding,
  type ValueFormat,
} from '../form.ts';
import { checkDecodedSize } from './protobuf-size.ts';

const MICROS_PER_SECOND = 1_000_000n;
const UINT64_DIGITS = 20;

export function protobufFormat(root: DescMessage): ValueFormat {
  return {
    form: rootOf(messageForm(root, new Unfolding())),
    decode(bytes): ReflectMessage {
      checkDecodedSize(root, bytes);
      return decode(root, bytes);
    },
    encode: (closed) => asBuffer(encode(closed() as ReflectMessage)),
  };
}

function decode(type: DescMessage, bytes: Uint8Array): ReflectMessage {
  return reflect(type, fromBinary(type, bytes), false);
}

function encode({ desc, message }: ReflectMessage): Uint8Array {
  return toBinary(desc, message);
}

function messageForm(type: DescMessage, unfolding: Unfolding<DescMessage>): Form {
  if (isTimestamp(type)) return timestampForm(type);
  const { fields } = type;
  const open = (message: ReflectMessage): unknown[] =>
    fields.map((field) => (isAlwaysThere(field) || message.isSet(field) ? message.get(field) : null));
  const close = (parts: unknown[]): ReflectMessage => {
    const message = reflect(type, undefined, false);
    for (const [index, field] of fields.entries())
      if (parts[index] !== null) fill(message, field, parts[index]);
    return message;
  };
  const unfold = (): Form =>
    branch(
      'struct',
      fields.map((field) => named(field.name, fieldForm(field, unfolding))),
      open,
      close,
    );
  return unfolding.enter(type, unfold) ?? leaf('binary', encode, (bytes) => decode(type, bytes));
}

function isAlwaysThere({ fieldKind, presence }: DescField): boolean {
  return fieldKind === 'list' || fieldKind === 'map' || presence === FeatureSet_FieldPresence.IMPLICIT;
}

function fill(message: ReflectMessage, field: DescField, part: unknown): void {
  if (field.fieldKind === 'list') {
    const list = message.get(field);
    for (const element of part as unknown[]) list.add(element);
  } else if (field.fieldKind === 'map') {
    const map = message.get(field);
    for (const [key, value] of part as unknown[][]) map.set(key, value);
  } else {
    message.set(field, part);
  }
}

function fieldForm(field: DescField, unfolding: Unfolding<DescMessage>): Form {
  const single = singleForm(field, unfolding);
  if (field.fieldKind === 'list')
    return branch(
      'list',
      [single],
      (list: ReflectList) => [...list],
      (parts) => parts,
    );
  if (field.fieldKind !== 'map') return single;
  return branch(
    'map',
    [scalarForm(field.mapKey), single],
    (map: ReflectMap) => [...map],
    (pairs) => pairs,
  );
}

function singleForm(field: DescField, unfolding: Unfolding<DescMessage>): Form {
  if (field.message) return messageForm(field.message, unfolding);
  return field.enum ? enumForm(field.enum) : scalarForm(field.scalar);
}

/** A number that has no name is written in digits, which no name can be. */
function enumForm({ values }: DescEnum): Form {
  const names = new Map(values.toReversed().map(({ name, number }) => [number, name]));
  const numbers = new Map(values.map(({ name, number }) => [name, number]));
  return leaf(
    'string',
    (number: number) => names.get(number) ?? String(number),
    (name: string) => numbers.get(name) ?? Number(name),
  );
}

function scalarForm(scalar: ScalarType): Form {
  switch (scalar) {
    case ScalarType.BOOL:
      return leaf('boolean');
    case ScalarType.STRING:
      return leaf('string');
    case ScalarType.BYTES:
      return leaf('binary');
    case ScalarType.FLOAT:
      return leaf('float');
    case ScalarType.DOUBLE:
      return leaf('double');
    case ScalarType.UINT32:
    case ScalarType.FIXED32:
      return leaf('long', BigInt, Number);
    case ScalarType.UINT64:
    case ScalarType.FIXED64:
      return decimalForm(UINT64_DIGITS, 0, BigInt, (value) => value);
    case ScalarType.INT64:
    case ScalarType.SINT64:
    case ScalarType.SFIXED64:
      return leaf('long');
    default:
      return leaf('int');
  }
}

function isTimestamp({ typeName, fields: [seconds, nanos] }: DescMessage): boolean {
  return (
    typeName === 'google.protobuf.Timestamp' &&
    seconds?.scalar === ScalarType.INT64 &&
    nanos?.scalar === ScalarType.INT32
  );
}

function timestampForm(type: DescMessage): Form {
  const [seconds, nanos] = type.fields as [DescField, DescField];
  const open = (message: ReflectMessage): bigint =>
    checkedLong(
      (message.get(seconds) as bigint) * MICROS_PER_SECOND + BigInt(message.get(nanos) as number) / 1000n,
    );
  const close = (micros: bigint): ReflectMessage => {
    const rest = ((micros % MICROS_PER_SECOND) + MICROS_PER_SECOND) % MICROS_PER_SECOND;
    const message = reflect(type, undefined, false);
    message.set(seconds, (micros - rest) / MICROS_PER_SECOND);
    message.set(nanos, 1000 * Number(rest));
    return message;
  };
  return leaf('timestamptz', open, close);
}
