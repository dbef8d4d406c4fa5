import { crc32c, FormatError } from '@varve/runtime';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decodeValue, encodeValue, type Fields } from '../../src/node/index-store/index-value.ts';
import { keyOf } from '../../src/node/index-store/keys.ts';
import {
  groupAt,
  groupBytes,
  MARK_BYTES,
  stampAt,
  writeGroup,
} from '../../src/node/journal/journal-group.ts';
import {
  entryRecord,
  type JournalRecord,
  readRecords,
  recordBytes,
} from '../../src/node/journal/journal-record.ts';
import { encodeLogHeader, isIntactLogHeader, splitWrite } from '../../src/node/storage/entry-log-format.ts';
import { IdRanges } from '../../src/node/storage/id-ranges.ts';
import { decodePage, encodePage, type IndexPage, splitPage } from '../../src/node/storage/index-page.ts';
import { entryOf } from './fixtures.ts';

const RUNS = { seed: 1, numRuns: 300 };
const SECRET = Buffer.from('0123456789abcdef');
const POSITION = { generation: 5, offset: 0, sequence: 9 };
const KEY = keyOf('page', 1, 2);

const anyId = fc.oneof(fc.nat(300), fc.maxSafeNat());
const anyBytes = fc.uint8Array({ maxLength: 120 }).map((bytes) => Buffer.from(bytes));
const anyRecord: fc.Arbitrary<JournalRecord> = fc.oneof(
  fc.tuple(anyId, anyId, fc.nat(3000)).map((args) => entryRecord(entryOf(...args))),
  anyId.map((ledgerId): JournalRecord => ({ kind: 'fence', ledgerId })),
  fc
    .tuple(anyId, anyId)
    .map(([ledgerId, id]): JournalRecord => ({ kind: 'confirmed', ledgerId, lastConfirmed: id })),
);
const anyRecords = fc.array(anyRecord, { minLength: 1, maxLength: 5 });

/** Entries with gaps between their ids, some side by side in a log and some not. */
const anyPage = fc
  .tuple(
    fc.nat(),
    fc.boolean(),
    fc.array(fc.tuple(fc.nat(3), fc.nat(70_000), fc.option(fc.nat(), { freq: 2 }))),
  )
  .map(([firstEntryId, complete, steps]): IndexPage => {
    let previous = { entryId: firstEntryId - 1, logId: 1, offset: 24, bytes: 0 };
    const locations = steps.map(([gap, bytes, jump]) => {
      const logId = jump === null ? previous.logId : 1 + (jump % 3);
      const offset = jump ?? previous.offset + previous.bytes + 4;
      previous = { entryId: previous.entryId + 1 + gap, logId, offset, bytes };
      return previous;
    });
    return { firstEntryId, lastEntryId: previous.entryId + 1, complete, locations };
  });

function bodyBytesOf(records: readonly JournalRecord[]): number {
  return records.reduce((total, record) => total + recordBytes(record), 0);
}

function groupOf(records: readonly JournalRecord[]): Buffer {
  const group = Buffer.alloc(groupBytes(bodyBytesOf(records)), 0xee);
  writeGroup(group, SECRET, POSITION, records);
  return group;
}

function flipped(bytes: Buffer, bit: number): Buffer {
  const copy = Buffer.from(bytes);
  copy.writeUInt8(copy.readUInt8(bit >> 3) ^ (1 << (bit % 8)), bit >> 3);
  return copy;
}

function fieldsOf(numbers: readonly number[]): Fields {
  const fields = decodeValue(KEY, encodeValue(KEY, numbers));
  if (!fields) throw new Error('an intact value was taken for a damaged one');
  return fields;
}

function failsOnlyAsFormatError(decode: () => unknown): boolean {
  try {
    decode();
    return true;
  } catch (error) {
    return error instanceof FormatError;
  }
}

