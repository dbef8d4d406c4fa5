import { isDeepStrictEqual } from 'node:util';
import { eventually } from '@varve/testing';
import type { Page } from 'playwright-core';
import { consoleUrl, launchBrowser } from '../../src/console/browser.ts';
import type { Figures, Scenario } from '../scenario.ts';
import { createIdleTopics } from './idle-topics.ts';
import { secondsOf, withDurableCluster } from './stage.ts';

const TOPICS = 100_000;
const PAGE_TOPICS = 50;
const TURNS = 3;
const SEARCHES = ['777', 'e-42', 'idle-9'];

/** The console's list of a large namespace, in Chromium. A step ends when just the right names are shown. */
export const topicSearch: Scenario = (options, report) =>
  withDurableCluster(options, 1, async ({ httpUrl }) => {
    const topics = Math.ceil(TOPICS * options.scale);
    await createIdleTopics(httpUrl, topics);
    const names = Array.from({ length: topics }, (_, index) => `idle-${index}`).sort();
    const browser = await launchBrowser();
    try {
      report('topic-search', { topics, ...(await browse(await browser.newPage(), httpUrl, names)) });
    } finally {
      await browser.close();
    }
  });

async function browse(page: Page, httpUrl: string, names: readonly string[]): Promise<Figures> {
  const secondsToShow = (wanted: readonly string[], act: () => Promise<unknown>): Promise<number> =>
    secondsOf(async () => {
      const firstPage = wanted.slice(0, PAGE_TOPICS);
      const isShown = async (): Promise<boolean> =>
        isDeepStrictEqual(await page.locator('tbody a').allTextContents(), firstPage);
      await act();
      await eventually(isShown, `the page from ${firstPage[0]}`);
    });

  const url = consoleUrl(httpUrl, 'topics', { namespace: 'public/default' });
  const openSeconds = await secondsToShow(names, () => page.goto(url));
  const turnSeconds: number[] = [];
  for (let turn = 1; turn <= TURNS && turn * PAGE_TOPICS < names.length; turn++) {
    const rest = names.slice(turn * PAGE_TOPICS);
    turnSeconds.push(await secondsToShow(rest, () => page.getByRole('button', { name: 'Next' }).click()));
  }
  const searchSeconds: number[] = [];
  for (const text of SEARCHES) {
    const matches = names.filter((name) => name.includes(text));
    searchSeconds.push(await secondsToShow(matches, () => page.getByLabel('Search').fill(text)));
  }
  return { openSeconds, turnSeconds, searchSeconds };
}
