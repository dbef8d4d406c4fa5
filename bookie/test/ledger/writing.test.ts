import { MiB } from '@varve/runtime';
import { describe, expect, test } from 'vitest';
import { MAX_PAYLOAD_BYTES, MAX_UNCONFIRMED_BYTES } from '../../src/index.ts';
import { appendAll, story, textsOf, watch } from './stage.ts';

const X = Buffer.from('x');

test("an entry's memory is reused only once its last bookie has answered", () =>
  story(async (stage) => {
    const { writer, c } = await stage.create();
    const deliver = c.hold();
    let payload: Buffer;
    await writer.appendWith(4, (target) => {
      payload = target.fill('kept');
    });
    expect(payload.toString()).toBe('kept');
    deliver();
    await stage.wait();
    expect(payload.toString()).not.toBe('kept');
  }));

describe('L7', () => {
  test('an entry is confirmed at its ack quorum, and not before', () =>
    story(async (stage) => {
      const { writer, b, c } = await stage.create();
      const deliver = b.hold();
      c.hold();
      const append = watch(writer.append(X));
      await stage.wait(1000);
      expect(append.state).toBe('waiting');

      deliver();
      await stage.wait();
      expect(append.state).toBe(0);
    }));

  test('an entry waits for those before it', () =>
    story(async (stage) => {
      const { writer, b, c } = await stage.create();
      const deliver = b.hold(['add'], 0);
      c.hold(['add'], 0);
      const appends = [watch(writer.append(X)), watch(writer.append(X))];
      await stage.wait(1000);
      expect([writer.lastConfirmed, ...appends.map(({ state }) => state)]).toEqual([
        -1,
        'waiting',
        'waiting',
      ]);

      deliver();
      await stage.wait();
      expect([writer.lastConfirmed, ...appends.map(({ state }) => state)]).toEqual([1, 0, 1]);
    }));

  test('readers do not see an entry that a bookie has, until it is confirmed', () =>
    story(async (stage) => {
      const { writer, ledgerId, ensemble } = await stage.create('3/3/3');
      await writer.append(X);
      ensemble[0]?.hold(['add']);
      watch(writer.append(X));
      await stage.wait(1000);
      for (const reader of [writer.reader, await stage.client.open(ledgerId)]) {
        expect(await reader.read(0, { lastEntryId: 5 })).toEqual([{ entryId: 0, payload: X }]);
        expect(await reader.read(1, { lastEntryId: 5 })).toEqual([]);
      }
    }));

  test('a writer that goes quiet publishes its mark, and tries again until it is heard', () =>
    story(async (stage) => {
      const { writer, ledgerId, a } = await stage.create('1/1/1');
      const mend = a.refuse(['publish mark']);
      await appendAll(writer, ['0', '1']);
      await stage.wait(1000);
      const reader = await stage.client.open(ledgerId);
      expect(reader.lastConfirmed).toBe(-1);

      mend();
      await stage.wait(5000);
      expect(await reader.refresh()).toBe(1);
    }));
});

describe('C2: an append that may have been written says so', () => {
  test('when it meets a fence', () =>
    story(async (stage) => {
      const { writer, ledgerId, b, c } = await stage.create();
      const deliver = b.hold(['add']);
      c.refuse();
      const append = watch(writer.append(X));
      await stage.wait();
      expect(await stage.recover(ledgerId)).toEqual(['x']);
      deliver();
      await stage.wait();
      expect(append.state).toBe('LEDGER_FENCED, unknown');
    }));

  test('when its time runs out', () =>
    story(async (stage) => {
      const { writer, ledgerId, b, c } = await stage.create('3/3/2', { timeoutMs: 500 });
      b.refuse(['add']);
      c.refuse();
      const append = watch(writer.append(X));
      await stage.wait(1000);
      expect(append.state).toBe('BOOKIES_UNAVAILABLE, unknown');
      expect(await stage.recover(ledgerId)).toEqual(['x']);
    }));

  test('when its writer is abandoned', () =>
    story(async (stage) => {
      const { writer, ledgerId } = await stage.create();
      const append = watch(writer.append(X));
      writer.abandon();
      await stage.wait();
      expect(append.state).toBe('BOOKIES_UNAVAILABLE, unknown');
      expect(await stage.recover(ledgerId)).toEqual(['x']);
    }));
});

