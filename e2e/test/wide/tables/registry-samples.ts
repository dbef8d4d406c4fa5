// For each of Confluent's serializers: two versions of a schema, a value of each, and their rows.

const AT = '2026-03-01T12:00:00.250000+00:00';

const avroOf = (...more) => ({
  type: 'record',
  name: 'Order',
  fields: [
    { name: 'id', type: 'long' },
    { name: 'price', type: { type: 'bytes', logicalType: 'decimal', precision: 9, scale: 2 } },
    { name: 'at', type: { type: 'long', logicalType: 'timestamp-millis' } },
    { name: 'sizes', type: { type: 'array', items: 'int' } },
    ...more,
  ],
});
const AVRO_ROW = { id: 2 ** 40, price: '-12.50', at: AT, sizes: [1, 2] };
const AVRO_VALUE = { ...AVRO_ROW, price: { $decimal: AVRO_ROW.price }, at: { $datetime: AT } };

export const AVRO = {
  kind: 'AVRO',
  schemas: [avroOf(), avroOf({ name: 'channel', type: ['null', 'string'], default: null })],
  values: [AVRO_VALUE, { ...AVRO_VALUE, channel: 'web' }],
  consumed: [AVRO_ROW, { ...AVRO_ROW, channel: 'web' }],
  row: AVRO_ROW,
};

const jsonOf = (more = {}) => ({
  $schema: 'http://json-schema.org/draft-07/schema#',
  title: 'Order',
  type: 'object',
  properties: {
    id: { type: 'integer' },
    at: { type: 'string', format: 'date-time' },
    due: { type: 'string', format: 'date' },
    note: { type: ['string', 'null'] },
    lines: { type: 'array', items: { $ref: '#/definitions/line' } },
    weights: { type: 'object', additionalProperties: { type: 'number' } },
    ...more,
  },
  required: ['id'],
  definitions: { line: { type: 'object', properties: { sku: { type: 'string' } } } },
});
const JSON_VALUE = {
  id: 2 ** 40,
  at: '2026-03-01T12:00:00.250Z',
  due: '2026-04-01',
  note: null,
  lines: [{ sku: 'né' }],
  weights: { net: 1.5 },
};

export const JSON_SCHEMA = {
  kind: 'JSON',
  schemas: [jsonOf(), jsonOf({ channel: { type: 'string' } })],
  values: [JSON_VALUE, { ...JSON_VALUE, channel: 'web' }],
  row: { ...JSON_VALUE, at: AT },
};

const field = (number, name, type, more = {}) => ({ number, name, type, label: 'LABEL_OPTIONAL', ...more });
const fileOf = (name, more) => ({ name, package: 'shop', syntax: 'proto3', ...more });
/** `Order` imports a file, and is not the first message of its own. */
const protobufOf = (...more) => ({
  message: 'shop.Order',
  files: [
    fileOf('shop/line.proto', { messageType: [{ name: 'Line', field: [field(1, 'sku', 'TYPE_STRING')] }] }),
    fileOf('shop/order.proto', {
      dependency: ['shop/line.proto', 'google/protobuf/timestamp.proto'],
      messageType: [
        { name: 'Ping' },
        {
          name: 'Order',
          field: [
            field(1, 'id', 'TYPE_INT32'),
            field(2, 'at', 'TYPE_MESSAGE', { typeName: '.google.protobuf.Timestamp' }),
            field(3, 'lines', 'TYPE_MESSAGE', { typeName: '.shop.Line', label: 'LABEL_REPEATED' }),
            ...more,
          ],
        },
      ],
    }),
  ],
});
const PROTOBUF_VALUE = { id: -7, at: '2026-03-01T12:00:00.250Z', lines: [{ sku: 'né' }] };

export const PROTOBUF = {
  kind: 'PROTOBUF',
  schemas: [protobufOf(), protobufOf(field(4, 'channel', 'TYPE_STRING'))],
  values: [PROTOBUF_VALUE, { ...PROTOBUF_VALUE, channel: 'web' }],
  row: { ...PROTOBUF_VALUE, at: AT },
};
