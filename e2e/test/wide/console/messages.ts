import { schema } from '@varve/client';
import { describe, expect, test } from 'vitest';
import {
  admin,
  button,
  client,
  field,
  fill,
  link,
  messagesOf,
  open,
  rowsOf,
  soon,
  textOf,
  visit,
} from './stage.ts';

const ORDER = schema.avro({ type: 'record', name: 'Order', fields: [{ name: 'id', type: 'long' }] });

const valuesOn = (page) => soon(() => messagesOf(page).locator('span > bdi').allTextContents());
const numbered = (from, to) => Array.from({ length: to - from }, (_, index) => `m${from + index}`);

describe('messages', () => {
  test('are browsed from the newest, the oldest, an offset or a time', async () => {
    await fill('browsed', 60);
    const page = await open('topic', { topic: 'browsed', tab: 'messages' });
    await valuesOn(page).toEqual(numbered(35, 60));
    await button(page, 'Earlier').click();
    await valuesOn(page).toEqual(numbered(10, 35));
    await button(page, 'Oldest').click();
    await valuesOn(page).toEqual(numbered(0, 25));
    await button(page, 'Later').click();
    await valuesOn(page).toEqual(numbered(25, 50));

    const goTo = async (position) => {
      await field(page, 'From an offset or a time').fill(position);
      await page.keyboard.press('Enter');
    };
    await goTo('58');
    await valuesOn(page).toEqual(numbered(58, 60));
    await goTo('61');
    await textOf(page.getByRole('alert')).toContain('past the end');
    // Read as UTC, an hour ago in the browser's zone would be still to come.
    await goTo(new Date(Date.now() - 3_600_000).toLocaleString('sv-SE', { timeZone: 'Asia/Tokyo' }));
    await valuesOn(page).toEqual(numbered(0, 25));
  });

  test('the live tail follows every partition, and passes over what it cannot keep up with', async () => {
    await admin.topics.create('tailed', { partitions: 2 });
    const page = await open('topic', { topic: 'tailed', tab: 'messages' });
    await textOf(page.locator('main')).toContain('No messages are stored here');
    await fill('tailed-partition-0', 1);
    await button(page, 'Live tail').click();
    await textOf(page.locator('main')).toContain('Waiting for a new message');
    await fill('tailed-partition-0', 1, 1);
    await fill('tailed-partition-1', 1, 2);
    await valuesOn(page).toEqual(['m2', 'm1']);

    await button(page, 'Pause').click();
    await fill('tailed-partition-1', 1000);
    await button(page, 'Resume').click();
    await valuesOn(page).toEqual(numbered(900, 1000).reverse());
    await textOf(page.locator('main')).toContain('900 messages passed over');

    await button(page, 'Pause').click();
    await admin.topics.grow('tailed', 3);
    await fill('tailed-partition-2', 1, 5000);
    await button(page, 'Resume').click();
    await valuesOn(page).toEqual(['m5000', ...numbered(901, 1000).reverse()]);
  });

  test("the form publishes, by the topic's schema too, and the browser decodes with no rounding", async () => {
    await using consumer = await client.consumer('typed', { subscription: 's', schema: ORDER });
    const page = await open('topic', { topic: 'typed', tab: 'publish' });
    await field(page, 'Key').fill('k');
    await soon(() => field(page, 'Kind of value').inputValue()).toBe('schema');
    const publish = async (value, properties) => {
      await field(page, 'Value').fill(value);
      await field(page, 'Properties').fill(properties);
      await button(page, 'Publish').click();
    };
    await publish('{"id":"seven"}', '');
    await textOf(page.getByRole('alert')).toContain('"id" must be a whole number');
    await publish('{"id":7}', 'a=b\nnonsense');
    await textOf(page.getByRole('alert')).toContain('Line 2 of the properties');
    await publish('{"id":7}', 'a=b=c');
    expect(await consumer.receive()).toMatchObject({ key: 'k', value: { id: 7 }, properties: { a: 'b=c' } });
    await textOf(page.locator('main')).toContain('Published at offset 0');
    await publish('{"id":9007199254740993}', 'a=b');
    await textOf(page.locator('main')).toContain('Published at offset 1');

    await link(page, 'See the message').click();
    await messagesOf(page).press('Enter');
    await textOf(page.locator('pre')).toBe('{\n  "id": 9007199254740993\n}');
    await textOf(page.locator('.facts')).toContain('avro, version 0');
    await rowsOf(page, 'Properties').toEqual([['a', 'b']]);
  });

  test("the form opens at a partition that is named, and its link is to the message's own", async () => {
    await admin.topics.create('aimed', { partitions: 3 });
    const page = await open('topic', { topic: 'aimed-partition-2', tab: 'publish' });
    await field(page, 'Value').fill('here');
    await button(page, 'Publish').click();
    await textOf(page.locator('main')).toContain('Published at offset 0 of partition 2');
    await field(page, 'Partition').selectOption('1');
    await link(page, 'See the message').click();
    await valuesOn(page).toEqual(['here']);
  });

  test('a non-persistent topic has none to show, and no offsets', async () => {
    const topic = 'non-persistent://public/default/passing';
    await admin.topics.create(topic);
    const page = await open('topic', { topic, tab: 'publish' });
    await button(page, 'Publish').click();
    await textOf(page.locator('main')).toContain('Sent to the consumers that are connected now');
    await visit(page, 'topic', { topic, tab: 'messages' });
    await textOf(page.locator('main')).toContain('stores nothing');
    await visit(page, 'topic', { topic });
    await rowsOf(page, 'Partitions').toEqual([['–', 'open', '–', '–', '0 B', '0 B', expect.any(String)]]);
  });
});
