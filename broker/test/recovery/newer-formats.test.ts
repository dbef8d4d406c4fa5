import { crc32c } from '@varve/runtime';
import { expect, test } from 'vitest';
import { parseBackground } from '../../src/recovery/background.ts';
import { produce } from '../serving/cluster-rig.ts';
import { withRig } from './rig.ts';

const LOG_HEADER_BYTES = 24;
const BLOCK_BYTES = 4096;

/** Changes each entry in a stopped bookie's logs, and leaves its checksum right, as a later release would. */
async function rewriteEntries({ machine }, edit) {
  const process = machine.start();
  for (const { path } of machine.disk.files().filter((file) => file.path.startsWith('/data/entries'))) {
    const log = Buffer.from(machine.disk.contents(path));
    for (let at = LOG_HEADER_BYTES; at + 4 <= log.length; ) {
      const entry = log.subarray(at + 4, at + 4 + log.readUInt32BE(at));
      at = entry.length > 0 ? at + 4 + entry.length : Math.ceil((at + 4) / BLOCK_BYTES) * BLOCK_BYTES;
      if (entry.length === 0) continue;
      edit(entry);
      entry.writeUInt32BE(crc32c(entry.subarray(4)), 0);
    }
    await (await process.disk.open(path, { writeThrough: true })).write(log, 0);
  }
  process.kill();
}

async function restartWith(rig, edit) {
  await rig.brokerHost.stop();
  for (const host of rig.bookies) await host.stop();
  for (const host of rig.bookies) await rewriteEntries(host, edit);
  await Promise.all(rig.bookies.map((host) => host.start().ready()));
  await rig.brokerHost.start().ready();
}

test('messages in newer ledger entries are never found lost, or skipped', () =>
  withRig({}, async (rig) => {
    await rig.write('t', 3);
    await restartWith(rig, (entry) => {
      if (entry.includes('message 1.')) entry[4] = 3;
    });
    const refusal = 'a ledger entry has format version 3';
    await expect(rig.find('t')).rejects.toThrow(refusal);
    const ranges = [{ firstOffset: 1, endOffset: 2 }];
    await expect(rig.skip('t', { ranges, force: true })).rejects.toThrow(refusal);
  }));

test('a partition with a newer trace is not loaded', () =>
  withRig({}, async (rig) => {
    await rig.write('t', 3);
    await restartWith(rig, (entry) => {
      const at = entry.indexOf('trace\x01{');
      if (at >= 0) entry[at + 'trace'.length] = 2;
    });
    await expect(produce(rig.broker, 't')).rejects.toThrow("a partition's trace has format version 2");
  }));

test('a bundle whose state log cannot be read is in the checkup, until it can', () =>
  withRig({}, async (rig) => {
    await rig.write('t', 3);
    const failures = async () => (await rig.broker.examiner.checkup()).bundleFailures;
    const formats = new Map();
    const identityOf = (entry) => entry.toString('hex', 6, 22);
    await restartWith(rig, (entry) => {
      if (!formats.has(identityOf(entry))) formats.set(identityOf(entry), entry[4]);
      entry[4] = 3;
    });
    await rig.pass(20_000);
    expect(await failures()).toEqual([
      {
        bundle: expect.stringMatching(/^public\/default\/\d+$/),
        reason: expect.stringContaining('format version 3'),
      },
    ]);

    for (const host of rig.bookies) await host.stop();
    for (const host of rig.bookies) {
      await rewriteEntries(host, (entry) => {
        entry[4] = formats.get(identityOf(entry)) ?? entry[4];
      });
      await host.start().ready();
    }
    await rig.until(async () => (await failures()).length === 0, 'the bundle to load');
    expect(await rig.read('t')).toEqual([0, 1, 2]);
  }));

test('a newer background is refused by name', () => {
  expect(() => parseBackground('{"format":2}')).toThrow("a segment's background has format version 2");
});
