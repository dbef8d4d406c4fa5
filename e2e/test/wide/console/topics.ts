import { describe, expect, test } from 'vitest';
import { admin, button, field, fill, link, open, region, rowsOf, soon, textOf, visit } from './stage.ts';

describe('topics', () => {
  test('are searched and paged, by keyboard alone', async () => {
    await admin.namespaces.create('public/many');
    const page = await open('topics', { namespace: 'public/many' });
    await textOf(page.locator('main')).toContain('This namespace has no topics yet');
    const names = Array.from({ length: 120 }, (_, index) => `t-${100 + index}`);
    await Promise.all(names.map((name) => admin.topics.create(`public/many/${name}`)));
    await page.reload();
    const shown = () => soon(() => page.locator('tbody a').allTextContents());
    await shown().toEqual(names.slice(0, 50));

    await button(page, 'Next').press('Enter');
    await shown().toEqual(names.slice(50, 100));
    await page.keyboard.press('Enter');
    await textOf(page.locator('.pager')).toContain('101–120 of 120');
    await page.keyboard.press('Shift+Tab');
    await page.keyboard.press('Enter');
    await shown().toEqual(names.slice(50, 100));
    await page.goBack();
    await shown().toEqual(names.slice(100));

    await field(page, 'Search').pressSequentially('T-21x');
    await textOf(page.locator('main')).toContain("No topic's name has that in it");
    await page.keyboard.press('Backspace');
    await shown().toEqual(names.slice(110));
    await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    await textOf(page.locator('h1:focus')).toBe('t-210');
    await textOf(region(page, 'Segments')).toContain('Nothing is stored here');
  });

  test('each setting says where it comes from', async () => {
    await admin.tenants.create('heirs', { settings: { 'retention.ms': '2d', 'segment.ms': '1h' } });
    await admin.namespaces.create('heirs/n', { settings: { 'segment.ms': '5m' } });
    await admin.topics.create('heirs/n/t', { settings: { 'segment.bytes': '1MiB' } });
    const page = await open('topic', { topic: 'heirs/n/t', tab: 'settings' });
    await rowsOf(page, 'Settings').toEqual(
      expect.arrayContaining([
        ['segment.bytes', '1MiB', 'this topic'],
        ['segment.ms', '5m', 'namespace heirs/n'],
        ['retention.ms', '2d', 'tenant heirs'],
        ['ledger.ensemble', '1', 'cluster'],
      ]),
    );
    await field(page, 'Filter the settings').fill('segment.b');
    await rowsOf(page, 'Settings').toHaveLength(1);
  });

  test('the picture has each place that segments are in, and each cursor where it is', async () => {
    await admin.topics.create('layers', {
      partitions: 2,
      settings: { 'segment.bytes': '1KiB', 'storage.class': 'tiered' },
    });
    const partition = 'layers-partition-1';
    await fill(partition, 200);
    await admin.subscriptions.create(partition, 'quarter', { from: 50 });
    await admin.groups.reset('public/default', 'half', 100, { topic: partition });
    await soon(async () => (await admin.topics.stats(partition))[0].storage.offloadedOffset).toBe(200);

    const page = await open('topic', { topic: 'layers' });
    await field(page, 'Partition').selectOption('1');
    const lane = page.getByRole('img', { name: /^Bucket: \d+ segments?, offsets 0 to 199/ });
    await page.getByRole('img', { name: /^Bookie standalone: .* offsets 0 to 199/ }).waitFor();
    const { x, width } = await lane.boundingBox();
    const shareAt = async (name) => {
      const pin = await page.getByRole('img', { name }).locator('.pin').boundingBox();
      return (pin.x + pin.width / 2 - x) / width;
    };
    expect(await shareAt('quarter: a subscription at offset 50')).toBeCloseTo(0.25);
    expect(await shareAt('half: a group at offset 100')).toBeCloseTo(0.5);

    await admin.topics.set('layers', { 'table.enable': true });
    await page.getByRole('img', { name: /^Parquet: .* offsets 0 to 199/ }).waitFor();
    await page.getByText('Show as tables').click();
    await rowsOf(page, 'Cursors').toEqual([
      ['quarter', 'subscription', '50', '150'],
      ['half', 'group', '100', '100'],
    ]);
    await link(page, 'half').click();
    await textOf(page.locator('h1')).toBe('half');
  });

  test('what does not exist, or cannot be asked about, says so', async () => {
    const page = await open('topic', { topic: 'absent' });
    await textOf(page.locator('main')).toMatch(/Not found.*absent/s);
    await visit(page, 'topic', { topic: 'public/default/..' });
    await textOf(page.getByRole('alert')).toContain('cannot ask about the names');
    await visit(page, 'topic', { topic: 'not a tenant/n/t' });
    await textOf(page.getByRole('alert')).toContain('is not a topic name');
    await visit(page, 'nowhere');
    await textOf(page.locator('h1')).toBe('No such page');
  });
});
