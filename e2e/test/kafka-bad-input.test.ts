import { randomInt } from 'node:crypto';
import {
  APIS,
  ERRORS,
  encodeRecordBatch,
  encodeRequest,
  loadBatchCodec,
  readBatchHeader,
  recordsOf,
  splitBatches,
  writeBatchHeader,
} from '@varve/protocol/kafka';
import { crc32c, KiB, MiB } from '@varve/runtime';
import { SeededRandom } from '@varve/runtime/simulated';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { KafkaWireClient } from '../src/kafka-wire-client.ts';
import { peakResidentMiB } from '../src/process-usage.ts';
import type { Standalone } from '../src/standalone.ts';
import { hex, sized } from './support/bytes.ts';
import { KAFKA_SAMPLES } from './support/kafka-samples.ts';
import { errorLines, startQuietStandalone, storedPayloads } from './support/wire-traffic.ts';

const CODECS = ['gzip', 'snappy', 'lz4', 'zstd'] as const;

let server: Standalone;
let bystander: KafkaWireClient;
const connect = () => KafkaWireClient.connect(server.kafkaAddress);

beforeAll(async () => {
  server = await startQuietStandalone();
  bystander = await connect();
  await bystander.call('metadata', 12, { topics: [{ name: 'victim' }, { name: 'orders' }] });
});

/** After any abuse the partition takes the next offset, and serves just what it has acknowledged. */
let stored = 0;
afterEach(async () => {
  expect(await produce(bystander, batchOf([`m${stored}`]))).toMatchObject({ baseOffset: stored++ });
  expect(await textsOf('victim')).toEqual(Array.from({ length: stored }, (_, offset) => `m${offset}`));
  expect(errorLines(server)).toEqual([]);
});

afterAll(() => server.kill());

function batchOf(values, options = {}) {
  const records = values.map((value, offsetDelta) => {
    return { offsetDelta, timestamp: 1000, key: null, value: Buffer.from(value), headers: [] };
  });
  return encodeRecordBatch(records, options);
}

async function produce(client, ...batches) {
  const topics = [{ name: 'victim', partitions: batches.map((records) => ({ index: 0, records })) }];
  const response = await client.call('produce', 11, { acks: -1, timeoutMs: 1000, topics });
  return batches.length === 1 ? response.topics[0].partitions[0] : response.topics[0].partitions;
}

/** A fetch may stop short of the end, and does when the broker is held up while it gathers. */
async function textsOf(name) {
  const texts = [];
  for (let fetchOffset = 0; ; ) {
    const topics = [{ name, partitions: [{ index: 0, fetchOffset, maxBytes: 8 * MiB }] }];
    const response = await bystander.call('fetch', 12, { maxWaitMs: 0, minBytes: 0, topics });
    const [{ errorCode, highWatermark, records }] = response.topics[0].partitions;
    expect(errorCode).toBe(0);
    for (const batch of splitBatches(records)) {
      const { compression, baseOffset, lastOffsetDelta } = readBatchHeader(batch);
      const codec = await loadBatchCodec(compression);
      for (const { value } of recordsOf(batch, codec, 64 * MiB)) texts.push(String(value));
      fetchOffset = baseOffset + lastOffsetDelta + 1;
    }
    if (fetchOffset >= highWatermark) return texts;
  }
}

/** The timer that closes an idle connection is far longer, so it cannot be what passes such a test. */
test.for([
  ['HTTP', Buffer.from('GET / HTTP/1.1\r\n\r\n')],
  ['a size past the limit', hex('06400001')],
  ['a negative size', hex('ffffffff')],
  ['an empty request', sized(hex(''))],
  ['half a header', sized(hex('0003 0001 00'))],
  ['an API that does not exist', sized(hex('7fff 0000 00000001 ffff'))],
  ['a transaction’s API', sized(hex('001a 0000 00000001 ffff'))],
  ['a version that does not exist', sized(hex('0003 7fff 00000001 ffff'))],
  ['two billion topics', sized(hex('0003 0001 00000001 ffff 7fffffff'))],
  ['four billion topics, as a varint', sized(hex('0003 000c 00000001 ffff 00 ffffffff0f'))],
  ['a varint with no end', sized(hex(`0003 000c 00000001 ffff 00 ${'ff'.repeat(100)}`))],
  ['a name longer than its request', sized(hex('0003 0001 00000001 ffff 00000001 7fff 61'))],
  [
    'records longer than their request',
    sized(hex('0000 0003 00000001 ffff ffff ffff 00000000 00000001 0001 61 00000001 00000000 7fffffff')),
  ],
  [
    'millions of empty names',
    sized(Buffer.concat([hex('0003 0001 00000001 ffff 00400000'), Buffer.alloc(8 * MiB)])),
  ],
])('%s closes the connection', async ([, bytes]) => {
  const client = await connect();
  client.socket.write(bytes);
  await expect(client.nextFrame()).rejects.toThrow('closed');
});

