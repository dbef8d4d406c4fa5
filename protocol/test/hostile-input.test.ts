import { FormatError } from '@varve/runtime';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { COMMANDS } from '../src/pulsar/commands/catalogue.ts';
import {
  type CommandOf,
  decodeBatch,
  decodeFrame,
  decodeMessage,
  encodeBatch,
  MAX_BATCH_MESSAGES,
  MAX_MESSAGE_IDS,
  readMetadata,
} from '../src/pulsar/index.ts';
import { messageMetadata, singleMessageMetadata } from '../src/pulsar/metadata-tables.ts';
import { delimited, frameOf, sized, times, varint, written } from './support/reference-wire.ts';
import { anyBytes, messageSpecimen } from './support/specimens.ts';

const anyFrame = fc.oneof(
  ...Object.values(COMMANDS).map(({ typeNumber, table }) =>
    messageSpecimen(table).map(({ write }) => frameOf(typeNumber, written(write))),
  ),
);
/** With no checksum, which would turn damage away before it reached the decoder. */
const anyMessage = messageSpecimen(messageMetadata.table).map(({ write }) => sized(written(write)));
const anyBatchOfTwo = fc
  .tuple(messageSpecimen(singleMessageMetadata.table), anyBytes)
  .map(([{ given }, payload]) => encodeBatch([{ metadata: given, payload }, { payload }]));

const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });

function edited(bytes: Buffer, changes: readonly [number, number][]): Buffer {
  const copy = Buffer.from(bytes);
  for (const [position, byte] of changes) copy[position % copy.length] = byte;
  return copy;
}

/** Any error but a `FormatError` fails the test. */
function refusalOf(decode: () => unknown): FormatError | undefined {
  try {
    decode();
    return undefined;
  } catch (error) {
    if (error instanceof FormatError) return error;
    throw error;
  }
}

function expectTidy(decode: () => unknown): void {
  const refusal = refusalOf(decode);
  if (refusal !== undefined) expect(refusal.message).toMatch(/^[A-Z][\w.]+: /);
}

const decoders: [string, fc.Arbitrary<Buffer>, (bytes: Buffer) => unknown][] = [
  ['frame', anyFrame, decodeFrame],
  ['message', anyMessage, decodeMessage],
  ['batch', anyBatchOfTwo, (batch) => decodeBatch(batch, 2)],
];

describe.each(decoders)('a %s', (_name, specimens, decode) => {
  it('is refused when cut short', () => {
    const property = fc.property(specimens, fc.nat(), (bytes, cut) => {
      expect(refusalOf(() => decode(bytes.subarray(0, cut % bytes.length)))?.code).toBe('MALFORMED');
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it('is decoded or refused when changed at random', () => {
    const property = fc.property(
      specimens,
      fc.array(edits, { minLength: 20, maxLength: 20 }),
      (bytes, variants) => {
        for (const changes of variants) expectTidy(() => decode(edited(bytes, changes)));
      },
    );
    fc.assert(property, { seed: 2, numRuns: 300 });
  });
});

describe('garbage', () => {
  it('is decoded or refused, under any header', () => {
    const magic = fc.constantFrom('', '0e01', '0e02', '0e0100000000').map((hex) => Buffer.from(hex, 'hex'));
    const garbage = fc.uint8Array({ maxLength: 24, size: 'max' }).map((bytes) => Buffer.from(bytes));
    const property = fc.property(
      garbage,
      magic,
      fc.integer({ min: 2, max: 64 }),
      fc.integer(),
      (bytes, header, typeNumber, count) => {
        for (const input of [bytes, sized(bytes)]) {
          expectTidy(() => decodeFrame(input));
          expectTidy(() => decodeFrame(frameOf(typeNumber, input)));
          expectTidy(() => decodeMessage(Buffer.concat([header, input])));
          expectTidy(() => readMetadata(Buffer.concat([header, input])));
          expectTidy(() => decodeBatch(input, count));
        }
      },
    );
    fc.assert(property, { seed: 3, numRuns: 1000 });
  });
});

const ID = Buffer.concat([varint(1, 0), varint(2, 0)]);
const ackOf = (...fields: Buffer[]) => frameOf(10, varint(1, 1), varint(2, 0), ...fields);

describe('a refusal', () => {
  it.each([
    ['flow.messagePermits: it is required, and missing', frameOf(11, varint(1, 1))],
    ['flow.consumerId: it is required, and missing', sized(varint(1, 11))],
    ['flow.consumerId: it has wire type 2 instead of 0', frameOf(11, delimited(1, 'one'))],
    [
      'flow.consumerId: a number is longer than 10 bytes',
      frameOf(11, Buffer.from([8]), Buffer.alloc(11, 0x80)),
    ],
    ['flow: wire type 3 is not supported', frameOf(11, Buffer.from([(9 << 3) | 3]))],
    ['ack.ackType: 2 is not a known value', frameOf(10, varint(1, 1), varint(2, 2))],
    ['ack.messageIds: MessageId.entryId: it is required, and missing', ackOf(delimited(3, varint(1, 1)))],
    ['ack.messageIds: a length runs past the end', ackOf(Buffer.from([(3 << 3) | 2, 100]))],
    ['connect.featureFlags: it is given twice', frameOf(2, times(2, delimited(10)))],
    ['its type is missing', sized(delimited(18))],
  ])('says "%s"', (message, frame) => {
    expect(refusalOf(() => decodeFrame(frame))).toMatchObject({
      code: 'MALFORMED',
      message: `Command: ${message}`,
    });
  });
});

describe('amplification', () => {
  const codeFor = (frame: Buffer) => refusalOf(() => decodeFrame(frame))?.code;

  it('leaves room for every id that a client could have pending', () => {
    const { command } = decodeFrame(ackOf(times(500_000, delimited(3, ID, varint(5, 1)))));
    expect((command as CommandOf<'ack'>).messageIds.length).toBe(500_000);
  });

  it('stops at the limit of each list', () => {
    expect(codeFor(ackOf(times(MAX_MESSAGE_IDS + 1, delimited(3, ID))))).toBe('TOO_LARGE');
    expect(codeFor(frameOf(52, varint(1, 1), times(2_000_000, delimited(4))))).toBe('TOO_LARGE');
    expect(codeFor(ackOf(delimited(3, ID, delimited(5, Buffer.alloc(100_000)))))).toBe('TOO_LARGE');
    expect(refusalOf(() => decodeBatch(Buffer.alloc(0), MAX_BATCH_MESSAGES + 1))?.code).toBe('TOO_LARGE');
  });

  it('stops lists within lists that each keep to their limit', () => {
    expect(codeFor(ackOf(times(1000, delimited(3, ID, delimited(5, Buffer.alloc(5000))))))).toBe('TOO_LARGE');
  });

  it('does not follow ids nested within ids', () => {
    let nested: Buffer = ID;
    for (let depth = 0; depth < 1000; depth++) nested = Buffer.concat([ID, delimited(7, nested)]);
    const [id] = (decodeFrame(ackOf(delimited(3, nested))).command as CommandOf<'ack'>).messageIds;
    expect(id?.firstChunkMessageId).toMatchObject({ ledgerId: 0, entryId: 0 });
    expect(id?.firstChunkMessageId).not.toHaveProperty('firstChunkMessageId');
  });
});