describe('journal groups', () => {
  test('with large entries among the records have the checksum of their bytes', () => {
    const large = fc.integer({ min: 16_000, max: 200_000 }).map((bytes) => entryRecord(entryOf(1, 2, bytes)));
    const property = fc.property(fc.array(fc.oneof(anyRecord, large), { minLength: 1 }), (records) => {
      expect(groupAt(groupOf(records), 0, SECRET, 5)?.records).toHaveLength(records.length);
    });
    fc.assert(property, { ...RUNS, numRuns: 40 });
  });

  test('read back as written, under their own stamp only', () => {
    const property = fc.property(anyRecords, (records) => {
      const group = groupOf(records);
      const read = groupAt(group, 0, SECRET, 5);
      expect(read && groupOf(read.records).equals(group)).toBe(true);
      expect(read).toMatchObject({ sequence: 9, bytes: group.length });
      expect(groupAt(group, 0, SECRET, 6)).toBeUndefined();
      expect(groupAt(group, 0, flipped(SECRET, 0), 5)).toBeUndefined();
      expect(groupAt(Buffer.concat([group, group]), group.length, SECRET, 5)).toBeUndefined();
    });
    fc.assert(property, RUNS);
  });

  test('are invalid after any flipped bit outside the padding, and still leave a trace', () => {
    const property = fc.property(anyRecords, fc.nat(), fc.constantFrom(0, 1, 2), (records, pick, part) => {
      const group = groupOf(records);
      const trailerAt = group.length - MARK_BYTES;
      const bits = 8 * (part === 1 ? bodyBytesOf(records) : MARK_BYTES);
      const damaged = flipped(group, 8 * ([0, MARK_BYTES, trailerAt][part] ?? 0) + (pick % bits));
      expect(groupAt(damaged, 0, SECRET, 5)).toBeUndefined();
      expect([stampAt(damaged, 0, SECRET), stampAt(damaged, trailerAt, SECRET)]).toContain(5);
    });
    fc.assert(property, RUNS);
  });

  test('are invalid when cut short', () => {
    const property = fc.property(anyRecords, fc.nat(), (records, length) => {
      const group = groupOf(records);
      return groupAt(group.subarray(0, length % group.length), 0, SECRET, 5) === undefined;
    });
    fc.assert(property, RUNS);
  });
});

describe('index values', () => {
  test('hold any safe whole numbers', () => {
    const property = fc.property(fc.array(anyId), (numbers) => {
      const fields = fieldsOf(numbers);
      expect(numbers.map(() => fields.next())).toEqual(numbers);
      expect(() => fields.next()).toThrow(FormatError);
    });
    fc.assert(property, RUNS);
  });

  test('are damaged after any flipped bit of key or value', () => {
    const property = fc.property(fc.array(anyId), fc.nat(), (numbers, pick) => {
      const value = encodeValue(KEY, numbers);
      expect(decodeValue(KEY, flipped(value, pick % (8 * value.length)))).toBeUndefined();
      expect(decodeValue(flipped(KEY, pick % (8 * KEY.length)), value)).toBeUndefined();
    });
    fc.assert(property, RUNS);
  });

  test('pages read back as written, and split into pages that cover the same ids', () => {
    const property = fc.property(anyPage, fc.integer({ min: 1, max: 5 }), (page, maxEntries) => {
      expect(decodePage(page.lastEntryId, fieldsOf(encodePage(page)))).toEqual(page);
      const parts = splitPage(page, maxEntries);
      expect(parts.flatMap((part) => part.locations)).toEqual(page.locations);
      const starts = [...parts.map((part) => part.firstEntryId), page.lastEntryId + 1];
      expect(starts).toEqual([page.firstEntryId, ...parts.map((part) => part.lastEntryId + 1)]);
    });
    fc.assert(property, RUNS);
  });
});

test('the decoders meet arbitrary bytes with nothing worse than a format error', () => {
  const property = fc.property(anyBytes, fc.array(anyId), (bytes, numbers) =>
    [
      () => readRecords(bytes),
      () => groupAt(Buffer.concat([SECRET, bytes]), 0, SECRET, 0),
      () => decodeValue(KEY, bytes),
      () => decodePage(0, fieldsOf(numbers)),
      () => isIntactLogHeader(bytes),
      () => splitWrite(Buffer.concat([encodeLogHeader(1), bytes]), 0),
    ].every(failsOnlyAsFormatError),
  );
  fc.assert(property, RUNS);
});

test('a newer format is an error, not damage', () => {
  const group = groupOf([{ kind: 'fence', ledgerId: 1 }]);
  group.writeUInt32BE(2, 24);
  group.writeUInt32BE(crc32c(group.subarray(0, 48)), 48);
  expect(() => groupAt(group, 0, SECRET, 5)).toThrow(/format version 2/);

  const value = encodeValue(KEY, [1]).fill(2, 4, 5);
  value.writeUInt32BE(crc32c(value.subarray(4), crc32c(KEY)), 0);
  expect(() => decodeValue(KEY, value)).toThrow(/format version 2/);

  const header = encodeLogHeader(1);
  header.writeUInt32BE(2, 8);
  header.writeUInt32BE(crc32c(header.subarray(0, 20)), 20);
  expect(() => isIntactLogHeader(header)).toThrow(/format version 2/);
});

test('id ranges hold what a set would, in as few ranges as can be', () => {
  const property = fc.property(fc.array(fc.tuple(fc.nat(40), fc.nat(3))), (additions) => {
    const ranges = new IdRanges();
    const ids = new Set<number>();
    for (const [first, more] of additions) {
      ranges.add({ first, last: first + more });
      for (let id = first; id <= first + more; id++) ids.add(id);
    }
    for (let id = 0; id < 45; id++) expect(ranges.has(id)).toBe(ids.has(id));
    expect([...ranges]).toHaveLength([...ids].filter((id) => !ids.has(id - 1)).length);
  });
  fc.assert(property, RUNS);
});
