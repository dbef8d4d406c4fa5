import { crc32c, unknownVersion } from '@varve/runtime';
import { expect, test, vi } from 'vitest';
import { parseBackground } from '../../src/recovery/background.ts';
import { produce } from '../serving/cluster-rig.ts';
import { withTable } from '../tables/rig.ts';
import { offloaded } from './bucket.ts';
import { withRig } from './rig.ts';

const LOG_HEADER_BYTES = 24;
const BLOCK_BYTES = 4096;
const ENTRY_HEADER_BYTES = 38;
const BLOCK_PREFIX_BYTES = 4;

/** A ledger entry of format 2 has a note before its payload. */
function payloadOf(entry) {
  const noteBytes = entry[4] === 2 ? 4 + entry.readUInt32BE(ENTRY_HEADER_BYTES) : 0;
  return entry.subarray(ENTRY_HEADER_BYTES + noteBytes);
}

/** Makes a version of 1 a 2. The next four bytes cancel that out of any CRC that covers them all. */
function raiseUnderChecksum(bytes, at) {
  bytes[at] = 2;
  const difference = crc32c(Buffer.of(1)) ^ crc32c(Buffer.of(2));
  bytes.writeInt32LE(bytes.readInt32LE(at + 1) ^ difference, at + 1);
}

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

test('a newer block on bookies does not pass for readable', () =>
  withRig({}, async (rig) => {
    await rig.write('t', 3);
    await restartWith(rig, (entry) => {
      if (entry.includes('message 1.')) payloadOf(entry)[0] = 2;
    });
    await expect(rig.find('t')).rejects.toThrow('a log block has format version 2');
  }));

test('a newer block in an object does not pass for readable', () =>
  withRig({ settings: { 'storage.class': 'tiered', 'local.retention.ms': 0 } }, async (rig) => {
    await rig.write('t', 30);
    await offloaded(rig, 't');
    const [, { content }] = [...rig.bucket.objects].find(([key]) => key.endsWith('.seg'));
    raiseUnderChecksum(content, BLOCK_PREFIX_BYTES);
    await expect(rig.find('t')).rejects.toThrow(/\.seg: a log block has format version 2/);
  }));

test('a Parquet file that cannot be replayed does not pass for readable', () =>
  withTable({}, async (rig, table) => {
    await rig.write('t', 3);
    await table.reaches(3);
    await offloaded(rig, 't');
    expect((await rig.find('t')).ranges).toEqual([]);
    const { tables } = rig.broker.admin.losses.context;
    vi.spyOn(tables, 'replay').mockRejectedValue(unknownVersion('a row group', 2, 1));
    await expect(rig.find('t')).rejects.toThrow('a row group has format version 2');
  }));

test('a newer state log does not pass for readable', () =>
  withRig({}, async (rig) => {
    await rig.write('t', 3);
    await restartWith(rig, (entry) => {
      if (entry.includes('trace\x01{')) payloadOf(entry)[0] = 2;
    });
    await expect(rig.find('t')).rejects.toThrow(/state ledger \d+ has format version 2/);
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
