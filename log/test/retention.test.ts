import { KiB } from '@varve/runtime';
import { expect, test, vi } from 'vitest';
import { IDLE_SEGMENT_MS } from '../src/upkeep.ts';
import { append, appendEach, DAY_MS, KEEP_ALL, numbers, textsFrom, withRig } from './machine-rig.ts';

const keeping = (settings) => ({ settings: { ...KEEP_ALL, segmentBytes: KiB, ...settings } });
const LARGE = () => ({ bytes: 1100 });

test('records go when they are older than the retention, and not before', () =>
  withRig(keeping({ retentionMs: 60_000 }), async (rig) => {
    const { log } = await rig.load();
    await appendEach(log, 150, LARGE);
    await rig.pass(50_000);
    expect(log.startOffset).toBe(0);
    await rig.pass(20_000);
    expect(log.startOffset).toBe(150);
    expect((await rig.ledgers()).filter(({ state }) => state === 'closed')).toEqual([]);
    expect(await append(log, 'next')).toBe(150);
    expect(await textsFrom(log, 0)).toEqual(['next']);
  }));

test('the size limit keeps at least that much, and little more', () =>
  withRig(keeping({ retentionBytes: 20 * KiB }), async (rig) => {
    const { log } = await rig.load();
    await appendEach(log, 100, LARGE);
    await rig.pass(3000);
    const kept = await textsFrom(log, 0);
    expect(kept).toEqual(numbers(100 - kept.length, 100));
    expect(kept.length).toBeGreaterThanOrEqual(18);
    expect(kept.length).toBeLessThan(30);
  }));

test.each([{ retentionMs: 0 }, { retentionBytes: 0 }])(
  'with %o, data goes just when the last cursor is done with it',
  (limit) =>
    withRig(keeping(limit), async (rig) => {
      const { log, cursors } = await rig.load();
      const [fast, slow] = [cursors.create('fast', 0), cursors.create('slow', 0)];
      await appendEach(log, 40, LARGE);
      fast.acknowledge(0, 40);
      slow.acknowledge(1, 40);
      await rig.pass(DAY_MS);
      expect(log.startOffset).toBe(0);

      slow.acknowledge(0, 1);
      await rig.pass(3000);
      expect(log.startOffset).toBe(40);
      expect(await rig.ledgers()).toEqual([]);
    }),
);

test('an acknowledgement frees nothing until it is durable (C4)', () =>
  withRig(keeping({ retentionMs: 0 }), async (rig) => {
    const { log, cursors } = await rig.load();
    const cursor = cursors.create('c', 0);
    await appendEach(log, 10, LARGE);
    await rig.pass(200);
    expect((await rig.ledgers()).map(({ state }) => state)).toContain('closed');
    // Slow enough that the upkeep, which is due within a second, runs while the last ack waits behind the first.
    rig.machine.disk.extraLatencyMs = 3000;
    cursor.acknowledge(0, 1);
    await rig.pass(500);
    cursor.acknowledge(1, 10);
    let isDurable = false;
    void cursor.flush().then(() => {
      isDurable = true;
    });
    for (; !isDurable; await rig.pass(100)) expect(log.startOffset).toBeLessThanOrEqual(1);
    rig.machine.disk.extraLatencyMs = 0;
    await rig.pass(3000);
    expect(log.startOffset).toBe(10);
  }));

test('deleting a cursor frees what it held', () =>
  withRig(keeping({ retentionMs: 0 }), async (rig) => {
    const { log, cursors } = await rig.load();
    cursors.create('c', 0);
    await appendEach(log, 10, LARGE);
    await rig.pass(3000);
    await cursors.delete('c');
    await rig.pass(3000);
    expect(log.startOffset).toBe(10);
  }));

test('a segment closes when it is old, and when it is idle', () =>
  withRig({ settings: { ...KEEP_ALL, segmentMs: 2 * IDLE_SEGMENT_MS } }, async (rig) => {
    const { log } = await rig.load();
    expect(await rig.ledgers()).toEqual([]);
    for (let minute = 0; minute < 15; minute++) {
      await append(log, 'tick');
      await rig.pass(60_000);
    }
    expect((await rig.ledgers()).map(({ state }) => state).sort()).toEqual(['closed', 'open']);
    await rig.pass(IDLE_SEGMENT_MS);
    expect((await rig.ledgers()).map(({ state }) => state)).toEqual(['closed', 'closed']);
  }));

test.each(['stays up', 'loses power'])(
  'an unloaded partition is visited once, at its deadline, when the machine %s',
  (fate) =>
    withRig(keeping({ retentionMs: 7 * DAY_MS }), async (rig) => {
      const partition = await rig.load();
      await append(partition.log, 'old');
      await rig.unload(partition);
      if (fate === 'loses power') await rig.powerCycle();
      await rig.pass(7 * DAY_MS - 60_000);
      expect([rig.visits, (await rig.ledgers()).length]).toEqual([[], 1]);
      await rig.pass(30 * DAY_MS);
      expect([rig.visits, await rig.ledgers()]).toEqual([['p'], []]);
    }),
);

test('a partition that was loaded at a crash is recovered and expires with no client', () =>
  withRig(keeping({ retentionMs: DAY_MS }), async (rig) => {
    await append((await rig.load()).log, 'old');
    await rig.powerCycle();
    await rig.pass(10_000);
    expect(await rig.ledgers()).toMatchObject([{ state: 'closed' }]);
    await rig.pass(DAY_MS);
    expect(await rig.ledgers()).toEqual([]);
  }));

test('an unloaded partition is measured again after a read of its record has failed', () =>
  withRig({}, async (rig) => {
    const partition = await rig.load();
    await appendEach(partition.log, 3);
    const { storedBytes } = partition.extent;
    await rig.unload(partition);
    vi.spyOn(rig.store, 'get').mockRejectedValueOnce(new Error('the store is away'));
    await expect(rig.storedBytes()).rejects.toThrow('the store is away');
    expect(await rig.storedBytes()).toBe(storedBytes);
  }));
