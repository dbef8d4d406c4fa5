import { MessageId, schema } from '@varve/client';
import { eventually } from '@varve/testing';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { newTopic, numbered, readAll, sorted, take, texts } from '../support/messages.ts';
import { useStage } from './stage.ts';

const stage = useStage();

describe.concurrent('a reader', () => {
  test.each([1, 4])('starts at or after any id, in batches of %i', async (maxMessages) => {
    const topic = await stage.keptTopic();
    const ids = await stage.publish(topic, numbered(8), { batching: { maxMessages } });
    for (const index of [0, 2, 3, 7]) {
      const id = MessageId.parse(String(ids[index]));
      expect(texts(await stage.stored(topic, { start: id }))).toEqual(numbered(8).slice(index));
      expect(texts(await stage.stored(topic, { start: { after: id } }))).toEqual(
        numbered(8).slice(index + 1),
      );
    }
  });

  test('has nothing on an empty topic, or at the latest, until more comes', async () => {
    const topic = await stage.keptTopic();
    await using early = await stage.client.reader(topic);
    expect([await early.hasMessageAvailable(), await early.lastMessageIds()]).toEqual([false, new Map()]);
    await stage.publish(topic, numbered(3));
    await using late = await stage.client.reader(topic, { start: 'latest' });
    expect(await late.hasMessageAvailable()).toBe(false);
    const ids = await stage.publish(topic, numbered(2, 3));
    expect(texts(await readAll(late))).toEqual(['3', '4']);
    expect(texts(await readAll(early))).toEqual(numbered(5));
    expect(await late.lastMessageIds()).toEqual(new Map([[topic, ids[1]]]));
  });

  test('starts at a time, and seeks, across partitions', async () => {
    const topic = await stage.keptTopic(await stage.partitionedTopic(3));
    const [id] = await stage.publish(topic, numbered(6), { batching: false });
    const sentAtMs = Date.now();
    const time = await eventually(() => Date.now() > sentAtMs && new Date(), 'the clock to move');
    await stage.publish(topic, numbered(2, 6), { batching: false });

    await using reader = await stage.client.reader(topic, { start: time, prefetch: 1 });
    expect(sorted(texts(await readAll(reader)))).toEqual(['6', '7']);
    await reader.seek('earliest');
    expect(sorted(texts(await readAll(reader)))).toEqual(numbered(8));
    await reader.seek(new Date(Date.now() + 3_600_000));
    expect(await reader.hasMessageAvailable()).toBe(false);
    await expect(reader.seek(id)).rejects.toThrow('one partition');
  });
});

describe.concurrent('a table', () => {
  test("holds each key's latest value, and follows changes", async () => {
    const topic = await stage.keptTopic(await stage.partitionedTopic(2));
    const options = { schema: schema.string() };
    const rows = (...pairs) =>
      stage.publish(
        topic,
        pairs.map(([key, value]) => ({ key, value })),
        options,
      );
    await rows(['a', '1'], ['b', '1'], ['a', '2'], ['c', '1'], ['b', null], [undefined, 'keyless']);
    const changes = [];
    await using table = await stage.client.table(topic, {
      ...options,
      onChange: (...change) => changes.push(change),
    });
    expect(Object.fromEntries(table)).toEqual({ a: '2', c: '1' });

    await rows(['c', '']);
    await table.refresh();
    expect([table.size, table.has('c'), changes.at(-1)]).toEqual([1, false, ['c', undefined]]);
    await rows(['d', '1']);
    await eventually(() => table.get('d') === '1', 'the change');
  });
});

describe.concurrent('a typed topic', () => {
  test('checks JSON both ways, and takes a compatible change', async () => {
    const topic = newTopic();
    const first = z.object({ id: z.int(), note: z.string().optional() });
    const second = first.extend({ state: z.enum(['open', 'paid']).default('open') });
    await using producer = await stage.client.producer(topic, { schema: schema.json(first) });
    await using consumer = await stage.subscribe(topic, {
      schema: schema.json(second.refine(({ id }) => id > 0)),
    });
    await expect(producer.send({ id: 'one' })).rejects.toMatchObject({
      code: 'INVALID_VALUE',
      outcome: 'not-written',
      message: expect.stringMatching(/^id: /),
    });
    await producer.sendAll([{ value: { id: -1 } }, { value: { id: 1 } }]);
    const [bad, good] = await take(consumer, 2);
    expect(() => bad.value).toThrow(expect.objectContaining({ code: 'INVALID_VALUE' }));
    expect(good.value).toEqual({ id: 1, state: 'open' });
  });

  test('reads each Avro message with the schema that wrote it', async () => {
    const topic = newTopic();
    const user = (...fields) => ({ schema: schema.avro({ type: 'record', name: 'User', fields }) });
    const name = { name: 'name', type: 'string' };
    const age = { name: 'age', type: 'int', default: -1 };
    await using consumer = await stage.subscribe(topic, user(name));
    await stage.publish(topic, [{ value: { name: 'Ada' } }], user(name));
    await stage.publish(topic, [{ value: { name: 'Bo', age: 9 } }], user(age, name));
    const values = (messages) => messages.map(({ value }) => ({ ...value }));
    expect(values(await take(consumer, 2))).toEqual([{ name: 'Ada' }, { name: 'Bo' }]);
    expect(values(await stage.stored(topic, user(age, name)))).toEqual([
      { name: 'Ada', age: -1 },
      { name: 'Bo', age: 9 },
    ]);

    const incompatible = stage.client.producer(topic, user({ name: 'name', type: 'long' }));
    await expect(incompatible).rejects.toMatchObject({ code: 'INCOMPATIBLE_SCHEMA' });
  });
});