test('too new an ApiVersions is answered in the oldest layout, with the versions that there are', async () => {
  const client = await connect();
  client.socket.write(sized(hex('0012 7fff 00000009 ffff 00')));
  expect(await client.nextFrame()).toEqual(hex('00000009 0023 00000001 0012 0000 0004'));
  expect((await client.call('apiVersions', 0, {})).errorCode).toBe(0);
  await client.close();
});

test.for(['SCRAM-SHA-256', 'SCRAM-SHA-512', 'GSSAPI'])(
  'signing in by %s is refused, with the mechanisms that there are',
  async (mechanism) => {
    const client = await connect();
    expect(await client.call('saslHandshake', 1, { mechanism })).toMatchObject({
      errorCode: ERRORS.unsupportedSaslMechanism,
      mechanisms: ['PLAIN', 'OAUTHBEARER'],
    });
    await expect(client.nextFrame()).rejects.toThrow('closed');
  },
);

const repeated = (piece, count) => Buffer.alloc(piece.length * count, piece);

/**
 * By codec: a GiB of zeros, made by repeating a compressed piece. Snappy shrinks nothing enough for that to fit in
 * a batch, so its bomb states that size, and holds the first 64 MiB.
 */
const GIB_BOMBS = {
  gzip: (codec) => repeated(codec.compress(Buffer.alloc(MiB)), 1024),
  snappy: () => Buffer.concat([hex('8080808004 0000'), repeated(hex('fe0100'), MiB)]),
  lz4(codec) {
    const frame = codec.compress(Buffer.alloc(64 * KiB));
    const [header, block, end] = [frame.subarray(0, 7), frame.subarray(7, -4), frame.subarray(-4)];
    return Buffer.concat([header, repeated(block, 16 * 1024), end]);
  },
  // Each block is 128 KiB of one byte.
  zstd: () => Buffer.concat([hex('28b52ffd 00 38'), repeated(hex('020010 00'), 8191), hex('030010 00')]),
};

