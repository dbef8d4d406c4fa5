import { beforeAll, describe, expect, test } from 'vitest';
import { admin, button, field, fill, link, open, rowsOf, signer, soon, textOf, visit } from './stage.ts';

describe('access', () => {
  beforeAll(async () => {
    await admin.tenants.create('shop');
    for (const name of ['shop/eu', 'shop/us']) await admin.namespaces.create(name);
    await fill('shop/eu/orders', 1);
    await admin.namespaces.grant('shop/eu', 'reader', ['consume']);
    await admin.topics.grant('shop/eu/orders', 'writer', ['produce']);
  });

  async function signIn(page, token) {
    await field(page, 'Token').fill(token);
    await page.keyboard.press('Enter');
  }

  test('it asks for a token, says why one is refused, and keeps a good one until the role signs out', async () => {
    const page = await open('cluster', {}, { token: null });
    await signIn(page, signer.token('root', -5));
    await textOf(page.getByRole('alert')).toMatch(/Not signed in.*expired/s);
    await signIn(page, ` ${signer.token('root')} `);
    await rowsOf(page, 'Bookies').toMatchObject([expect.arrayContaining(['standalone', 'writable'])]);
    await page.reload();
    await textOf(page.locator('main')).toContain('has no repair');
    expect(
      [page.url(), await page.evaluate(() => document.cookie + JSON.stringify(localStorage))].join(),
    ).not.toContain('eyJ');

    await button(page, 'Sign out').click();
    expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
    await signIn(page, signer.token('reader'));
    await textOf(page.locator('main')).toMatch(
      /Not permitted\s+The role "reader" is not a super-user or a monitor/,
    );
    expect(await page.getByRole('table').count()).toBe(0);
  });

  test('a token that expires while a page is open leads back to the question, and then to that page', async () => {
    const page = await open(
      'topic',
      { topic: 'shop/eu/orders', tab: 'subscriptions' },
      { token: signer.token('reader', 1) },
    );
    await textOf(page.getByRole('alert')).toContain('expired');
    await signIn(page, signer.token('reader'));
    await textOf(page.locator('main')).toContain('This topic has no subscriptions');
  });

  test("a tenant's role is offered its own namespaces, and is told what it may not do", async () => {
    const page = await open('topics', {}, { token: signer.token('reader') });
    await soon(() => field(page, 'Namespace').locator('option').allTextContents()).toEqual(['shop/eu']);
    await field(page, "A topic's full name").fill('orders');
    await button(page, 'Open').click();
    await link(page, 'Publish').click();
    await button(page, 'Publish').click();
    await textOf(page.locator('main')).toContain('has no grant to produce on persistent://shop/eu/orders');
    await visit(page, 'topics', { namespace: 'shop/us' });
    await textOf(page.locator('main')).toContain('has no grant to consume on the namespace shop/us');
  });

  test('a role with a grant on one topic opens it by name, and cannot read it', async () => {
    const page = await open('topics', {}, { token: signer.token('writer') });
    await textOf(page.locator('main')).toContain('no grant on a whole namespace');
    await field(page, "A topic's full name").fill('shop/eu/orders');
    await button(page, 'Open').click();
    await textOf(page.locator('.figures')).toContain('1 offset');
    await link(page, 'Messages').click();
    await textOf(page.locator('main')).toContain('has no grant to consume');
  });
});
