import { isUtf8 } from 'node:buffer';
import type { SingleFormat } from '../../schema/definition.ts';
import { type Form, leaf, rootOf, timestampForm, unfit, type ValueFormat } from '../form.ts';

/** Pulsar's primitive values, which are big-endian. */
function fixed<Value>(
  form: Form,
  length: number,
  read: (bytes: Buffer) => Value,
  write: (bytes: Buffer, value: Value) => unknown,
): ValueFormat {
  return {
    form: rootOf(form),
    decode(bytes): Value {
      if (bytes.length !== length) throw unfit(`it has ${bytes.length} bytes, and not ${length}`);
      return read(bytes);
    },
    encode(closed): Buffer {
      const bytes = Buffer.allocUnsafe(length);
      write(bytes, closed() as Value);
      return bytes;
    },
  };
}

function integer(length: number): ValueFormat {
  return fixed(
    leaf('int'),
    length,
    (bytes) => bytes.readIntBE(0, length),
    (bytes, value) => bytes.writeIntBE(value, 0, length),
  );
}

function long(form: Form): ValueFormat {
  return fixed(
    form,
    8,
    (bytes) => bytes.readBigInt64BE(),
    (bytes, value) => bytes.writeBigInt64BE(value),
  );
}

const TEXT: ValueFormat = {
  form: rootOf(leaf('string')),
  decode(bytes): string {
    if (!isUtf8(bytes)) throw unfit('it is not UTF-8');
    return bytes.toString();
  },
  encode: (closed) => Buffer.from(closed() as string),
};

export const PLAIN_VALUE_FORMATS: Partial<Record<SingleFormat, ValueFormat>> = {
  string: TEXT,
  boolean: fixed(
    leaf('boolean'),
    1,
    (bytes) => bytes[0] !== 0,
    (bytes, value) => bytes.writeUInt8(Number(value)),
  ),
  int8: integer(1),
  int16: integer(2),
  int32: integer(4),
  int64: long(leaf('long')),
  float: fixed(
    leaf('float'),
    4,
    (bytes) => bytes.readFloatBE(),
    (bytes, value) => bytes.writeFloatBE(value),
  ),
  double: fixed(
    leaf('double'),
    8,
    (bytes) => bytes.readDoubleBE(),
    (bytes, value) => bytes.writeDoubleBE(value),
  ),
  date: long(timestampForm('timestamptz', 1000n)),
  timestamp: long(timestampForm('timestamptz', 1000n)),
};
