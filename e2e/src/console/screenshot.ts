// Takes the README's picture of the console, from a real cluster.
import { consoleUrl, launchBrowser } from './browser.ts';
import { ORDERS, openShop } from './shop.ts';

const PATH = 'docs/console.png';
/** For the rates to forget the filling of the topic. */
const SETTLING_MS = 25_000;
/** For the charts of rates to fill. */
const WATCHING_MS = 32_000;

const [shop, browser] = await Promise.all([openShop(), launchBrowser()]);
try {
  const page = await browser.newPage({ viewport: { width: 1240, height: 1044 }, colorScheme: 'light' });
  await page.waitForTimeout(SETTLING_MS);
  await page.goto(consoleUrl(shop.cluster.httpUrl, 'topic', { topic: ORDERS }));
  await page.getByRole('img', { name: /^Parquet/ }).waitFor();
  await page.waitForTimeout(WATCHING_MS);
  await page.screenshot({ path: PATH });
  console.log(`Wrote ${PATH}`);
} finally {
  await Promise.all([browser.close(), shop.close()]);
}
