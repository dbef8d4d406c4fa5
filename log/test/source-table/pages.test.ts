import { crc32 } from 'node:zlib';
import { ByteWriter } from 'hyparquet-writer';
import { serializeTCompactProtocol } from 'hyparquet-writer/src/thrift.js';
import { expect, test } from 'vitest';
import { LeafCursor } from '../../src/source-table/rows/leaf-cursor.ts';

const [PLAIN, RLE, RLE_DICTIONARY] = [0, 3, 8];
/** 2 ** 30 - 1 times the value 1. */
const ENDLESS_RUN = [0xfe, 0xff, 0xff, 0xff, 0x07, 1];
const ONE_PRESENT = [2, 1];
const SEVEN = [7, 0, 0, 0];
const withLength = (run) => [run.length, 0, 0, 0, ...run];

/** Both kinds have one slot. The numbers are those of Parquet's Thrift. */
const firstKind = (levels, values, encoding = PLAIN) => ({
  header: { field_1: 0, field_5: { field_1: 1, field_2: encoding, field_3: RLE, field_4: RLE } },
  body: Buffer.from([...withLength(levels), ...values]),
});
const secondKind = (levels, values, encoding = PLAIN) => ({
  header: {
    field_1: 3,
    field_8: { field_1: 1, field_2: 0, field_3: 1, field_4: encoding, field_5: levels.length, field_6: 0 },
  },
  body: Buffer.from([...levels, ...values]),
});

/** Of an optional INT32 column, whose chunk has other bytes after it. */
function valueIn({ header, body }, crc) {
  const { field_1, ...kind } = header;
  const writer = new ByteWriter();
  serializeTCompactProtocol(writer, {
    field_1,
    field_2: body.length,
    field_3: body.length,
    field_4: crc,
    ...kind,
  });
  const chunk = [...new Uint8Array(writer.getBuffer()), ...body];
  const schemaPath = [{ element: {} }, { element: { type: 'INT32', repetition_type: 'OPTIONAL' } }];
  return new LeafCursor({
    bytes: Uint8Array.from([...chunk, ...Array(8).fill(9)]).subarray(0, chunk.length),
    metadata: { type: 'INT32', codec: 'UNCOMPRESSED' },
    schemaPath,
    maxDefinition: 1,
    maxRepetition: 0,
    compressors: {},
  }).take();
}

test.each([firstKind, secondKind])('a page is held to its checksum, if it has one %#', (pageOf) => {
  const page = pageOf(ONE_PRESENT, SEVEN);
  const crc = crc32(page.body) | 0;
  expect([valueIn(page), valueIn(page, crc)]).toEqual([7, 7]);
  expect(() => valueIn(pageOf(ONE_PRESENT, [6, 0, 0, 0]), crc)).toThrow('does not match its checksum');
});

test.each([firstKind, secondKind])('values cannot come from past the end of a page %#', (pageOf) => {
  expect(() => valueIn(pageOf(ONE_PRESENT, [7]))).toThrow();
});

test.each([firstKind, secondKind])('a run that would fill the memory is refused %#', (pageOf) => {
  expect(() => valueIn(pageOf(ENDLESS_RUN, SEVEN))).toThrow('a run longer than itself');
  expect(() => valueIn(pageOf(ONE_PRESENT, [1, ...ENDLESS_RUN], RLE_DICTIONARY))).toThrow(
    'a run longer than itself',
  );
});
