import { encodeRecordBatch, type KafkaRecord, loadBatchCodec } from '@varve/protocol/kafka';
import { Simulation } from '@varve/runtime/simulated';
import avsc from 'avsc';
import protobuf from 'protobufjs';

export const BATCH_RECORDS = 500;
const USERS = 200_000;
const PRODUCTS = 5000;
const START_MS = Date.parse('2026-03-01T00:00:00Z');
const ACTIONS = ['view', 'view', 'view', 'view', 'search', 'add_to_cart', 'checkout'];
const COUNTRIES = ['US', 'US', 'US', 'DE', 'GB', 'FR', 'IN', 'BR', 'JP', 'CA'];
const SYSTEMS = ['Android 15', 'iOS 19', 'Windows 11', 'macOS 16', 'Linux'];
const REFERRERS = [
  null,
  null,
  'https://search.example/',
  'https://social.example/feed',
  'https://mail.example/inbox',
];

const AVRO = {
  type: 'record',
  name: 'Event',
  fields: [
    { name: 'id', type: 'string' },
    { name: 'user', type: 'long' },
    { name: 'at', type: { type: 'long', logicalType: 'timestamp-millis' } },
    { name: 'action', type: 'string' },
    { name: 'page', type: 'string' },
    { name: 'referrer', type: ['null', 'string'] },
    { name: 'country', type: 'string' },
    { name: 'amount', type: ['null', 'double'] },
    {
      name: 'device',
      type: {
        type: 'record',
        name: 'Device',
        fields: [
          { name: 'system', type: 'string' },
          { name: 'width', type: 'int' },
        ],
      },
    },
  ],
};

const typed = (type: string | string[]): object => ({ type });
const JSON_SCHEMA = {
  type: 'object',
  properties: {
    ...{
      id: typed('string'),
      user: typed('integer'),
      at: typed('integer'),
      action: typed('string'),
      page: typed('string'),
    },
    ...{ referrer: typed(['string', 'null']), country: typed('string'), amount: typed(['number', 'null']) },
    device: { type: 'object', properties: { system: typed('string'), width: typed('integer') } },
  },
};

const PROTO = `syntax = "proto3";
message Event {
  string id = 1; int64 user = 2; int64 at = 3; string action = 4; string page = 5;
  optional string referrer = 6; string country = 7; optional double amount = 8; Device device = 9;
  message Device { string system = 1; int32 width = 2; }
}`;

export interface Encoding {
  /** What to register. None for values that have no schema. */
  readonly schema?: { readonly schemaType: string; readonly schema: string };
  encode(event: object): Uint8Array;
}

const avroType = avsc.Type.forSchema(AVRO as avsc.Schema);
const protoType = protobuf.parse(PROTO).root.lookupType('Event');
const jsonSchema = { schemaType: 'JSON', schema: JSON.stringify(JSON_SCHEMA) };
const FIRST_MESSAGE = Buffer.of(0);

export const ENCODINGS = {
  avro: {
    schema: { schemaType: 'AVRO', schema: JSON.stringify(AVRO) },
    encode: (event) => avroType.toBuffer(event),
  },
  json: { schema: jsonSchema, encode: (event) => Buffer.from(JSON.stringify(event)) },
  /** The worst case: its columns cannot make its text again, so both are kept. */
  reorderedJson: {
    schema: jsonSchema,
    encode: (event) => Buffer.from(JSON.stringify(Object.fromEntries(Object.entries(event).reverse()))),
  },
  protobuf: {
    schema: { schemaType: 'PROTOBUF', schema: PROTO },
    encode: (event) => Buffer.concat([FIRST_MESSAGE, protoType.encode(event).finish()]),
  },
  schemaless: { encode: (event) => Buffer.from(JSON.stringify(event)) },
} satisfies Record<string, Encoding>;

/** A shop's clickstream, keyed by user, in Kafka's batches under zstd. A few users and products are most of it. */
export async function batchesOf(
  { encode }: Encoding,
  schemaId: number | undefined,
  batchCount: number,
): Promise<Buffer[]> {
  const { random } = new Simulation(1);
  const pick = <Each>(choices: readonly Each[]): Each => choices[random.below(choices.length)] as Each;
  const skewed = (bound: number): number => 1 + Math.floor(bound * random.fraction() ** 3);
  const frame = Buffer.alloc(schemaId === undefined ? 0 : 5);
  if (schemaId !== undefined) frame.writeUInt32BE(schemaId, 1);
  let timestamp = START_MS;

  function recordOf(_: unknown, offsetDelta: number): KafkaRecord {
    timestamp += random.below(3);
    const [user, action] = [skewed(USERS), pick(ACTIONS)];
    const event = {
      id: random
        .bytes(16)
        .toString('hex')
        .replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
      ...{ user, at: timestamp - random.below(200), action, page: `/products/${skewed(PRODUCTS)}` },
      ...{ referrer: pick(REFERRERS), country: COUNTRIES[user % COUNTRIES.length] },
      amount: action === 'checkout' ? skewed(50_000) / 100 : null,
      device: { system: SYSTEMS[user % SYSTEMS.length], width: 360 + 120 * (user % 13) },
    };
    return {
      offsetDelta,
      timestamp,
      key: Buffer.from(`user-${user}`),
      value: Buffer.concat([frame, encode(event)]),
      headers: [],
    };
  }

  const codec = await loadBatchCodec('zstd');
  return Array.from({ length: batchCount }, () =>
    encodeRecordBatch(Array.from({ length: BATCH_RECORDS }, recordOf), { codec }),
  );
}
