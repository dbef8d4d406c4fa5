import { sleep } from '@varve/runtime';
import { Simulation } from '@varve/runtime/simulated';
import { expect, test } from 'vitest';
import { DEFAULT_NAMESPACE } from '../../src/catalog/names.ts';
import { MAX_TOPICS_LISTED_WHOLE } from '../../src/catalog/topic-lister.ts';
import { LONG_LIST_KEPT_MS, LONG_LIST_NAMES, TopicSearch } from '../../src/catalog/topic-search.ts';

const numbered = (count) => Array.from({ length: count }, (_, index) => `t${index}`);

/** The store has one folder of persistent topics, with whatever is in `names`. */
function withSearch(names, story) {
  const sim = new Simulation(1);
  const children = async (path) => {
    if (path.endsWith('/topics')) return ['0'];
    return path.endsWith('/0') ? names : [];
  };
  const search = new TopicSearch({ sync: async () => {}, children }, sim.clock);
  const countOf = async (text) => (await search.page(DEFAULT_NAMESPACE, { text, limit: 1 })).matchCount;
  return sim.run(() => story(countOf, (ms) => sleep(sim.clock, ms)));
}

test('a new topic is found at once in a short list', () => {
  const names = numbered(LONG_LIST_NAMES - 1);
  return withSearch(names, async (countOf) => {
    expect(await countOf('new')).toBe(0);
    names.push('new');
    expect(await countOf('new')).toBe(1);
  });
});

test('a long list is kept for a while, however often it is searched', () => {
  const names = numbered(LONG_LIST_NAMES);
  return withSearch(names, async (countOf, pass) => {
    expect(await countOf('')).toBe(LONG_LIST_NAMES);
    names.push('new');
    await pass(LONG_LIST_KEPT_MS - 1000);
    expect(await countOf('new')).toBe(0);
    await pass(2000);
    expect(await countOf('new')).toBe(1);
  });
});

test('a vast namespace is refused', () =>
  withSearch(numbered(MAX_TOPICS_LISTED_WHOLE + 1), async (countOf) => {
    await expect(countOf('')).rejects.toThrow('too many to search');
  }));
