import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { PATIENCE_MS } from '../../../src/traffic/actor.ts';
import { zonesSending } from '../../support/zones-sending.ts';
import { bookiesOf, patiently, Stage } from './stage.ts';

const CAP_MIB_BY_ZONE = { a: 64, b: 192, c: 512 };
const ZONES = Object.keys(CAP_MIB_BY_ZONE);

async function writeLedger(ledgers, texts) {
  const writer = await ledgers.create({ quorums: { ensemble: 3, write: 3, ack: 3 } });
  await Promise.all(texts.map((text) => writer.append(Buffer.from(text))));
  await writer.close();
  return writer.ledgerId;
}

/** The zones of the bookies that send `text` to anyone while `read` runs. */
async function zonesSendingDuring({ bookies }, text, read) {
  const zones = zonesSending(bookies, 'bookie', text);
  await read();
  return [...zones];
}

describe('with a bookie of a different size in each of three zones', () => {
  const shared = Stage.share({ bookies: 0, broker: { args: ['--set', 'segment.bytes=8KiB'] } });

  beforeAll(async () => {
    const bookies = [];
    for (const [zone, capMiB] of Object.entries(CAP_MIB_BY_ZONE)) {
      const args = ['--max-disk-bytes', `${capMiB}MiB`, '--session-timeout', '60s'];
      bookies.push(await shared().cluster.create('bookie', { zone, args, proxied: true }));
    }
    await Promise.all(bookies.map((bookie) => bookie.start()));
  });

  test('ledgers are placed in proportion to free space', async () => {
    const stage = shared();
    const ledgers = await stage.connect();
    const options = { label: 'drawn', quorums: { ensemble: 1, write: 1, ack: 1 } };
    // A share's standard deviation is then at most 0.016, and it may be off by 0.1.
    const draws = 1000;
    await Promise.all(Array.from({ length: draws }, () => ledgers.create(options)));

    const holders = (await stage.ledgers()).filter(({ label }) => label === options.label).flatMap(bookiesOf);
    const totalMiB = Object.values(CAP_MIB_BY_ZONE).reduce((sum, capMiB) => sum + capMiB);
    for (const { name, options } of stage.cluster.bookies) {
      const share = holders.filter((holder) => holder === name).length / draws;
      expect(share, name).toBeGreaterThan(0);
      expect(Math.abs(share - CAP_MIB_BY_ZONE[options.zone] / totalMiB), name).toBeLessThan(0.1);
    }
  });

  // On a busy machine a late answer rightly sends a read to a second zone, so these two may try again.

  test('a ledger client reads from its own zone alone', async () => {
    const stage = shared();
    const ledgerId = await writeLedger(await stage.connect(), ['the one entry']);
    for (const zone of ZONES) {
      const reader = await (await stage.connect({ zone })).open(ledgerId);
      const senders = () => zonesSendingDuring(stage.cluster, 'the one entry', () => reader.read(0));
      await expect.poll(senders, { timeout: 10_000 }).toEqual([zone]);
    }
  });

  test('a broker serves a backlog from its own zone alone', async () => {
    const { cluster, traffic } = shared();
    // The smallest bookie is the least likely to come first in an ensemble, and a topic has a dozen of those.
    const { pulsarUrl } = await cluster.add('broker', { zone: 'a', args: ['--read-only'] });
    let attempts = 0;
    const senders = async () => {
      const topic = `archive${++attempts}`;
      await traffic.publish(topic, 100, { bytes: 1000, perSecond: 200 });
      const read = () => traffic.read(topic, pulsarUrl).reach('received', 100);
      return zonesSendingDuring(cluster, `${topic}-producer`, read);
    };
    await expect.poll(senders, { timeout: PATIENCE_MS }).toEqual(['a']);
    await traffic.stopAll();
  });

  test('reads get past a frozen bookie that is still listed, with no request timing out', async () => {
    const stage = shared();
    const [frozen] = stage.cluster.bookies;
    const texts = Array.from({ length: 100 }, (_, entryId) => `entry ${entryId}`);
    // This client asks the frozen bookie first, and would wait for it for longer than the test does.
    const ledgers = await stage.connect({ zone: frozen.options.zone, timeoutMs: 10 * PATIENCE_MS });
    const reader = await ledgers.open(await writeLedger(ledgers, texts));

    frozen.pause();
    onTestFinished(() => frozen.resume());
    const seen = [];
    const readOneByOne = async () => {
      for (const entryId of texts.keys()) {
        const [{ payload }] = await reader.read(entryId, { lastEntryId: entryId });
        seen.push(String(payload));
      }
    };
    await Promise.all([readOneByOne(), patiently(() => seen.length === texts.length, 'every entry')]);
    expect(seen).toEqual(texts);
    expect(await stage.listedBookies()).toContain(frozen.name);
  });
});
