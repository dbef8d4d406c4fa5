import { type Connection, deferred, MiB } from '@varve/runtime';
import { expect, test } from 'vitest';
import { BookieError, encodeEntry, headerOf } from '../../src/index.ts';
import { encodeReply } from '../../src/wire/messages.ts';
import { ADDRESS, ASK_MARK, IDENTITY, MARK, story, TIMEOUT_MS } from './wire-stage.ts';

const UNAVAILABLE = { code: 'UNAVAILABLE' };

test('each call gets its own reply, in whatever order the replies come', () =>
  story(async (stage) => {
    stage.bookie.lastConfirmed = async ({ ledgerId }) => {
      await stage.wait(100 - 30 * ledgerId);
      return ledgerId;
    };
    await stage.serve();
    const remote = stage.remote();
    const calls = [1, 2, 3].map((ledgerId) => remote.lastConfirmed({ ...ASK_MARK, ledgerId }));
    expect(await Promise.all(calls)).toEqual([1, 2, 3]);
  }));

test("a bookie's error keeps its code, and any other becomes UNAVAILABLE (L4)", () =>
  story(async (stage) => {
    await stage.serve();
    const remote = stage.remote();
    stage.bookie.lastConfirmed = () => Promise.reject(new BookieError('COLLECTED', 'it is gone'));
    await expect(remote.lastConfirmed(ASK_MARK)).rejects.toMatchObject({ code: 'COLLECTED' });
    stage.bookie.lastConfirmed = () => Promise.reject(new TypeError('a bug'));
    await expect(remote.lastConfirmed(ASK_MARK)).rejects.toMatchObject(UNAVAILABLE);
  }));

test('D7: another bookie at the same address is not taken for the one that was meant', () =>
  story(async (stage) => {
    await stage.serve();
    const call = stage.remote({ ...IDENTITY, bookieName: 'b2' }).lastConfirmed(ASK_MARK);
    await expect(call).rejects.toThrow(/b2 is unavailable: this is bookie b1/);
  }));

test('a call to a paused bookie times out, and a later one connects again', () =>
  story(async (stage) => {
    await stage.serve();
    const remote = stage.remote();
    stage.server.pause();
    await expect(remote.lastConfirmed(ASK_MARK)).rejects.toThrow(`no answer within ${TIMEOUT_MS} ms`);
    stage.server.resume();
    await stage.wait(200);
    expect(await remote.lastConfirmed(ASK_MARK)).toBe(MARK);
  }));

test('it follows a bookie that moves', () =>
  story(async (stage) => {
    const remote = stage.remote();
    await expect(remote.lastConfirmed(ASK_MARK)).rejects.toMatchObject(UNAVAILABLE);
    remote.moveTo((await stage.serve({ ...ADDRESS, port: 0 })).address);
    expect(await remote.lastConfirmed(ASK_MARK)).toBe(MARK);
  }));

test('closing fails the calls in flight, and refuses later ones for good', () =>
  story(async (stage) => {
    await stage.serve();
    const remote = stage.remote();
    const inFlight = remote.lastConfirmed(ASK_MARK);
    remote.close();
    await expect(inFlight).rejects.toMatchObject(UNAVAILABLE);
    await expect(remote.lastConfirmed(ASK_MARK)).rejects.toMatchObject({ code: 'CLIENT_CLOSED' });
  }));

test.each<[string, Buffer[]]>([
  ['garbage', [Buffer.from('HTTP/1.1 400 Bad Request')]],
  ['a reply to no call', encodeReply(99, { kind: 'done' })],
  ['the wrong kind of reply', encodeReply(1, { kind: 'absent' })],
])('an add that is answered with %s is not acknowledged', (_, pieces) =>
  story(async (stage) => {
    await stage.server.network.listen(ADDRESS, (connection) => {
      connection.start({ data: () => {}, drained: () => {}, closed: () => {} });
      for (const piece of pieces) connection.write(piece);
    });
    const add = stage.remote().add({ incarnation: 1, recovery: false, entry: Buffer.alloc(40) });
    await expect(add).rejects.toThrow(/over the limit|not made|wrong reply/);
  }),
);

test('C6: a bookie that is far behind is skipped, and not queued for', () =>
  story(async (stage) => {
    stage.bookie.add = () => deferred().promise;
    await stage.serve();
    const remote = stage.remote();
    const request = { incarnation: 1, recovery: false, entry: Buffer.alloc(16 * MiB) };
    const queued = Array.from({ length: 6 }, () => remote.add(request));
    const refusal = await remote.add(request).catch((error: unknown) => error);
    expect(String(refusal)).toMatch(/too far behind/);
    await expect(remote.add(request)).rejects.toBe(refusal);
    remote.close();
    await Promise.allSettled(queued);
  }));

test('calls to a bookie that is dead or refusing share one error', () =>
  story(async (stage) => {
    const remote = stage.remote();
    const failure = () => remote.lastConfirmed(ASK_MARK).catch((error: unknown) => error);
    expect(await failure()).toBe(await failure());
    stage.bookie.lastConfirmed = () => Promise.reject(new BookieError('FULL', 'it is full'));
    await stage.serve();
    await stage.wait(200);
    const refusal = await failure();
    expect(refusal).toMatchObject({ code: 'FULL' });
    expect(await failure()).toBe(refusal);
  }));

test('a call gets through once a partition heals, though the first attempt to connect was lost', () =>
  story(async (stage) => {
    await stage.serve();
    const { network } = stage.client;
    const connect = network.connect.bind(network);
    network.connect = () => deferred<Connection>().promise;
    const call = stage.remote().lastConfirmed(ASK_MARK);
    await stage.wait(700);
    network.connect = connect;
    expect(await call).toBe(MARK);
  }));

test('a long poll is cut to fit the call timeout, and holds up no other call', () =>
  story(async (stage) => {
    stage.bookie.lastConfirmed = async ({ wait }) => {
      await stage.wait(wait?.timeoutMs ?? 0);
      return wait?.pastEntryId ?? MARK;
    };
    await stage.serve();
    const remote = stage.remote();
    const polling = remote.lastConfirmed({ ...ASK_MARK, wait: { pastEntryId: -1, timeoutMs: 60_000 } });
    expect(await Promise.race([polling, remote.lastConfirmed(ASK_MARK)])).toBe(MARK);
    expect(await polling).toBe(-1);
  }));

test('adds made together share a call only within one ledger, and so never share a fence', () =>
  story(async (stage) => {
    const arrived = [];
    stage.bookie.add = async ({ entry }) => {
      const { ledgerId, entryId } = headerOf(entry);
      arrived.push(entryId);
      if (ledgerId === 2) throw new BookieError('FENCED', 'ledger 2 is fenced');
    };
    await stage.serve();
    const remote = stage.remote();
    const adds = [1, 1, 2, 2, 1].map((ledgerId, entryId) => {
      const header = { ledgerId, entryId, lastConfirmed: -1, ledgerBytes: 0, essential: false };
      return remote.add({ incarnation: 1, recovery: false, entry: encodeEntry(header, 0, () => {}) });
    });
    expect(new Set(adds).size).toBe(3);
    const outcomes = await Promise.all(
      adds.map((add) =>
        add.then(
          () => 'stored',
          ({ code }) => code,
        ),
      ),
    );
    expect(outcomes).toEqual(['stored', 'stored', 'FENCED', 'FENCED', 'stored']);
    expect(arrived).toEqual([0, 1, 2, 3, 4]);
  }));
