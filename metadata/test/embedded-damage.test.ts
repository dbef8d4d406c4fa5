import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createLogger, createRuntime } from '@varve/runtime/real';
import { temporaryDirectory } from '@varve/testing';
import { expect, test } from 'vitest';
import { openEmbeddedStore } from '../src/embedded/index.ts';
import { create, show } from './support/operations.ts';

const runtime = createRuntime({ logger: createLogger({ level: 'silent' }) });
const COMMITS = 40;
const nameOf = (number) => `node-${number}.`;

/** LevelDB drops the rest of a 32 KiB block after damage, and these commits fill several. */
async function storeDamagedBy(damage) {
  const directory = temporaryDirectory();
  const store = await openEmbeddedStore(runtime, directory);
  for (let number = 0; number < COMMITS; number++)
    await store.commit([create(`/${nameOf(number)}`, 'x'.repeat(4000))]);
  await store.close();
  damage(directory);
  return openEmbeddedStore(runtime, directory);
}

const inLog = (edit) => (directory) => {
  const path = `${directory}/${readdirSync(directory).find((name) => name.endsWith('.log'))}`;
  writeFileSync(path, edit(readFileSync(path)));
};

const flipIn = (number) =>
  inLog((log) => {
    log[log.indexOf(nameOf(number))] ^= 1;
    return log;
  });

test.each([
  ['a flipped bit in the first commits', flipIn(0)],
  ['a flipped bit in the middle', flipIn(20)],
  ['a flipped bit in the last commit', flipIn(COMMITS - 1)],
  ['a log cut short', inLog((log) => log.subarray(0, -100))],
  ['an emptied log', inLog(() => '')],
])('%s stops the start, where LevelDB alone would go back in time', async (_, damage) => {
  await expect(storeDamagedBy(damage)).rejects.toMatchObject({
    code: 'SETUP',
    message: expect.stringMatching(/has lost commits to damage; restore/),
  });
});

test('damage to the witness alone loses nothing', async () => {
  const store = await storeDamagedBy((directory) =>
    writeFileSync(`${directory}/last-commit`, 'nonsense here'),
  );
  expect(await show(store, `/${nameOf(COMMITS - 1)}`)).toMatch(/^x+@0$/);
  await store.close();
});
