import { crc32c } from '@varve/runtime';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import {
  decodeBatch,
  decodeMessage,
  encodeBatch,
  encodeMessage,
  keyHash,
  type OutgoingMessageMetadata,
  readMessage,
  readMetadata,
} from '../src/pulsar/index.ts';
import { messageMetadata, singleMessageMetadata } from '../src/pulsar/metadata-tables.ts';
import { delimited, sized, varint, written } from './support/reference-wire.ts';
import { anyBytes, messageSpecimen } from './support/specimens.ts';

const SEEDED = { seed: 1, numRuns: 100 };
const LEAST = { producerName: 'p', sequenceId: 0, publishTime: 1 };
const LEAST_BYTES = [delimited(1, 'p'), varint(2, 0), varint(3, 1)];
const PAYLOAD = Buffer.from('payload');

function withChecksum(...parts: Buffer[]): Buffer {
  const header = Buffer.from([0x0e, 0x01, 0, 0, 0, 0]);
  header.writeUInt32BE(crc32c(Buffer.concat(parts)), 2);
  return Buffer.concat([header, ...parts]);
}

describe('a message', () => {
  it('matches another library byte for byte, and decodes again', () => {
    const property = fc.property(
      messageSpecimen(messageMetadata.table),
      anyBytes,
      ({ given, decoded, write }, payload) => {
        const message = withChecksum(sized(written(write)), payload);
        expect(encodeMessage(given as OutgoingMessageMetadata, payload)).toEqual(message);
        expect(decodeMessage(message)).toStrictEqual({ metadata: decoded, payload, checksummed: message });
      },
    );
    fc.assert(property, SEEDED);
  });

  it('is not copied when it has a checksum', () => {
    const message = encodeMessage(LEAST, PAYLOAD);
    expect(decodeMessage(message).checksummed).toBe(message);
  });

  it('is given a checksum when it has none', () => {
    const { checksummed, payload } = decodeMessage(Buffer.concat([sized(...LEAST_BYTES), PAYLOAD]));
    expect(checksummed).toEqual(withChecksum(sized(...LEAST_BYTES), PAYLOAD));
    expect(payload).toEqual(PAYLOAD);
  });

  it('sheds broker-entry metadata', () => {
    const message = encodeMessage(LEAST, PAYLOAD);
    const delivered = Buffer.concat([Buffer.from([0x0e, 0x02]), sized(varint(2, 41)), message]);
    expect(decodeMessage(delivered).checksummed).toEqual(message);
  });

  it('fails its checksum on any flipped bit', () => {
    const message = encodeMessage(LEAST, PAYLOAD);
    for (let bit = 16; bit < message.length * 8; bit++) {
      const damaged = Buffer.from(message);
      damaged.writeUInt8(damaged.readUInt8(bit >> 3) ^ (1 << (bit & 7)), bit >> 3);
      expect(() => decodeMessage(damaged)).toThrow(expect.objectContaining({ code: 'BAD_CHECKSUM' }));
    }
  });

  it('can be read again without being verified', () => {
    const message = encodeMessage(LEAST, PAYLOAD).fill(0, 2, 6);
    expect(readMetadata(message)).toMatchObject(LEAST);
    expect(readMessage(message).payload).toEqual(PAYLOAD);
  });

  it('tells a batch of one from a single message', () => {
    expect(readMetadata(encodeMessage(LEAST, PAYLOAD)).numMessagesInBatch).toBeUndefined();
    expect(readMetadata(withChecksum(sized(...LEAST_BYTES, varint(11, 1)))).numMessagesInBatch).toBe(1);
  });

  it('takes a list of numbers packed or not', () => {
    const message = withChecksum(sized(...LEAST_BYTES, varint(31, 1), delimited(31, Buffer.from([2, 3]))));
    expect(readMetadata(message).compactedBatchIndexes).toEqual([1, 2, 3]);
  });
});

describe('a batch', () => {
  it('leads each payload with its sized metadata', () => {
    const batch = encodeBatch([
      { metadata: { partitionKey: 'k' }, payload: PAYLOAD },
      { payload: Buffer.alloc(0) },
    ]);
    expect(batch).toEqual(
      Buffer.concat([sized(delimited(2, 'k'), varint(3, 7)), PAYLOAD, sized(varint(3, 0))]),
    );
  });

  it('decodes to the messages that it was made of', () => {
    const specimens = fc.array(fc.tuple(messageSpecimen(singleMessageMetadata.table), anyBytes));
    const property = fc.property(specimens, (messages) => {
      const batch = encodeBatch(messages.map(([{ given }, payload]) => ({ metadata: given, payload })));
      const expected = messages.map(([{ decoded }, payload]) => ({
        metadata: { ...decoded, payloadSize: payload.length },
        payload,
      }));
      expect(decodeBatch(batch, messages.length)).toStrictEqual(expected);
    });
    fc.assert(property, SEEDED);
  });

  it.each([-1, 0, 1, 3])('of two is refused when said to hold %i', (count) => {
    const batch = encodeBatch([{ payload: PAYLOAD }, { payload: PAYLOAD }]);
    expect(() => decodeBatch(batch, count)).toThrow(expect.objectContaining({ code: 'MALFORMED' }));
  });
});

describe('the Key_Shared hash', () => {
  const hashOf = (keys: Partial<OutgoingMessageMetadata>) =>
    keyHash(readMetadata(encodeMessage({ ...LEAST, ...keys }, PAYLOAD)));

  it.each([
    ['', 0],
    ['hello', 0x248bfa47],
    ['foo', 0xf6a5c420],
    ['The quick brown fox jumps over the lazy dog', 0x2e4ff723],
  ])('of %j is the low half of its Murmur3', (partitionKey, murmur3) => {
    expect(hashOf({ partitionKey })).toBe(murmur3 & 0xffff);
  });

  it('prefers the ordering key', () => {
    expect(hashOf({ orderingKey: Buffer.from('foo'), partitionKey: 'hello' })).toBe(
      hashOf({ partitionKey: 'foo' }),
    );
  });

  it('is of the same bytes however a binary key is sent', () => {
    const key = Buffer.from([0xff, 0x00, 0x80, 0xfe, 0xc3]);
    expect(hashOf({ partitionKey: key })).toBe(hashOf({ orderingKey: key }));
    expect(hashOf({ partitionKey: key.toString('base64'), partitionKeyB64Encoded: true })).toBe(
      hashOf({ orderingKey: key }),
    );
  });

  it("is that of Pulsar's constant when there is no key", () => {
    expect(hashOf({})).toBe(hashOf({ partitionKey: 'NONE_KEY' }));
  });
});
