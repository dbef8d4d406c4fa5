import { expect, test } from 'vitest';
import { columnTreeOf } from '../../src/source-table/rows/column-tree.ts';
import { rowWriter } from '../../src/source-table/rows/row-writer.ts';

const node = (element, ...children) => ({ element, children });

test('a list is given up as soon as its row is over the limit', () => {
  const items = node({ name: 'array', type: 'BYTE_ARRAY', repetition_type: 'REPEATED' });
  const root = columnTreeOf(node({}, node({ field_id: 1, repetition_type: 'REQUIRED' }, items)));
  const fields = [{ id: 1, name: 'a', type: 'list', children: [{ id: 2, name: 'element', type: 'string' }] }];
  const endless = { definition: 1, repetition: 1, take: () => Buffer.alloc(100_000, 'x') };
  expect(rowWriter(fields, root, { constants: {}, cursorOf: () => endless })).toThrow('over the limit');
});
