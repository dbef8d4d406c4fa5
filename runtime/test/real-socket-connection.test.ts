import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { deferred, KiB } from '../src/index.ts';
import { SocketConnection } from '../src/real/socket-connection.ts';

/** The peer reads nothing. */
async function connected() {
  const server = createServer({ pauseOnConnect: true }, (peer) => onTestFinished(() => void peer.destroy()));
  onTestFinished(() => void server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const socket = connect((server.address() as AddressInfo).port, '127.0.0.1');
  const [, [peer]] = await Promise.all([once(socket, 'connect'), once(server, 'connection')]);
  const connection = new SocketConnection(socket);
  onTestFinished(() => connection.destroy());
  return { connection, peer: peer as Socket };
}

// It rests on a part of Node that is not public, and would otherwise stop working unnoticed.
test.each([
  [true, ['two', 'two']],
  [false, ['one', 'two']],
])('with borrowsChunks %s, the chunks of two connections end up as %j', async (borrowsChunks, expected) => {
  const chunks = [];
  for (const text of ['one', 'two']) {
    const { connection, peer } = await connected();
    const chunk = deferred<Buffer>();
    connection.start({ borrowsChunks, data: chunk.resolve, drained: () => {}, closed: () => {} });
    peer.write(text);
    chunks.push(await chunk.promise);
  }
  expect(chunks.map(String)).toEqual(expected);
});

test('a pause in the same turn as the start holds until a resume', async () => {
  const { connection, peer } = await connected();
  let heard = '';
  connection.start({ data: (chunk) => (heard += chunk), drained: () => {}, closed: () => {} });
  connection.pause();

  await new Promise((written) => peer.write('held', written));
  for (let turn = 0; turn < 10; turn++) await nextTurn();
  expect(heard).toBe('');

  connection.resume();
  await expect.poll(() => heard).toBe('held');
});

test('dropping the backlog to a frozen peer makes no error for each piece, and reports none', async () => {
  const { connection } = await connected();
  const { socket } = connection as unknown as { socket: Socket };
  const closed = deferred<Error | undefined>();
  connection.start({ data: () => {}, drained: () => {}, closed: closed.resolve });

  const piece = Buffer.alloc(64 * KiB);
  const errors = [];
  for (let turn = 0; turn < 1000; turn++) {
    socket.write(piece, (error) => error && errors.push(error));
    await nextTurn();
  }
  connection.destroy();

  expect(await closed.promise).toBeUndefined();
  await expect.poll(() => errors.length).toBeGreaterThan(100);
  // The write that was under way may have an error of its own.
  expect(new Set(errors).size).toBeLessThanOrEqual(2);
});
