import avsc from 'avsc';
import fc from 'fast-check';

const bytes = (constraints) => fc.uint8Array(constraints).map((each) => Buffer.from(each));
const text = fc.string({ unit: 'binary', maxLength: 6 });
const safeLong = fc.integer({ min: -(2 ** 50), max: 2 ** 50 });
const decimalBytes = fc.integer({ min: -9999, max: 9999 }).map((number) => {
  const encoded = Buffer.alloc(2);
  encoded.writeInt16BE(number);
  return number >= -128 && number < 128 ? encoded.subarray(1) : encoded;
});

const LEAVES = [
  () => ['boolean', fc.boolean()],
  () => ['int', fc.integer()],
  () => ['long', safeLong],
  () => ['float', fc.float({ noNaN: true }).filter((value) => value !== 0)],
  () => ['double', fc.double({ noNaN: true }).filter((value) => value !== 0)],
  () => ['string', text],
  () => ['bytes', bytes()],
  (name) => [{ type: 'fixed', name, size: 3 }, bytes({ minLength: 3, maxLength: 3 })],
  (name) => [{ type: 'enum', name, symbols: ['A', 'B'] }, fc.constantFrom('A', 'B')],
  () => [{ type: 'int', logicalType: 'date' }, fc.nat(30_000)],
  () => [{ type: 'long', logicalType: 'timestamp-millis' }, safeLong],
  () => [{ type: 'long', logicalType: 'local-timestamp-micros' }, safeLong],
  ...[4, 12, 30].map((precision) => () => [
    { type: 'bytes', logicalType: 'decimal', precision, scale: 2 },
    decimalBytes,
  ]),
];

const { outline } = fc.letrec((tie) => ({
  outline: fc.oneof(
    { maxDepth: 4 },
    fc.nat(LEAVES.length - 1),
    fc.tuple(fc.constantFrom('array', 'map', 'nullable', 'union'), tie('outline')),
    fc.tuple(fc.constant('record'), fc.array(tie('outline'), { maxLength: 3 })),
  ),
}));

/** A type, and an arbitrary of its values as avsc takes them. */
function typeOf(node, name) {
  if (typeof node === 'number') return LEAVES[node](name);
  const [kind, inner] = node;
  if (kind === 'record') {
    const fields = inner.map((each, index) => [`f${index}`, ...typeOf(each, `${name}_${index}`)]);
    const values = fc.record(Object.fromEntries(fields.map(([field, , value]) => [field, value])), {
      noNullPrototype: true,
    });
    return [{ type: 'record', name, fields: fields.map(([field, type]) => ({ name: field, type })) }, values];
  }
  const [type, values] = typeOf(inner, `${name}_`);
  if (kind === 'array') return [{ type: 'array', items: type }, fc.array(values, { maxLength: 3 })];
  if (kind === 'map')
    return [
      { type: 'map', values: type },
      fc.dictionary(fc.constantFrom('b', 'a', '1'), values, { noNullPrototype: true }),
    ];
  if (Array.isArray(type)) return [type, values];
  const wrapped = values.map((value) => ({ [type.name ?? type.type ?? type]: value }));
  if (kind === 'nullable') return [['null', type], fc.option(wrapped)];
  const other = { type: 'enum', name: `${name}x`, symbols: ['X'] };
  return [[type, 'null', other], fc.oneof(wrapped, fc.constant(null), fc.constant({ [other.name]: 'X' }))];
}

/** Any Avro schema, and some values in its encoding. */
export const avroData = fc.array(outline, { minLength: 1, maxLength: 4 }).chain((fields) => {
  const [schema, values] = typeOf(['record', fields], 'T');
  const type = avsc.Type.forSchema(schema, { wrapUnions: true });
  return fc.record({
    definition: fc.constant({ format: 'avro', text: JSON.stringify(schema) }),
    values: fc.array(
      values.map((value) => type.toBuffer(value)),
      { minLength: 1, maxLength: 6 },
    ),
  });
});
