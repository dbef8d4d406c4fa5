import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { eventually, FaultProxy } from '../src/index.ts';

let echo: Server;
let proxy: FaultProxy;

beforeEach(async () => {
  echo = createServer((socket) => socket.on('error', () => undefined).pipe(socket)).listen(0, '127.0.0.1');
  await once(echo, 'listening');
  proxy = await FaultProxy.start({ host: '127.0.0.1', port: (echo.address() as AddressInfo).port });
});

afterEach(async () => {
  await proxy.close();
  await once(echo.close(), 'close');
});

function say(text: string, port = proxy.port): { socket: Socket; heard: string } {
  const caller = { socket: connect(port, proxy.host), heard: '' };
  caller.socket.on('data', (chunk) => {
    caller.heard += chunk;
  });
  caller.socket.on('error', () => undefined).write(text);
  return caller;
}

test('a cut ends the open connections only, and a refusal the new ones too', async () => {
  const first = say('one');
  await eventually(() => first.heard === 'one', 'the echo');
  proxy.cut();
  await eventually(() => first.socket.closed, 'the cut');
  const second = say('two');
  await eventually(() => second.heard === 'two', 'the echo');

  proxy.refuse();
  const third = say('three');
  await eventually(() => second.socket.closed && third.socket.closed, 'the refusal');
  expect(third.heard).toBe('');
  expect(proxy.openConnections).toBe(0);
});

test('a freeze holds bytes back, and loses none', async () => {
  proxy.freeze();
  const held = say('held');
  await eventually(() => proxy.openConnections === 1, 'the connection');
  const direct = say('direct', (echo.address() as AddressInfo).port);
  await eventually(() => direct.heard === 'direct', 'a later, direct echo');
  direct.socket.destroy();
  expect(held.heard).toBe('');

  proxy.heal();
  await eventually(() => held.heard === 'held', 'the held echo');
});

test('a reply can be cut short', async () => {
  proxy.tamperWithReplies((chunk, cut) => {
    cut();
    return chunk.subarray(0, 4);
  });
  const caller = say('half of it');
  await eventually(() => caller.socket.closed, 'the cut');
  expect(caller.heard).toBe('half');
});
