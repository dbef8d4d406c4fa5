import avsc from 'avsc';

/** In all the arrays and maps of one value. avsc would go on past the end of its bytes, for as many as a count says. */
const MAX_ITEMS = 2 ** 18;
/** Iceberg's writers also use letters outside ASCII, which avsc refuses. */
const SAFE_NAME = /^[A-Za-z]\w*$/;
/** It takes no bytes, so it can follow each item. */
const COUNTER = { type: 'null', logicalType: 'counter' };

const EXACT_LONG = avsc.types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer: (value: bigint) => Buffer.from(BigInt64Array.of(value).buffer),
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === 'bigint',
  compare: (a: bigint, b: bigint) => Math.sign(Number(a - b)),
});

export type AvroDecoder<Value> = (bytes: Buffer, at: number) => { value: Value; offset: number };

/** Each `long` is a `bigint`, each item of an array or a map is `{ item }`, and a field with an odd name has another. */
export function avroDecoder<Value>(schema: unknown): AvroDecoder<Value> {
  let items = 0;
  class Counter extends avsc.types.LogicalType {
    protected override _fromValue(): null {
      if (++items > MAX_ITEMS) throw new Error(`it has a value of over ${MAX_ITEMS} items`);
      return null;
    }
  }
  const type = avsc.Type.forSchema(adapted(schema) as avsc.Schema, {
    registry: { long: EXACT_LONG },
    logicalTypes: { counter: Counter },
    wrapUnions: false,
  });
  return (bytes, at) => {
    items = 0;
    const decoded = type.decode(bytes, at);
    if (decoded.offset <= at) throw new Error('it is cut short');
    return decoded;
  };
}

/** A schema that reads the same bytes. */
function adapted(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(adapted);
  if (typeof schema !== 'object' || schema === null) return schema;
  const { type, name, namespace, fields, items, values } = schema as Record<string, unknown>;
  if (type === 'array') return { type, items: counted(items) };
  if (type === 'map') return { type, values: counted(values) };
  if (type === 'record' && Array.isArray(fields))
    return { type, name, namespace, fields: fields.map(adaptedField) };
  // Only the bare name stands for the exact long.
  return type === 'long' ? type : schema;
}

function adaptedField({ name, type }: { name: string; type: unknown }, at: number): unknown {
  return { name: SAFE_NAME.test(name) ? name : `_${at}`, type: adapted(type) };
}

function counted(item: unknown): unknown {
  const fields = [
    { name: 'item', type: adapted(item) },
    { name: 'counter', type: COUNTER },
  ];
  return { type: 'record', fields };
}
