import { change } from '@varve/metadata';
import { describe, expect, test } from 'vitest';
import { type LedgerReader, ledgerPath, ledgerRecord, loadLedger } from '../../src/index.ts';
import { appendAll, story, textsOf, watch } from './stage.ts';

const X = Buffer.from('x');

function follow(reader: LedgerReader, signal?: AbortSignal) {
  const texts: string[] = [];
  const read = async (): Promise<string> => {
    for await (const { payload } of reader.follow(0, signal)) texts.push(String(payload));
    return 'ended';
  };
  return { texts, outcome: watch(read()) };
}

describe('a read', () => {
  test("goes to the reader's own zone, and elsewhere when that fails", () =>
    story(async (stage) => {
      for (const zone of ['x', 'y', 'z']) await stage.startBookie(zone);
      const { writer } = await stage.create();
      await appendAll(writer, ['0', '1', '2']);
      await stage.wait();
      stage.directory.zone = 'y';
      for (const entryId of [0, 1, 2]) await writer.reader.read(entryId, { maxBytes: 0 });
      expect(stage.bookies.map((bookie) => bookie.asked('read'))).toEqual([[], [0, 1, 2], []]);
      stage.bookies[1]?.refuse();
      expect(await textsOf(writer.reader)).toEqual(['0', '1', '2']);
    }));

  test('C6: waits for a frozen bookie once for all ledgers, and goes back to it when it thaws', () =>
    story(async (stage) => {
      const near = await stage.startBookie('near');
      stage.directory.zone = 'near';
      const writers = [(await stage.create()).writer, (await stage.create()).writer];
      for (const writer of writers) await writer.append(X);
      await stage.wait();
      const thaw = near.hold();
      for (const { reader } of writers) await reader.read(0);
      expect(near.asked('read')).toHaveLength(1);

      thaw();
      for (const { reader } of writers) {
        await stage.wait(500);
        await reader.read(0);
      }
      expect(near.asked('read')).toHaveLength(2);
    }));

  test('finds the entries of a closed ledger after repair has moved them', () =>
    story(async (stage) => {
      const { writer, ledgerId, a } = await stage.create('1/1/1');
      await writer.append(X);
      await writer.close();
      const successor = await stage.startBookie();
      successor.bookie = a.bookie;
      const { value, version } = await loadLedger(stage.records, ledgerId);
      value.fragments[0].ensemble = [{ name: successor.name, incarnation: 1 }];
      await stage.records.commit([change.put(ledgerRecord, ledgerPath(ledgerId), value, version)]);
      a.refuse();
      expect(await textsOf(writer.reader)).toEqual(['x']);
    }));

  test('that no bookie can serve fails, though the metadata is away too', () =>
    story(async (stage) => {
      const { writer, a } = await stage.create('1/1/1');
      await writer.append(X);
      a.refuse();
      stage.metadata.setAvailable(false);
      await expect(writer.reader.read(0)).rejects.toMatchObject({ code: 'BOOKIES_UNAVAILABLE' });
    }));
});

test('C6: recovery does not wait for a frozen bookie, nor opening for long', () =>
  story(async (stage) => {
    const { writer, ledgerId, a } = await stage.create();
    const lax = await stage.create('3/3/1');
    await writer.append(X);
    await stage.wait(200);
    a.hold();
    const recovery = watch(stage.client.recover(ledgerId).then(({ end }) => end?.bytes));
    await stage.wait(100);
    expect(recovery.state).toBe(1);
    expect((await stage.client.open(lax.ledgerId)).lastConfirmed).toBe(-1);
  }));

describe('a tail', () => {
  test('waits until the mark passes, the time is up or the ledger closes', () =>
    story(async (stage) => {
      const { writer, ledgerId, a } = await stage.create();
      const reader = await stage.otherClient().open(ledgerId);
      expect(await reader.waitPast(-1, 10_000)).toBe(-1);
      expect(a.asked('ask mark').length).toBeLessThan(10);

      const woken = watch(reader.waitPast(-1, 10_000));
      await writer.append(X);
      await stage.wait(30);
      expect(woken.state).toBe(0);

      const ended = watch(reader.waitPast(0, 10_000));
      await writer.close();
      await stage.wait();
      expect([ended.state, reader.end?.lastEntryId]).toEqual([0, 0]);
    }));

  test('reads no metadata while it is busy, and goes on when the metadata and a bookie are away', () =>
    story(async (stage) => {
      const { writer, ledgerId, a } = await stage.create();
      const { texts } = follow(await stage.client.open(ledgerId));
      await stage.wait();
      const { store } = stage.records;
      const get = store.get.bind(store);
      let reads = 0;
      store.get = (path) => {
        reads++;
        return get(path);
      };
      for (let round = 0; round < 20; round++) await writer.append(X).then(() => stage.wait(200));
      expect([texts.length, reads]).toEqual([20, 0]);

      stage.metadata.setAvailable(false);
      a.hold();
      await writer.append(X);
      await stage.wait(1000);
      expect(texts).toHaveLength(21);
    }));

  test('paces itself when a bookie answers at once', () =>
    story(async (stage) => {
      const { ledgerId, a } = await stage.create('1/1/1');
      await a.lastConfirmed({ incarnation: 1, ledgerId, fence: true });
      await (await stage.client.open(ledgerId)).waitPast(-1, 5000);
      expect(a.asked('ask mark').length).toBeLessThan(30);
    }));

  test('follows the writer to an ensemble that has none of the first bookies', () =>
    story(async (stage) => {
      const { writer, ledgerId, a } = await stage.create('1/1/1');
      await stage.startBookie();
      const tails = [follow(await stage.otherClient().open(ledgerId)), follow(writer.reader)];
      await appendAll(writer, ['0']);
      await stage.wait();
      a.hold();
      await appendAll(writer, ['1']);
      await stage.wait(200);
      for (const { texts, outcome } of tails) expect([texts, outcome.state]).toEqual([['0', '1'], 'waiting']);
      await writer.close();
      await stage.wait();
      expect(tails.map(({ outcome }) => outcome.state)).toEqual(['ended', 'ended']);
    }));

  test('ends when it is told to, and fails when the ledger is deleted', () =>
    story(async (stage) => {
      const { ledgerId } = await stage.create();
      const reader = await stage.client.open(ledgerId);
      const stop = new AbortController();
      const tails = [follow(reader, stop.signal), follow(reader)];
      await stage.wait();
      stop.abort();
      await stage.client.delete(ledgerId);
      await stage.wait();
      expect(tails.map(({ outcome }) => outcome.state)).toEqual(['ended', 'NO_SUCH_LEDGER, not-written']);
    }));

  test.each([
    [-2, 1],
    [0.5, 1],
    [0, -1],
    [0, Number.NaN],
  ])('refuses to wait past %d for %d ms', (entryId, timeoutMs) =>
    story(async (stage) => {
      const { reader } = (await stage.create('1/1/1')).writer;
      await expect(reader.waitPast(entryId, timeoutMs)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
    }),
  );
});

test.each([0, 10, 30])('a writer that pauses %i ms between appends publishes few marks', (pauseMs) =>
  story(async (stage) => {
    const { writer, a } = await stage.create();
    for (let count = 0; count < 60; count++) await writer.append(X).then(() => stage.wait(pauseMs));
    await stage.wait(200);
    expect(a.asked('publish mark').length).toBeLessThanOrEqual(2 + pauseMs * 0.75);
    expect(a.asked('publish mark').at(-1)).toBe(59);
  }),
);