describe('C6: one slow or dead bookie', () => {
  test('delays no append, and has nothing kept for it', () =>
    story(async (stage) => {
      const { writer, a } = await stage.create();
      a.refuse();
      const appends = watch(appendAll(writer, ['0', '1', '2']));
      await stage.wait();
      expect([appends.state, writer.unconfirmedBytes]).toEqual([[0, 1, 2], 0]);
      await stage.wait(5000);
      expect(a.asked('add')).toEqual([0, 1, 2]);
    }));

  test('delays one read briefly, and the next not at all', () =>
    story(async (stage) => {
      const { writer, a } = await stage.create();
      await writer.append(X);
      a.hold();
      const first = watch(textsOf(writer.reader));
      await stage.wait(1000);
      const second = watch(textsOf(writer.reader));
      await stage.wait();
      expect([first.state, second.state]).toEqual([['x'], ['x']]);
    }));
});

test('an entry that is short of its quorum is sent again, to those that refused it', () =>
  story(async (stage) => {
    const { writer, a, b } = await stage.create('2/2/2');
    const mend = b.refuse();
    const append = watch(writer.append(X));
    await stage.wait(1000);
    expect(append.state).toBe('waiting');
    mend();
    await stage.wait(200);
    expect([append.state, a.asked('add')]).toEqual([0, [0]]);
  }));

describe('closing', () => {
  test('waits for the appends in flight, and refuses later ones', () =>
    story(async (stage) => {
      const { writer, ledgerId } = await stage.create();
      const appends = appendAll(writer, ['ab', '', 'c']);
      const closing = writer.close();
      await expect(writer.append(X)).rejects.toMatchObject({ code: 'WRITER_CLOSED', outcome: 'not-written' });
      expect(await closing).toEqual({ lastEntryId: 2, bytes: 3 });
      expect(await appends).toEqual([0, 1, 2]);
      expect(await textsOf(await stage.client.open(ledgerId))).toEqual(['ab', '', 'c']);
    }));

  test('agrees with a recovery that has finished', () =>
    story(async (stage) => {
      const { writer, ledgerId } = await stage.create();
      await writer.append(X);
      const { end } = await stage.client.recover(ledgerId);
      expect(await writer.close()).toEqual(end);
    }));

  test('fails while a recovery is under way', () =>
    story(async (stage) => {
      const { writer, ledgerId, a } = await stage.create('1/1/1');
      a.hold(['fence']);
      watch(stage.recover(ledgerId));
      await stage.wait(200);
      await expect(writer.close()).rejects.toMatchObject({ code: 'LEDGER_FENCED' });
    }));

  test('fails if an append has, and leaves the ledger for recovery', () =>
    story(async (stage) => {
      const { writer, ledgerId, b } = await stage.create('2/2/2', { timeoutMs: 500 });
      b.refuse(['add']);
      watch(writer.append(X));
      await expect(writer.close()).rejects.toMatchObject({ code: 'BOOKIES_UNAVAILABLE' });
      expect((await stage.client.open(ledgerId)).end).toBeUndefined();
    }));
});

describe('limits', () => {
  test('the largest entry is stored, and one byte more is refused without harm', () =>
    story(async (stage) => {
      const { writer } = await stage.create('1/1/1');
      const largest = Buffer.alloc(MAX_PAYLOAD_BYTES, 'varve');
      const tooLarge = writer.append(Buffer.alloc(MAX_PAYLOAD_BYTES + 1));
      await expect(tooLarge).rejects.toMatchObject({ code: 'ENTRY_TOO_LARGE', outcome: 'not-written' });
      expect(await writer.append(largest)).toBe(0);
      const [entry] = await writer.reader.read(0);
      expect(entry?.payload.equals(largest)).toBe(true);
    }));

  test('appends are refused while too many bytes are unconfirmed', () =>
    story(async (stage) => {
      const { writer, a } = await stage.create('1/1/1');
      a.hold();
      const appends = Array.from({ length: 18 }, () => watch(writer.appendWith(15 * MiB, () => {})));
      await stage.wait();
      expect(appends.slice(-2).map(({ state }) => state)).toEqual(['waiting', 'QUEUE_FULL, not-written']);
      expect(writer.unconfirmedBytes).toBeLessThanOrEqual(MAX_UNCONFIRMED_BYTES);
    }));

  test.each([-1, 1.5, Number.NaN])('a payload of %d bytes is refused without harm', (size) =>
    story(async (stage) => {
      const { writer } = await stage.create('1/1/1');
      await expect(writer.appendWith(size, () => {})).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
      await writer.append(X);
      expect(await writer.close()).toEqual({ lastEntryId: 0, bytes: 1 });
    }),
  );

  test('a payload must be bytes, and is copied', () =>
    story(async (stage) => {
      const { writer } = await stage.create('1/1/1');
      const text = 'text' as unknown as Uint8Array;
      await expect(writer.append(text)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
      const payload = Buffer.from('before');
      const append = writer.append(payload);
      payload.write('after!');
      await append;
      expect(await textsOf(writer.reader)).toEqual(['before']);
    }));
});
