import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { limitsPage } from '../docs/limits-page.ts';
import { settingsPage } from '../docs/settings-page.ts';

const pageOf = (name) => readFileSync(new URL(`../../docs/${name}.md`, import.meta.url), 'utf8');

test('the pages of settings and limits are as "npm run docs" writes them', () => {
  expect(pageOf('settings')).toBe(settingsPage(pageOf('settings')));
  expect(pageOf('limits')).toBe(limitsPage());
});

test('a wrong default is put right, and the meaning is kept', () => {
  expect(settingsPage('| `segment.bytes` | 1 | any | Why. |')).toBe(
    '| `segment.bytes` | 256 MiB | 1 KiB to 16 GiB | Why. |',
  );
});
