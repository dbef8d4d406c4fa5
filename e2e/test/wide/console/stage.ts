import { connect, createAdmin } from '@varve/client';
import { afterAll, expect, onTestFinished } from 'vitest';
import { consoleUrl, launchBrowser } from '../../../src/console/browser.ts';
import { Standalone } from '../../../src/standalone.ts';
import { SUPER_USER, TokenSigner } from '../../../src/token-signer.ts';

export const PATIENCE = { timeout: 60_000, interval: 50 };

export const signer = new TokenSigner();
export const [browser, server] = await Promise.all([
  launchBrowser(),
  Standalone.start({ args: signer.serverArgs }),
]);
const rootToken = signer.token(SUPER_USER);
export const admin = createAdmin(server.httpUrl, { token: rootToken });
export const client = await connect(server.pulsarUrl, { token: rootToken, onWarning: () => {} });

const context = await browser.newContext({ timezoneId: 'Asia/Tokyo' });
context.setDefaultTimeout(PATIENCE.timeout);

afterAll(async () => {
  await client.close();
  await Promise.all([browser.close(), server.kill()]);
});

/**
 * A tab for the running test, which fails if the page throws, breaks its policy, opens an alert or asks another host.
 * @param token is in the tab already, unless it is null
 */
export async function open(name, params = {}, { token = rootToken, url = server.httpUrl } = {}) {
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('dialog', (dialog) => faults.push(`an alert: ${dialog.message()}`) && dialog.dismiss());
  page.on('request', (request) => request.url().startsWith(`${url}/`) || faults.push(request.url()));
  page.on('console', (line) => line.text().startsWith('Failed to load resource') || faults.push(line.text()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  if (token) await page.addInitScript((given) => sessionStorage.setItem('varve.token', given), token);
  await page.goto(consoleUrl(url, name, params));
  return page;
}

/** Goes to another of the console's pages, as a link would. */
export function visit(page, name, params) {
  return page.goto(consoleUrl(new URL(page.url()).origin, name, params));
}

export function soon(read) {
  return expect.poll(read, PATIENCE);
}

export function textOf(locator) {
  return soon(async () => (await locator.allInnerTexts()).join('\n'));
}

/** The cells of a table's body, as text. */
export function rowsOf(page, label) {
  const rows = page.getByRole('table', { name: label, exact: true }).locator('tbody tr');
  return soon(() =>
    rows.evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent.trim()))),
  );
}

export const button = (scope, name) => scope.getByRole('button', { name, exact: true });
export const link = (scope, name) => scope.getByRole('link', { name, exact: true });
export const field = (scope, label) => scope.getByLabel(label, { exact: true });
export const region = (page, name) => page.getByRole('region', { name, exact: true });
export const messagesOf = (page) => page.getByRole('list', { name: 'Messages' }).locator('summary');

/** Publishes `m0`, `m1` and so on. */
export async function fill(topic, count, from = 0) {
  await using producer = await client.producer(topic);
  await producer.sendAll(Array.from({ length: count }, (_, index) => ({ value: `m${from + index}` })));
}
