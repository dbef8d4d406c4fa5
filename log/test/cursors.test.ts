import { KiB } from '@varve/runtime';
import { expect, test } from 'vitest';
import { append, withRig } from './machine-rig.ts';

async function grow(log, records) {
  for (let left = records; left > 0; left -= 1_000_000)
    await append(log, 'x', { recordCount: Math.min(left, 1_000_000) });
}

function acknowledgeEven(cursor, end) {
  for (let offset = 0; offset < end; offset += 2) cursor.acknowledge(offset, offset + 1);
}

function expectEvenAcknowledged({ acknowledged }, end) {
  let wrong = 0;
  for (let offset = 0; offset < end; offset++) if (acknowledged.has(offset) !== (offset % 2 === 0)) wrong++;
  expect(wrong).toBe(0);
}

test('a million holes, which take several ledger entries to store, survive a power cut and an unload', () =>
  withRig({}, async (rig) => {
    const { log, cursors } = await rig.load();
    await grow(log, 2_000_000);
    acknowledgeEven(cursors.create('c', 0), 2_000_000);
    await cursors.get('c').flush();
    await rig.powerCycle();
    await rig.unload(await rig.load());
    await rig.powerCycle();
    expectEvenAcknowledged((await rig.load()).cursors.get('c'), 2_000_000);
  }));

test('one more ack writes a few bytes, however many holes there are', () =>
  withRig({}, async (rig) => {
    const { log, cursors } = await rig.load();
    await grow(log, 200_000);
    const cursor = cursors.create('c', 0);
    acknowledgeEven(cursor, 200_000);
    await cursor.flush();
    for (let offset = 199_999; offset > 199_800; offset -= 2) {
      cursor.acknowledge(offset, offset + 1);
      await cursor.flush();
    }
    await rig.takeOver();
    const [{ end }] = await rig.ledgers('state log');
    expect(end.bytes).toBeLessThan(200_000 + 100 * 64);
  }));

test('the state log is snapshotted and its old ledgers deleted as it grows', () =>
  withRig({ stateRollBytes: KiB }, async (rig) => {
    const { log, cursors } = await rig.load();
    await grow(log, 2000);
    const cursor = cursors.create('c', 0);
    for (let offset = 0; offset < 2000; offset += 2) {
      cursor.acknowledge(offset, offset + 1);
      await cursor.flush();
    }
    await rig.powerCycle();
    const ledgers = await rig.ledgers('state log');
    expect(ledgers).toHaveLength(1);
    expect(ledgers[0].end.bytes).toBeLessThan(10 * KiB);
    expectEvenAcknowledged((await rig.load()).cursors.get('c'), 2000);
  }));

test('an ack that asks for no receipt is stored soon all the same', () =>
  withRig({}, async (rig) => {
    const { log, cursors } = await rig.load();
    await grow(log, 10);
    cursors.create('c', 0).acknowledge(0, 7);
    await rig.pass(1000);
    await rig.powerCycle();
    expect((await rig.load()).cursors.get('c').acknowledged.mark).toBe(7);
  }));

test('a seek back takes acks away for good, even from a cursor that had been folded', () =>
  withRig({}, async (rig) => {
    const first = await rig.load();
    await grow(first.log, 10);
    const cursor = first.cursors.create('c', 5);
    cursor.acknowledge(8, 9);
    await rig.unload(first);
    const unfolded = (await rig.load()).cursors.get('c');
    expect([unfolded.acknowledged.mark, unfolded.acknowledged.has(8)]).toEqual([5, true]);
    unfolded.seek(2);
    await unfolded.flush();
    await rig.powerCycle();
    const { acknowledged } = (await rig.load()).cursors.get('c');
    expect([acknowledged.mark, acknowledged.has(8)]).toEqual([2, false]);
  }));

test('a deleted cursor does not come back from its folded copy', () =>
  withRig({}, async (rig) => {
    const first = await rig.load();
    first.cursors.create('gone', 0);
    first.cursors.create('kept', 0);
    await rig.unload(first);
    await (await rig.load()).cursors.delete('gone');
    await rig.powerCycle();
    const { cursors } = await rig.load();
    expect([cursors.get('gone'), cursors.size]).toEqual([undefined, 1]);
  }));

test('a folded cursor that is crowded out of the record moves back to the state log', () =>
  withRig({}, async (rig) => {
    const first = await rig.load();
    await grow(first.log, 30_000);
    first.cursors.create('grows', 0);
    acknowledgeEven(first.cursors.create('untouched', 0), 10_000);
    await rig.unload(first);
    const second = await rig.load();
    acknowledgeEven(second.cursors.get('grows'), 10_000);
    await rig.unload(second);
    await rig.powerCycle();
    expectEvenAcknowledged((await rig.load()).cursors.get('untouched'), 10_000);
  }));

test("a deposed owner's ack gets no receipt", () =>
  withRig({}, async (rig) => {
    const { log, cursors } = await rig.load();
    await grow(log, 10);
    const cursor = cursors.create('c', 0);
    await cursor.flush();
    await rig.takeOver();
    cursor.acknowledge(0, 5);
    await expect(cursor.flush()).rejects.toMatchObject({ code: 'STOPPED' });
    expect((await rig.load()).cursors.get('c').acknowledged.mark).toBe(0);
  }));
