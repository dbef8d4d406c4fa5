import { loadCodec } from '@varve/protocol/compression';
import { encodeBatch, encodeMessage } from '@varve/protocol/pulsar';
import { MiB } from '@varve/runtime';
import { expect, test } from 'vitest';
import { parseTopicName } from '../../src/catalog/names.ts';
import { MessagePage } from '../../src/http/api/messages.ts';
import { Batches } from '../../src/messages/batches.ts';

const TOPIC = parseTopicName('pages');
const METADATA = { producerName: 'p', sequenceId: 0, publishTime: 1 };

async function addTimes(page, count, payload) {
  for (let offset = 0; offset < count; offset++) {
    const entry = { kind: 'records', format: 'pulsar', recordCount: 1, payload };
    await page.add(TOPIC, { ...entry, firstOffset: offset, endOffset: offset + 1 }, () => true);
  }
}

test('a page ends once it has unpacked much, though it shows none of that', async () => {
  const batch = encodeBatch([{ metadata: {}, payload: Buffer.alloc(17 * MiB) }]);
  const payload = encodeMessage(
    { ...METADATA, compression: 'zlib', numMessagesInBatch: 1, uncompressedSize: batch.length },
    (await loadCodec('zlib')).compress(batch),
  );
  const page = new MessagePage(new Batches(), 1, 100);
  await addTimes(page, 6, payload);
  expect(page.messages.map(({ withheld }) => withheld)).toEqual(Array(4).fill('too-large'));
  expect(page.nextOffset).toBe(4);
});

test('a page ends once its decoder is spent', async () => {
  const decoder = {
    isSpent: false,
    async decode() {
      this.isSpent = true;
    },
  };
  const page = new MessagePage(new Batches(), 1, 100, decoder);
  await addTimes(page, 3, encodeMessage({ ...METADATA, uncompressedSize: 1 }, Buffer.from('x')));
  expect([page.messages.length, page.nextOffset]).toEqual([1, 1]);
});
