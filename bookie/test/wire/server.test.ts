import { deferred, KiB, MiB } from '@varve/runtime';
import { SeededRandom } from '@varve/runtime/simulated';
import { describe, expect, test } from 'vitest';
import { encodeRequest, MAX_FRAME_BYTES, MAX_HELLO_BYTES, type Request } from '../../src/wire/messages.ts';
import { ASK_MARK, HELLO, IDENTITY, MARK, story } from './wire-stage.ts';

function frameOf(request: Request): Buffer {
  return Buffer.concat(encodeRequest(1, request));
}

function prefixOf(frameBytes: number): Buffer {
  const prefix = Buffer.alloc(4);
  prefix.writeUInt32BE(frameBytes);
  return prefix;
}

const ASK = frameOf({ kind: 'lastConfirmed', ...ASK_MARK });

describe('a connection is closed, and no other, when it sends', () => {
  test.each<[string, Buffer[]]>([
    ['an HTTP request', [Buffer.from('GET / HTTP/1.1\r\n\r\n')]],
    ['a request before its hello', [ASK]],
    ['a hello for another bookie', [frameOf({ kind: 'hello', ...IDENTITY, bookieName: 'b2' })]],
    ['a hello for another cluster', [frameOf({ kind: 'hello', ...IDENTITY, clusterId: 'c2' })]],
    ['the size of too large a hello', [prefixOf(MAX_HELLO_BYTES + 1)]],
    ['the size of too large a frame', [HELLO, prefixOf(MAX_FRAME_BYTES + 1)]],
    ['an empty frame', [HELLO, prefixOf(0)]],
    ['a frame of noise', [HELLO, prefixOf(100), new SeededRandom(1).bytes(100)]],
  ])('%s', (_, pieces) =>
    story(async (stage) => {
      await stage.serve();
      const bystander = await stage.connectRaw();
      bystander.connection.write(HELLO);
      const offender = await stage.connectRaw();
      for (const piece of [...pieces, ASK]) offender.connection.write(piece);
      await stage.wait(3000);
      expect(offender).toMatchObject({ closed: true, replies: [{ kind: 'error', code: 'BAD_REQUEST' }] });

      bystander.connection.write(ASK);
      await stage.wait(100);
      expect(bystander).toMatchObject({ closed: false, replies: [{ kind: 'mark', lastConfirmed: MARK }] });
    }),
  );
});

test('a connection that never says hello is closed, and one that has may idle', () =>
  story(async (stage) => {
    await stage.serve();
    const [silent, idle] = [await stage.connectRaw(), await stage.connectRaw()];
    idle.connection.write(HELLO);
    await stage.wait(60_000);
    expect([silent.closed, idle.closed]).toEqual([true, false]);
  }));

test('closing the listener closes its connections', () =>
  story(async (stage) => {
    const listener = await stage.serve();
    const raw = await stage.connectRaw();
    raw.connection.write(HELLO);
    await stage.wait(100);
    listener.close();
    await stage.wait(100);
    expect(raw.closed).toBe(true);
  }));

describe('pushing back', () => {
  // The first entry of a reply comes whatever the limit, so a small limit is no promise of a small reply.
  test.each([MiB, 0])('a client that does not read gets few replies made for it (limit %i)', (maxBytes) =>
    story(async (stage) => {
      const entries = [Buffer.alloc(MiB)];
      let made = 0;
      stage.bookie.read = async () => {
        made++;
        return { kind: 'found', entries };
      };
      await stage.serve();
      const { connection, replies } = await stage.connectRaw();
      connection.pause();
      connection.write(HELLO);
      const read = frameOf({ kind: 'read', ...ASK_MARK, firstEntryId: 0, lastEntryId: 0, maxBytes });
      for (let count = 0; count < 80; count++) connection.write(read);
      await stage.wait(5000);
      expect(made).toBeLessThan(40);
      expect(await stage.remote().lastConfirmed(ASK_MARK)).toBe(MARK);

      connection.resume();
      await stage.wait(5000);
      expect(replies.length).toBe(80);
    }),
  );

  test('adds that the disk has not taken back up into their sender', () =>
    story(async (stage) => {
      const disk = deferred();
      stage.bookie.add = () => disk.promise;
      await stage.serve();
      const { connection, replies } = await stage.connectRaw();
      connection.write(HELLO);
      const add = frameOf({
        kind: 'add',
        incarnation: 1,
        recovery: false,
        entries: [Buffer.alloc(512 * KiB)],
      });
      for (let count = 0; count < 100; count++) connection.write(add);
      await stage.wait(5000);
      expect(connection.unsentBytes).toBeGreaterThan(32 * MiB);

      disk.resolve();
      await stage.wait(5000);
      expect(replies.length).toBe(100);
    }));
});
