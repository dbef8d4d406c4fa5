import { FormatError } from '@varve/runtime';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { BLOCK_HEADER_BYTES, copyBlock, readBlock, writeBlock } from '../src/block.ts';
import { OffsetSet } from '../src/cursors/offset-set.ts';
import { addEncodedOffsets, encodeOffsets } from '../src/cursors/offset-set-format.ts';
import { storedBytesOf } from '../src/entry.ts';
import { decodeDescription, decodeIndex, decodeTrailer, encodeEnding } from '../src/objects/object-format.ts';
import { encodeLink, readLink } from '../src/state/chain-format.ts';
import { replay } from '../src/state/state-ledger.ts';
import { decodeChanges, encodeChanges } from '../src/state/state-table.ts';
import { decodeStretch, encodeStretch } from '../src/table/parquet/envelope.ts';

const SEEDED = { seed: 1, numRuns: 500 };
const bytes = fc.uint8Array({ maxLength: 40 }).map((array) => Buffer.from(array));
const safe = fc.maxSafeNat();
const absentOr = (arbitrary) => fc.option(arbitrary, { nil: undefined });

const entries = fc.array(
  fc.record({
    kind: fc.constant('records'),
    format: fc.constant('pulsar'),
    recordCount: fc.integer({ min: 1, max: 2 ** 20 }),
    timestamp: safe,
    producer: absentOr(fc.record({ id: safe, epoch: safe, sequence: safe })),
    deliverAt: absentOr(safe),
    payload: bytes,
  }),
  { minLength: 1, maxLength: 5 },
);
const changes = fc.array(
  fc.record({
    kind: fc.constantFrom('put', 'patch', 'delete'),
    scope: fc.string({ unit: 'grapheme' }),
    name: fc.string(),
    bytes,
  }),
);

function blockOf(list, firstOffset = 0) {
  const block = Buffer.alloc(list.reduce((sum, entry) => sum + storedBytesOf(entry), BLOCK_HEADER_BYTES));
  writeBlock(block, list, { firstOffset, appendTime: 7, greatestTimestamp: 5, bytesBefore: 300 });
  return block;
}

function cursorOf(...ranges) {
  const offsets = new OffsetSet();
  for (const [start, end] of ranges) offsets.add(start, end);
  return encodeOffsets(offsets);
}

test('a block reads back as it was written', () => {
  const property = fc.property(entries, fc.nat(), (list, firstOffset) => {
    const block = readBlock(blockOf(list, firstOffset));
    expect(block.entries).toMatchObject(list);
    expect(block.endOffset).toBe(list.reduce((end, { recordCount }) => end + recordCount, firstOffset));
    expect(block.greatestTimestamp).toBe(Math.max(5, ...list.map(({ timestamp }) => timestamp)));
  });
  fc.assert(property, SEEDED);
});

test('the block that a writer keeps is the one that a reader gets', () => {
  const property = fc.property(entries, fc.nat(), (list, firstOffset) => {
    const stored = blockOf(list);
    const written = writeBlock(stored, list, {
      firstOffset,
      appendTime: 7,
      greatestTimestamp: 5,
      bytesBefore: 300,
    });
    expect([written, copyBlock(written)]).toEqual([readBlock(stored), readBlock(stored)]);
  });
  fc.assert(property, SEEDED);
});

test('state changes read back as they were written', () => {
  fc.assert(
    fc.property(changes, (list) => void expect([...decodeChanges(encodeChanges(list))]).toEqual(list)),
    SEEDED,
  );
});

test.each([
  ['a block', entries.map((list) => blockOf(list)), readBlock],
  ['a state batch', changes.map(encodeChanges), (batch) => [...decodeChanges(batch)]],
  [
    'a cursor',
    fc.nat(9000).map((n) => cursorOf([0, 3], [n, n + 200])),
    (cursor) => addEncodedOffsets(new OffsetSet(), cursor, 10_000),
  ],
])('%s that is cut or garbled throws nothing but FormatError', (_, valid, decode) => {
  let refusals = 0;
  const property = fc.property(valid, fc.nat(), fc.nat(255), fc.boolean(), (whole, at, byte, cut) => {
    const position = at % (whole.length + 1);
    whole[position] = byte;
    try {
      decode(cut ? whole.subarray(0, position) : whole);
    } catch (error) {
      expect(error).toBeInstanceOf(FormatError);
      refusals++;
    }
  });
  fc.assert(property, SEEDED);
  expect(refusals).toBeGreaterThan(50);
});

