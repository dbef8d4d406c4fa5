import { readFileSync, writeFileSync } from 'node:fs';
import { limitsPage } from './docs/limits-page.ts';
import { settingsPage } from './docs/settings-page.ts';

writeFileSync('docs/settings.md', settingsPage(readFileSync('docs/settings.md', 'utf8')));
writeFileSync('docs/limits.md', limitsPage());
