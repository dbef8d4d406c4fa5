import { generateKeyPair, randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { schema } from '@varve/client';
import { TetheredProcess, temporaryDirectory } from '@varve/testing';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { pythonWithClient } from '../../src/clients/python.ts';
import { numbered, take } from '../support/messages.ts';
import { expectNothingMore, useStage } from './stage.ts';

const PEER = fileURLToPath(new URL('../../python/client_peer.py', import.meta.url));
const CODECS = { none: 'NONE', lz4: 'LZ4', zlib: 'ZLib', zstd: 'ZSTD', snappy: 'SNAPPY' };

const stage = useStage();

async function python(...jobs) {
  const file = join(temporaryDirectory(), 'jobs.json');
  writeFileSync(file, JSON.stringify(jobs));
  const child = new TetheredProcess((await pythonWithClient()).python, [PEER, stage.pulsarUrl, file]);
  expect((await child.exited).code, child.output).toBe(0);
  return JSON.parse(readFileSync(file, 'utf8'));
}

const toJob = (message) => ({ ...message, value: message.value.toString('base64') });
const fromWire = ({ value, key, properties, eventTime }) =>
  toJob({ value, key, properties: properties.n ? properties : undefined, eventTime: eventTime?.getTime() });

describe.concurrent('with the Python client', () => {
  test('every codec works both ways, in batches and alone', async () => {
    const values = numbered(30).map((n) =>
      Buffer.concat([randomBytes(n * 9), Buffer.alloc(n ** 3 + 1, `row ${n}`)]),
    );
    const messages = values.map((value, n) =>
      n % 2
        ? { value, key: `clé ${n}`, properties: { n: `${n}` }, eventTime: 1_700_000_000_000 + n }
        : { value },
    );
    const cases = Object.keys(CODECS).flatMap((compression) =>
      [true, false].map((batching) => ({ compression, batching })),
    );
    const jobs = await Promise.all(
      cases.map(async ({ compression, batching }) => {
        const topic = await stage.keptTopic();
        await stage.publish(topic, messages, { compression, batching: batching && {} });
        const send = { topic, send: messages.map(toJob), compression: CODECS[compression], batching };
        return [{ topic, receive: messages.length }, send];
      }),
    );
    const results = await python(...jobs.flat());
    for (const [index, [{ topic }]] of jobs.entries()) {
      expect(results[2 * index], `${index}`).toEqual(messages.map(toJob));
      expect((await stage.stored(topic)).slice(messages.length).map(fromWire)).toEqual(messages.map(toJob));
    }
  });

  test('chunks work both ways', async () => {
    const topic = await stage.keptTopic();
    const message = { value: randomBytes(6_000_000), key: 'large' };
    await stage.publish(topic, [message], { chunking: true, compression: 'snappy' });
    const send = { topic, send: [toJob(message)], chunking: true, compression: 'LZ4' };
    const [[received]] = await python({ topic, receive: 1 }, send);
    const [, stored] = await stage.stored(topic);
    expect([received.value === toJob(message).value, stored.value.equals(message.value)]).toEqual([
      true,
      true,
    ]);
  });

  test("a key goes to the partition that Java's hash gives it there", async () => {
    const topic = await stage.keptTopic(await stage.partitionedTopic(7));
    const messages = [...numbered(20), 'Zürich', '日本', '😀', 'a much longer key'].map((key) => ({
      key,
      value: '',
    }));
    await python({ topic, send: messages });
    const theirs = new Map((await stage.stored(topic)).map(({ key, id }) => [key, id.partition]));
    const ours = await stage.publish(topic, messages);
    expect(ours.map(({ partition }) => partition)).toEqual(messages.map(({ key }) => theirs.get(key)));
  });

  const order = z.object({ id: z.int(), items: z.array(z.string()), note: z.string().optional() });
  const fields = [
    { name: 'note', type: ['null', 'string'], default: null },
    { name: 'id', type: 'long' },
    { name: 'items', type: { type: 'array', items: 'string' } },
  ];
  const full = { id: 2 ** 40, items: ['tea', 'thé'], note: 'gift' };
  const bare = { id: 1, items: [] };
  test.each([
    ['string', schema.string(), ['Grüße'], ['Grüße']],
    ['json', schema.json(order, { name: 'Order' }), [full, bare], [full, { ...bare, note: null }]],
    [
      'avro',
      schema.avro({ type: 'record', name: 'Order', fields }),
      [full, { ...bare, note: null }],
      undefined,
    ],
  ])('a %s topic is shared', async (kind, ours, values, inPython = values) => {
    const topic = await stage.keptTopic();
    const messages = values.map((value) => ({ value }));
    await stage.publish(topic, messages, { schema: ours });
    const [received] = await python(
      { topic, schema: kind, receive: values.length },
      { topic, schema: kind, send: messages },
    );
    expect(received.map(({ value }) => value)).toEqual(inPython);
    expect((await stage.stored(topic, { schema: ours })).map(({ value }) => value)).toEqual([
      ...values,
      ...values,
    ]);
  });

  test('an encrypted batch says that it is one, and can be acknowledged', async () => {
    const topic = await stage.keptTopic();
    const publicKey = join(temporaryDirectory(), 'public.pem');
    const pair = await promisify(generateKeyPair)('rsa', { modulusLength: 2048 });
    writeFileSync(publicKey, pair.publicKey.export({ type: 'spki', format: 'pem' }));
    const send = numbered(3).map((n) => toJob({ value: Buffer.from(`secret ${n}`) }));
    await python({ topic, send, publicKey, batching: true, compression: 'LZ4' });

    const consumer = await stage.subscribe(topic, { prefetch: 2 });
    const [message] = await take(consumer, 1);
    expect(() => message.value).toThrow(expect.objectContaining({ code: 'ENCRYPTED' }));
    expect(message.encryption).toMatchObject({
      keys: [{ name: 'recipient' }],
      batchSize: 3,
      compression: 'lz4',
    });
    consumer.ack(message);
    await consumer.close();
    await using next = await stage.subscribe(topic);
    await expectNothingMore(stage, topic, next);
  });
});
