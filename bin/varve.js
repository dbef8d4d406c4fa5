#!/usr/bin/env node
import { existsSync } from 'node:fs';

const main = new URL('../dist/varve.js', import.meta.url);
if (!existsSync(main)) {
  console.error('varve: the command has not been built; run "npm ci && npm run build" in its folder');
  process.exit(1);
}
await import(main.href);