describe('a batch', () => {
  const GOOD = batchOf(['a', 'b', 'c']);
  const claiming = (lies, batch = Buffer.from(GOOD)) => {
    writeBatchHeader(batch, { ...readBatchHeader(batch), ...lies });
    return batch;
  };
  const withByte = (at, value) => Buffer.from(GOOD).fill(value, at, at + 1);

  test.for([
    ['with more records than it holds', claiming({ recordCount: 4, lastOffsetDelta: 3 }), 'invalidRecord'],
    ['with fewer', claiming({ recordCount: 2, lastOffsetDelta: 1 }), 'invalidRecord'],
    ['with none', claiming({ recordCount: 0, lastOffsetDelta: -1 }), 'invalidRecord'],
    ['with billions', claiming({ recordCount: 2 ** 31 - 1, lastOffsetDelta: 2 ** 31 - 2 }), 'invalidRecord'],
    ['that spans more offsets than records', claiming({ lastOffsetDelta: 1000 }), 'invalidRecord'],
    ['that passes for a marker', claiming({ isControl: true }), 'invalidRecord'],
    ['of a transaction', claiming({ isTransactional: true }), 'invalidRecord'],
    ...CODECS.map((compression) => [
      `that is not ${compression}`,
      claiming({ compression }),
      'invalidRecord',
    ]),
    ['that is damaged', withByte(GOOD.length - 2, 0x7a), 'corruptMessage'],
    ['of an old format', withByte(16, 1), 'invalidRecord'],
    ['that is cut short', GOOD.subarray(0, -1), 'invalidRecord'],
    ['with another behind it', Buffer.concat([GOOD, GOOD]), 'invalidRecord'],
    ['that is null', null, 'invalidRecord'],
    ['that is too large', batchOf([Buffer.alloc(5 * MiB)]), 'messageTooLarge'],
  ])('%s is refused with a reason, on a connection that stays open', async ([, batch, error]) => {
    expect(await produce(bystander, batch)).toMatchObject({
      errorCode: ERRORS[error],
      errorMessage: expect.stringMatching(/\w+ \w+/),
      baseOffset: -1,
    });
  });

  /** Of the server's whole life, so it takes in the garbage of earlier tests. */
  const peakMiB = () => peakResidentMiB(server.process.child.pid);
  async function gibBomb(name) {
    const bytes = GIB_BOMBS[name](await loadBatchCodec(name));
    return batchOf(['x'], { codec: { name, compress: () => bytes } });
  }

  test.for(CODECS)('that inflates to a GiB under %s is refused, within bounded memory', async (name) => {
    const outcome = await produce(bystander, await gibBomb(name));
    expect(peakMiB()).toBeLessThan(512);
    expect(outcome).toMatchObject({
      errorCode: ERRORS.messageTooLarge,
      errorMessage: expect.stringContaining(`${name}: it holds over ${64 * MiB} bytes`),
    });
  });

  test.for(CODECS)('that inflates past the limit under %s is refused', async (name) => {
    const bomb = batchOf([Buffer.alloc(65 * MiB)], { codec: await loadBatchCodec(name) });
    expect((await produce(bystander, bomb)).errorCode).toBe(ERRORS.messageTooLarge);
  });

  test('of a request that is all bombs is not even opened, once the request has had its share', async () => {
    const outcomes = await produce(bystander, ...Array(100).fill(await gibBomb('zstd')));
    expect(
      outcomes.filter(({ errorMessage }) => !errorMessage.includes('the request inflates')),
    ).toHaveLength(16);
    expect(peakMiB()).toBeLessThan(768);
  });
});

describe('at random', () => {
  const seed = Number(process.env.VARVE_SEED || randomInt(2 ** 31));
  const random = new SeededRandom(seed);
  const below = (limit) => Math.floor(random.fraction() * limit);
  const damaged = (bytes, from) => {
    const copy = Buffer.from(bytes);
    for (let left = 1 + below(2); left > 0; left--)
      copy[from + below(copy.length - from)] = [0, 1, 0x7f, 0x80, 0xff, below(256)][below(6)];
    return copy;
  };

  test(`damaged requests are answered, or close their connections (VARVE_SEED=${seed})`, async () => {
    const served = Object.entries(KAFKA_SAMPLES).filter(([, { mayWait }]) => !mayWait);
    let answered = 0;
    for (let round = 0; round < 600; round++) {
      const [api, { body }] = served[round % served.length];
      const { minVersion, maxVersion } = APIS[api];
      const call = { api, version: minVersion + below(maxVersion - minVersion + 1), correlationId: 1 };
      const client = await connect();
      const frame = damaged(Buffer.concat(encodeRequest(call, 'fuzz', body)), 8);
      // The second is answered even if the first has become a produce that wants no answer.
      client.socket.write(Buffer.concat([frame, sized(hex('0012 0000 00000002 ffff'))]));
      answered += await client.nextFrame().then(
        () => 1,
        () => 0,
      );
      await client.close();
    }
    expect(answered).toBeGreaterThan(100);
  });

  test(`damaged batches with good checksums are refused, or can be read by both protocols (VARVE_SEED=${seed})`, async () => {
    await bystander.call('metadata', 12, { topics: [{ name: 'mutants' }] });
    const codecs = await Promise.all(['none', ...CODECS].map(loadBatchCodec));
    let accepted = 0;
    for (let round = 0; round < 1000; round++) {
      const records = damaged(
        batchOf(['x'.repeat(KiB / 32), 'b'], { codec: codecs[round % codecs.length] }),
        21,
      );
      records.writeUInt32BE(crc32c(records.subarray(21)), 17);
      const topics = [{ name: 'mutants', partitions: [{ index: 0, records }] }];
      const response = await bystander.call('produce', 11, { acks: -1, timeoutMs: 1000, topics });
      if (response.topics[0].partitions[0].errorCode === 0) accepted++;
    }
    expect(accepted).toBeGreaterThan(20);
    expect(await textsOf('mutants')).toHaveLength(2 * accepted);
    expect(await storedPayloads(server.pulsarUrl, 'mutants')).toHaveLength(accepted);
  });
});
