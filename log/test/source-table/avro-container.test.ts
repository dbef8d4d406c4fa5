import avsc from 'avsc';
import { expect, test } from 'vitest';
import { recordsIn } from '../../src/source-table/iceberg/avro-container.ts';

const MAGIC = Buffer.from('Obj\x01');
const SYNC = Buffer.alloc(16, 7);
const encode = (type, value) => avsc.Type.forSchema(type).toBuffer(value);
const HUGE_COUNT = encode('long', 2 ** 31);

/** A file of one record, which has one field. */
function fileOf(field, bytes) {
  const properties = { 'avro.schema': JSON.stringify({ type: 'record', name: 'r', fields: [field] }) };
  const header = [MAGIC, encode({ type: 'map', values: 'string' }, properties), SYNC];
  return Buffer.concat([...header, encode('long', 1), encode('bytes', bytes), SYNC]);
}

async function valuesIn(file) {
  return Object.values((await recordsIn(file).next()).value);
}

test.each(['région', '地域', '__proto__'])('a partition field may be called %s', async (name) => {
  expect(await valuesIn(fileOf({ name, type: 'string' }, encode('string', 'x')))).toEqual(['x']);
});

test('a partition value may be a time too late for a double', async () => {
  const type = ['null', { type: 'long', logicalType: 'timestamp-micros' }];
  const twoToThe62 = Buffer.from([2, ...Array(9).fill(0x80), 1]);
  expect(await valuesIn(fileOf({ name: 't', type }, twoToThe62))).toEqual([2n ** 62n]);
});

test('a damaged count of items neither hangs nor fills the memory', async () => {
  const array = { name: 'a', type: { type: 'array', items: 'int' } };
  await expect(valuesIn(fileOf(array, HUGE_COUNT))).rejects.toThrow('items');
  await expect(valuesIn(Buffer.concat([MAGIC, HUGE_COUNT]))).rejects.toThrow();
});
