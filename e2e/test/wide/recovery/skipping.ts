import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { range } from '../../support/range.ts';
import { varve } from '../../support/varve.ts';
import { fullName, jsonFrom, SMALL_SEGMENTS, standaloneForTest, succeed } from './setting.ts';
import { type Receipt, Witness } from './witness.ts';

/** Flips a bit of each copy of the message in the files of a directory. */
function spoil(directory: string, { text }: Receipt): void {
  const files = readdirSync(directory, { withFileTypes: true }).filter((entry) => entry.isFile());
  let spoiled = 0;
  for (const path of files.map(({ name }) => join(directory, name))) {
    const bytes = readFileSync(path);
    const at = bytes.indexOf(text);
    if (at < 0) continue;
    bytes[at] ^= 1;
    writeFileSync(path, bytes);
    spoiled++;
  }
  expect(spoiled).toBeGreaterThan(0);
}

test('rotten entries are skipped only as found and with a reason, and stay on record', async () => {
  const server = await standaloneForTest({ args: SMALL_SEGMENTS });
  const url = ['--url', server.httpUrl];
  const witness = new Witness(server.pulsarUrl);
  await witness.publish('orders', 30);
  await witness.acknowledge('orders', [0]);
  await server.stop();
  const receipts = witness.receiptsOf('orders');
  for (const offset of [3, 4]) spoil(join(server.dataDirectory, 'bookie/entries'), receipts[offset]);
  await server.restart();

  expect(await succeed('loss', 'find', ...url)).toMatch(/\/orders +offsets 3-4 +no copy is left\n$/);
  const skip = (...args) => varve('loss', 'skip', 'orders', ...url, ...args);
  const [unexplained, tooMuch] = await Promise.all([
    skip('--offsets', '3-4'),
    skip('--offsets', '3-5', '--reason', 'rot', '--force'),
  ]);
  expect(unexplained).toMatchObject({ code: 2, stderr: expect.stringContaining('reason') });
  expect(tooMuch).toMatchObject({ code: 1, stderr: expect.stringMatching(/3-5 .* which is 3-4/) });

  const waiting = witness.backlog('orders');
  expect(await skip('--offsets', '3-4', '--reason', 'bad sector')).toMatchObject({ code: 0 });
  const left = receipts.filter((_, offset) => offset < 3 || offset > 4);
  // The consumer reconnects, and is sent again what it had.
  expect((await waiting).slice(-left.length + 1)).toEqual(left.slice(1));

  await server.kill();
  await server.restart();
  expect(await witness.read('orders')).toEqual(left);
  expect(await jsonFrom('loss', 'list', ...url)).toMatchObject([
    { topic: fullName('orders'), firstOffset: 3, endOffset: 5, cause: 'skip', reason: 'bad sector' },
  ]);
});

test('a standalone server whose journal is damaged serves again once its losses are skipped', async () => {
  const server = await standaloneForTest();
  const url = ['--url', server.httpUrl];
  const witness = new Witness(server.pulsarUrl);
  await witness.publish('bystander', 3);
  await witness.publish('orders', 2);
  await witness.acknowledge('orders', range(0, 2));
  await witness.publish('orders', 8);
  await server.kill();
  spoil(join(server.dataDirectory, 'journal'), witness.receiptsOf('orders')[6]);
  await server.restart();
  expect(server.process.child.output).toContain('varve loss find');

  const found = await jsonFrom('loss', 'find', ...url);
  expect(found.map(({ topic }) => topic)).toEqual([fullName('bystander'), fullName('orders')]);
  for (const { topic } of found)
    await succeed('loss', 'skip', topic, '--all', '--reason', 'bad journal', ...url);
  expect(await succeed('loss', 'find', ...url)).toBe('Everything that is stored can be read.\n');

  for (const topic of ['orders', 'bystander']) await witness.publish(topic, 1);
  const left = witness.receiptsOf('orders').toSpliced(6, 1);
  expect(await witness.read('orders')).toEqual(left);
  expect(await witness.backlog('orders')).toEqual(left.slice(2));
  expect(await witness.read('bystander')).toEqual(witness.receiptsOf('bystander'));
  const listed = await succeed('loss', 'list', ...url);
  expect(listed).toMatch(/\/orders +offsets 6-6 .* bad journal$/m);
  expect(listed).toMatch(/\/orders +any from offset 10; goes on at \d+ .* bad journal$/m);
});
