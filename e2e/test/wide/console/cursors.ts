import { describe, expect, test } from 'vitest';
import { KafkaWireClient } from '../../../src/kafka-wire-client.ts';
import { KAFKA_SAMPLES } from '../../support/kafka-samples.ts';
import {
  admin,
  button,
  client,
  field,
  fill,
  link,
  open,
  region,
  rowsOf,
  server,
  signer,
  soon,
  textOf,
} from './stage.ts';

/** Opens the dialog, makes the choices, and confirms. */
async function move(page, verb, choices) {
  await button(page, `${verb}…`).click();
  const dialog = page.getByRole('dialog');
  for (const [label, value] of Object.entries(choices)) {
    await (typeof value === 'number'
      ? field(dialog, label).fill(`${value}`)
      : field(dialog, label).selectOption(value));
  }
  await button(dialog, verb).click();
}

const lagOn = (page) => textOf(region(page, 'Lag').locator('.legend strong'));

describe('subscriptions', () => {
  test('show their lag over time, their consumers, and why they are stuck', async () => {
    await admin.subscriptions.create('lagging', 'idle');
    await using _ = await client.consumer('lagging', {
      subscription: 'busy',
      type: 'shared',
      name: 'worker',
    });
    await fill('lagging', 10);
    const page = await open('topic', { topic: 'lagging', tab: 'subscriptions' });
    const stuck = (await admin.topics.explain('lagging')).findings.find((finding) => finding.stuck);
    await rowsOf(page, 'Findings').toContainEqual([
      'Subscription idle',
      expect.stringContaining(stuck.text.slice(0, 20)),
    ]);
    await lagOn(page).toBe('10\n10');
    await fill('lagging', 30);
    await lagOn(page).toBe('40\n40');
    const path = await region(page, 'Lag').locator('path').first().getAttribute('d');
    const heights = path.split('L').map((point) => Number(point.split(',')[1]));
    expect(heights.at(-1)).toBeLessThan(heights[0]);

    await link(page, 'busy').click();
    await rowsOf(page, 'Consumers').toEqual([expect.arrayContaining(['worker', 'active', '40'])]);
    await textOf(region(page, 'Explanation')).not.toContain('Subscription idle');
  });

  test('are reset and skipped only once that is confirmed', async () => {
    await admin.topics.create('moved', { partitions: 2 });
    await admin.subscriptions.create('moved', 's');
    await Promise.all([fill('moved-partition-0', 10), fill('moved-partition-1', 10)]);
    const offsets = async () =>
      (await admin.subscriptions.get('moved', 's')).partitions.map(({ offset }) => offset);
    const page = await open('subscription', { topic: 'moved', name: 's' });

    await button(page, 'Skip…').press('Enter');
    await textOf(page.locator('button:focus')).toBe('Cancel');
    await textOf(page.getByRole('dialog')).toContain('On public/default/moved');
    await field(page, 'What to skip').selectOption('All messages');
    await textOf(page.getByRole('dialog')).toContain('now 20 messages, will not be delivered');
    await page.keyboard.press('Escape');
    await textOf(page.locator('button:focus')).toBe('Skip…');
    expect(await offsets()).toEqual([0, 0]);

    await move(page, 'Skip', { Partition: 'moved-partition-1', Messages: 3 });
    await lagOn(page).toBe('17');
    expect(await offsets()).toEqual([0, 3]);
    await move(page, 'Reset', { 'Move it to': 'An offset', Offset: 11 });
    await textOf(page.getByRole('dialog').getByRole('alert')).toContain('past the end');
    await button(page, 'Cancel').click();
    await move(page, 'Skip', { 'What to skip': 'All messages' });
    await lagOn(page).toBe('0');
    await move(page, 'Reset', {});
    await lagOn(page).toBe('20');
  });

  test('count a consumer of many partitions once, and tell of a move that fails after its dialog is closed', async () => {
    await admin.topics.create('spread', { partitions: 3 });
    await using _ = await client.consumer('spread', { subscription: 's' });
    const page = await open('topic', { topic: 'spread', tab: 'subscriptions' });
    await rowsOf(page, 'Subscriptions').toEqual([['s', 'Exclusive', '1', '–', '0 B', '0']]);
    await link(page, 's').click();
    await textOf(page.locator('.figures')).toContain('1 consumer');

    const held = new Promise((resolve) => page.route('**/reset', resolve));
    await move(page, 'Reset', {});
    await button(page, 'Close').click();
    await (await held).abort();
    await textOf(page.locator('.outcome')).toContain('may or may not have been done');
  });
});

describe('groups', () => {
  test('show their lag and members, and are moved only while they have none', async () => {
    await admin.namespaces.create('public/kafka');
    const page = await open('groups', { namespace: 'public/kafka' });
    await textOf(page.locator('main')).toContain('has no Kafka consumer groups');
    await fill('public/kafka/orders', 10);
    await admin.groups.reset('public/kafka', 'g', 2, { topic: 'orders' });
    await page.reload();
    await link(page, 'g').click();
    await textOf(region(page, 'Members')).toContain('no members');
    await move(page, 'Skip', { Messages: 5 });
    await lagOn(page).toBe('3');
    await move(page, 'Reset', {});
    await lagOn(page).toBe('10');

    const member = await KafkaWireClient.connect(server.kafkaAddress, {
      token: signer.token('root'),
      user: 'public/kafka',
    });
    const joining = {
      ...KAFKA_SAMPLES.joinGroup.body,
      groupId: 'g',
      memberId: '',
      sessionTimeoutMs: 120_000,
    };
    void member.call('joinGroup', 3, joining).catch(() => {});
    await rowsOf(page, 'Members').toHaveLength(1);
    await move(page, 'Reset', { 'Move it to': 'The end' });
    await textOf(page.getByRole('dialog').getByRole('alert')).toContain('member');
    await soon(async () => (await admin.groups.get('public/kafka', 'g')).lag).toBe(10);
    await member.close();
  });

  test('cannot be moved once deleted, which would make them again', async () => {
    await fill('left', 1);
    await admin.groups.reset('public/default', 'gone', 0, { topic: 'left' });
    const page = await open('group', { namespace: 'public/default', name: 'gone' });
    await button(page, 'Skip…').click();
    await admin.groups.delete('public/default', 'gone');
    await textOf(page.locator('main')).toContain('Not found');
    expect(await page.locator('dialog, .page-head button').count()).toBe(0);
  });
});