// These bytes are on users' disks. A change that fails here needs a new version, and a reader for the old one.
describe('version 1', () => {
  const entry = {
    kind: 'records',
    format: 'pulsar',
    recordCount: 2,
    timestamp: 9,
    payload: Buffer.from('hi'),
  };
  const block = [
    ['01', '0000000000000009', '000000000000012c'],
    [
      '0000000000000003',
      '0000000000000007',
      '01000003',
      '00000002',
      '00000002',
      '00000002',
      '0000000000000009',
    ],
    ['0000000000000004', '0000000000000005', '0000000000000006', '0000000000000008', '6869'],
  ]
    .flat()
    .join('');

  test('of a block', () => {
    const full = { ...entry, producer: { id: 4, epoch: 5, sequence: 6 }, deliverAt: 8 };
    expect(blockOf([full], 3).toString('hex')).toBe(block);
  });

  test('of a cursor', () => {
    expect(cursorOf([0, 300], [302, 303], [310, 320]).toString('hex')).toBe('01ac020201070a');
  });

  test('of a state change', () => {
    const patch = { kind: 'patch', scope: 's', name: 'nm', bytes: Buffer.from('v') };
    expect(encodeChanges([patch]).toString('hex')).toBe('010001000200000001736e6d76');
  });

  test('is the newest, and a later one is refused by name', () => {
    expect(() => readBlock(Buffer.from(`02${block.slice(2)}`, 'hex'))).toThrow(
      /log block has format version 2/,
    );
    expect(() => addEncodedOffsets(new OffsetSet(), Buffer.from([2, 0]), 0)).toThrow(
      /cursor has format version 2/,
    );
  });
});

test("the ending of a segment's object keeps its bytes", () => {
  const segment = { firstOffset: 1, endOffset: 2, bytes: 3, greatestTimestamp: 4, lastAppendTime: 5 };
  const description = { partitionKey: 'p', ledgerId: 6, segment, gaps: [], background: '' };
  const stretch = { startByte: 0, endByte: 7, endOffset: 2, greatestTimestamp: -1, checksum: 0xcafe };
  const ending = encodeEnding(description, [stretch]);
  const json = JSON.stringify(description);
  expect(ending.toString('utf8', 0, json.length)).toBe(json);
  expect(ending.toString('hex', json.length)).toBe(
    [
      '0000000000000007',
      '0000000000000002',
      'ffffffffffffffff',
      '0000cafe',
      '0000009874e22315',
      '0000001cf381de0e',
      '01fe',
      '5641525645534547',
    ].join(''),
  );

  const object = Buffer.concat([Buffer.alloc(7), ending]);
  const parts = decodeTrailer(object, object.length);
  const bytesOf = ({ start, end }) => object.subarray(start, end);
  expect(decodeDescription(bytesOf(parts.description), parts.description.checksum)).toEqual(description);
  expect(decodeIndex(bytesOf(parts.index), parts.index.checksum)).toEqual([stretch]);
  object[object.length - 10] = 2;
  expect(() => decodeTrailer(object, object.length)).toThrow('its version fails its check');
  object[object.length - 9] = 0xfd;
  expect(() => decodeTrailer(object, object.length)).toThrow('upgrade Varve');
});

test('a state log of a newer version is refused by name, on a ledger and on objects', async () => {
  async function* entries() {
    yield { payload: Buffer.of(2, 1) };
  }
  await expect(replay({ ledgerId: 7, entries })).rejects.toThrow('state ledger 7 has format version 2');
  const link = encodeLink('k', { listPath: '/p', batch: Buffer.alloc(0) });
  link[link.indexOf(1)] = 2;
  await expect(readLink({ url: 's3://b', get: async () => link }, 'k')).rejects.toThrow(
    'the state object s3://b/k has format version 2',
  );
});

test("a Parquet file's envelope of a newer version is refused by name", () => {
  const plainly = { compress: (plain) => plain, decompress: (plain) => plain };
  const stretch = encodeStretch({ groups: [], remnants: Buffer.alloc(0) }, plainly);
  expect(decodeStretch(stretch, plainly).groups).toEqual([]);
  stretch[0] = 2;
  expect(() => decodeStretch(stretch, plainly)).toThrow('a row group has format version 2');
});
