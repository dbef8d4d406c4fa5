import { kcatProgram, TetheredProcess } from '@varve/testing';
import { Redis } from 'ioredis';
import { describe, expect, test } from 'vitest';
import { range } from '../../support/range.ts';
import {
  admin,
  client,
  lettersAfter,
  messagesIn,
  reasonsOf,
  redis,
  redisUrl,
  server,
  soon,
} from './stage.ts';

const source = (name, more = {}) =>
  admin.connectors.create(name, {
    kind: 'redis-stream-source',
    topic: name,
    url: redisUrl,
    stream: name,
    ...more,
  });

describe.concurrent('a Redis source', () => {
  test('gives an entry as JSON, with its fields in their order, whatever its id', async () => {
    await redis.xadd('whole', '5-1', 'b', 'é"', '2', '', '__proto__', 'x');
    await redis.xadd('whole', '18446744073709551615-7', 'late', 'yes');
    await source('whole');
    await lettersAfter('whole', { moved: 2 });
    expect((await messagesIn('whole')).map(({ data }) => String(data))).toEqual([
      '{"b":"é\\"","2":"","__proto__":"x"}',
      '{"late":"yes"}',
    ]);
  });

  test('takes a key and a value from fields, and dead-letters the entries that do not suit', async () => {
    const binary = Buffer.of(0xff, 0);
    await redis.xadd('fields', '*', 'k', 'a', 'other', 'x');
    await redis.xadd('fields', '*', 'v', '1', 'other', binary);
    await redis.xadd('fields', '*', 'v', Buffer.alloc(6_000_000));
    await redis.xadd('fields', '*', 'k', 'a', 'v', binary, 'other', 'x');
    await source('fields', { keyField: 'k', valueField: 'v' });
    const letters = await lettersAfter('fields', { moved: 1, deadLettered: 3 });
    expect((await messagesIn('fields')).map(({ key, data, properties }) => [key, data, properties])).toEqual([
      ['a', binary, { other: 'x' }],
    ]);
    expect(reasonsOf(letters)).toEqual([
      'it has no field v',
      'a field is not UTF-8',
      expect.stringContaining("over the topic's limit"),
    ]);
    expect(String(letters[1].data)).toBe('{"v":"MQ==","other":"/wA="}');
    expect([letters[2].data.length, letters[2].properties.VARVE_TRUNCATED]).toEqual([1024, 'true']);
  });

  test.for(['tiered', 'diskless'])('stores once in a %s topic what it reads again', async (name) => {
    await admin.topics.create(name, {
      partitions: 2,
      settings: { 'storage.class': name, deduplication: true },
    });
    await source(name, { keyField: 'n' });
    for (const round of range(0, 4)) {
      await redis
        .pipeline(range(0, 50).map((number) => ['xadd', name, '*', 'n', 50 * round + number]))
        .exec();
      await soon(async () =>
        expect((await messagesIn(name)).length).toBeGreaterThanOrEqual(50 * (round + 1)),
      );
      // Its task begins again, from a bookmark that lags.
      await admin.connectors.set(name, { valueField: round % 2 === 0 ? 'n' : null });
    }
    expect((await messagesIn(name)).map(({ key }) => Number(key)).sort((one, other) => one - other)).toEqual(
      range(0, 200),
    );
  });
});

describe.concurrent('a Redis sink', () => {
  test("follows both protocols' values and tombstones, and rebuilds an emptied cache from the compacted log", async ({
    onTestFinished,
  }) => {
    const cache = new Redis(`${redisUrl}/3`);
    onTestFinished(() => cache.disconnect());
    const contents = async () => {
      const keys = (await cache.keys('price:*')).sort();
      return Promise.all(keys.map(async (key) => `${key}=${await cache.get(key)}`));
    };
    await admin.connectors.create('prices', {
      kind: 'redis-key-sink',
      topic: 'prices',
      url: `${redisUrl}/3`,
      prefix: 'price:',
    });
    await admin.topics.set('prices', { 'segment.ms': 1000, 'min.cleanable.dirty.ratio': 0 });
    const producer = await client.producer('prices');
    await producer.sendAll(
      [
        ['tea', '1'],
        ['milk', '2'],
        ['jam', '3'],
        ['egg', '4'],
        ['tea', '5'],
        [undefined, '6'],
      ].map(([key, value]) => ({ key, value })),
    );
    await soon(async () => expect(await contents()).toHaveLength(4));
    await producer.sendAll([
      { key: 'milk', value: null },
      { key: 'egg', value: '' },
    ]);
    const script = `printf 'jam:\\nrice:7\\n' | "$0" -b ${server.kafkaAddress} -P -t prices -K : -Z -z lz4`;
    expect(await new TetheredProcess('sh', ['-c', script, await kcatProgram()]).exited).toMatchObject({
      code: 0,
    });
    const expected = ['price:rice=7', 'price:tea=5'];
    await soon(async () => expect(await contents()).toEqual(expected));
    expect(reasonsOf(await lettersAfter('prices', { moved: 9, deadLettered: 1 }))).toEqual(['it has no key']);

    await soon(async () =>
      expect((await messagesIn('prices')).filter(({ key }) => key === 'tea')).toHaveLength(1),
    );
    await cache.flushdb();
    await soon(async () => expect(await contents()).toEqual(expected));
  });

  test('goes back to where a Redis that has lost its last writes says, and reads new partitions', async () => {
    await admin.topics.create('behind', { partitions: 1 });
    await admin.connectors.create('behind', {
      kind: 'redis-key-sink',
      topic: 'behind',
      url: `${redisUrl}/4`,
    });
    const cache = redis.duplicate({ db: 4 });
    const first = await client.producer('behind-partition-0');
    await first.send('old', { key: 'k' });
    await soon(async () => expect(await cache.get('k')).toBe('old'));
    const [mark] = await cache.keys('varve-connector:*');
    const snapshot = await cache.hgetall(mark);
    await first.send('new', { key: 'k' });
    await soon(async () =>
      expect((await admin.subscriptions.get('behind', 'varve-connector-behind')).lag).toBe(0),
    );
    await cache
      .multi()
      .set('k', 'old')
      .hset(mark, { ...snapshot, writer: 'one from before' })
      .exec();
    await soon(async () => expect(await cache.get('k')).toBe('new'));

    await admin.topics.grow('behind', 2);
    await (await client.producer('behind-partition-1')).send('too', { key: 'other' });
    await soon(async () => expect(await cache.get('other')).toBe('too'));
    cache.disconnect();
  });
});
