import { describe, expect, test } from 'vitest';
import {
  admin,
  button,
  client,
  link,
  messagesOf,
  open,
  region,
  rowsOf,
  signer,
  soon,
  textOf,
} from './stage.ts';

const MARKUP = `"'><img src=x onerror=alert(1)><svg onload=alert(2)>&amp;`;
const TOPIC = `${MARKUP} ?a=b#c%2e+\\`;
const CURSOR = `</bdi><script>alert(3)</script>/../${MARKUP}`;

/** No name or message has become an element, or made the page wider than the window. */
async function expectUnharmed(page) {
  expect(await page.locator('main :is(img, script, iframe, [onload], [onerror])').count()).toBe(0);
  expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth)).toBeLessThanOrEqual(0);
}

describe('what others wrote is only ever text', () => {
  test('in the names of topics, subscriptions, groups, clients and roles', async () => {
    const topic = `public/hostile/${TOPIC}`;
    await admin.namespaces.create('public/hostile');
    await admin.namespaces.grant('public/hostile', MARKUP, ['consume']);
    await admin.topics.create('public/hostile/safe\u202egpj.exe');
    await admin.topics.create(`public/hostile/${'w'.repeat(255)}`);
    await using _ = await client.consumer(topic, { subscription: CURSOR, name: MARKUP });
    await using producer = await client.producer(topic, { name: MARKUP });
    await producer.send('x');
    await admin.groups.reset('public/hostile', CURSOR, 'earliest', { topic });

    const page = await open('topics', {}, { token: signer.token(MARKUP) });
    await soon(() => page.locator('tbody a').allTextContents()).toEqual([
      TOPIC,
      'safe\\u202egpj.exe',
      'w'.repeat(255),
    ]);
    await textOf(page.locator('.role')).toBe(MARKUP);
    await expectUnharmed(page);
    await link(page, TOPIC).click();
    await rowsOf(page, 'Producers').toEqual([expect.arrayContaining([MARKUP])]);
    await soon(() => link(region(page, 'Segments'), CURSOR).count()).toBe(2);
    await soon(() => page.title()).toBe(`${TOPIC} · Varve`);
    await expectUnharmed(page);

    await link(page, 'Subscriptions').click();
    await link(region(page, 'Kafka groups'), CURSOR).click();
    await rowsOf(page, 'Partitions').toEqual([expect.arrayContaining([TOPIC])]);
    await expectUnharmed(page);
    await page.goBack();
    await link(region(page, 'Subscriptions'), CURSOR).click();
    await rowsOf(page, 'Consumers').toEqual([expect.arrayContaining([MARKUP])]);
    await button(page, 'Reset…').click();
    await textOf(page.getByRole('dialog').locator('h2')).toContain(CURSOR);
    await expectUnharmed(page);
  });

  test('in keys, values and properties, of any size or shape', async () => {
    await using producer = await client.producer('payloads', { batching: false });
    const deep = `${'['.repeat(20_000)}${']'.repeat(20_000)}`;
    const properties = JSON.parse(`{"__proto__":"x","constructor":${JSON.stringify(CURSOR)}}`);
    await producer.send(CURSOR, { key: MARKUP, properties });
    for (const value of [
      'a\0\u001b[31m\u202eb',
      Buffer.from([0xff, 0xfe]),
      null,
      deep,
      'y'.repeat(1_000_000),
    ]) {
      await producer.send(value);
    }

    const page = await open('topic', { topic: 'payloads', tab: 'messages' });
    await soon(() => messagesOf(page).count()).toBe(6);
    for (const summary of await messagesOf(page).all()) await summary.click();
    await soon(() => page.locator('pre').allTextContents()).toEqual([
      CURSOR,
      'a\\u0000\\u001b[31m\\u202eb',
      '//4=',
      deep,
      `${'y'.repeat(65_536)}… and 934,464 more characters`,
    ]);
    await textOf(messagesOf(page).locator('.badge')).toBe('base64\ntombstone');
    await textOf(messagesOf(page).first()).toContain(MARKUP);
    await rowsOf(page, 'Properties').toContainEqual(['constructor', CURSOR]);
    await rowsOf(page, 'Properties').toContainEqual(['__proto__', 'x']);
    await expectUnharmed(page);
  });

  test('and the page could not make markup of text if it tried', async () => {
    const page = await open('nowhere');
    page.removeAllListeners('console');
    const inject = (markup) => document.body.insertAdjacentHTML('beforeend', markup);
    await expect(page.evaluate(inject, '<b>bold</b>')).rejects.toThrow('TrustedHTML');
  });
});
