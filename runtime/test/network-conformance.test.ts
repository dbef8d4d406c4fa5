import { describe, expect, it } from 'vitest';
import { KiB, MiB, type Runtime, sleep } from '../src/index.ts';
import { createNetwork } from '../src/real/index.ts';
import { linksOfNewCluster } from './support/members.ts';
import { connectPair, type Pair } from './support/peer.ts';
import { realWorld, simulatedWorld, type World } from './support/worlds.ts';

const LOOPBACK = '127.0.0.1';
/** Time in which something that must not happen would show itself. */
const SETTLE_MS = 30;

const tlsNetwork = createNetwork(await linksOfNewCluster());
const tlsWorld: World = (scenario) =>
  realWorld({ directIo: true })((runtime, directory) =>
    scenario({ ...runtime, network: tlsNetwork }, directory),
  );

describe.each([
  ['real', realWorld({ directIo: true }), 24 * MiB],
  ['TLS', tlsWorld, 24 * MiB],
  ['simulated', simulatedWorld, MiB],
])('a %s network', (_name, world, floodBytes) => {
  /** More than the network buffers for one connection. */
  const flood = Buffer.alloc(floodBytes, 'flood');
  const test = (name: string, scenario: (pair: Pair, runtime: Runtime) => Promise<void>) =>
    it(name, () =>
      world(async (runtime) => {
        const pair = await connectPair(runtime.network, runtime.network, LOOPBACK);
        try {
          await scenario(pair, runtime);
        } finally {
          pair.client.connection.destroy();
          pair.server.connection.destroy();
          pair.listener.close();
        }
      }),
    );

  test('carries bytes in order, both ways', async ({ client, server }, { random }) => {
    const small = Array.from({ length: 300 }, (_, index) => random.bytes(index % 7));
    const large = [random.bytes(300 * KiB), random.bytes(1), random.bytes(70 * KiB)];
    for (const piece of small) client.connection.write(piece);
    for (const piece of large) server.connection.write(piece);
    await server.start().untilReceived(Buffer.concat(small).length);
    await client.start().untilReceived(Buffer.concat(large).length);
    expect(server.received.equals(Buffer.concat(small))).toBe(true);
    expect(client.received.equals(Buffer.concat(large))).toBe(true);
  });

  test('picks a port, and refuses to share it', async ({ client, listener }, { network }) => {
    expect(listener.address.port).toBeGreaterThan(0);
    expect(client.connection.remote.port).toBe(listener.address.port);
    const second = network.listen(listener.address, () => undefined);
    await expect(second).rejects.toMatchObject({ code: 'EADDRINUSE' });
  });

  test('keeps connections open after their listener closes', async ({ client, server, listener }, {
    network,
  }) => {
    listener.close();
    await expect(network.connect(listener.address, 10_000)).rejects.toMatchObject({ code: 'ECONNREFUSED' });
    client.connection.write(Buffer.from('still open'));
    await server.start().untilReceived(10);
    expect(server.received.toString()).toBe('still open');
  });

  test('holds data and the close until it is started', async ({ client, server }, { clock }) => {
    client.start().connection.write(Buffer.from('early'));
    client.connection.end();
    server.connection.resume();
    await sleep(clock, SETTLE_MS);
    await server.start().untilClosed();
    expect(server.received.toString()).toBe('early');
  });

  test('says when even a small write has drained', async ({ client }) => {
    client.start().connection.write(Buffer.from('abc'));
    expect(client.connection.unsentBytes).toBe(3);
    await client.until(() => client.drainedCount === 1);
    expect(client.connection.unsentBytes).toBe(0);
  });

  test('stops data at a pause, and pushes back on the writer', async ({ client, server }, { clock }) => {
    server.onData = () => server.connection.pause();
    client.start().connection.write(flood);
    await server.start().untilReceived(1);
    await sleep(clock, SETTLE_MS);
    expect(server.chunks).toHaveLength(1);
    expect(client.connection.unsentBytes).toBeGreaterThan(0);
    expect(client.drainedCount).toBe(0);

    server.onData = () => undefined;
    server.connection.resume();
    await client.until(() => client.drainedCount === 1);
    await server.untilReceived(flood.length);
    expect(server.received.equals(flood)).toBe(true);
  });

  test('notices, while paused, a peer that leaves with nothing unread', async ({ client, server }) => {
    server.start().connection.pause();
    client.start().connection.end();
    await server.untilClosed();
    expect(server.chunks).toEqual([]);
  });

  test('keeps what a peer sent before it left, until a pause ends', async ({ client, server }, { clock }) => {
    server.start().connection.pause();
    for (const word of ['last ', 'words']) {
      client.connection.write(Buffer.from(word));
      await sleep(clock, SETTLE_MS);
    }
    client.start().connection.end();
    server.connection.resume();
    server.connection.pause();
    await sleep(clock, SETTLE_MS);
    expect([server.receivedBytes, server.closedCount]).toEqual([0, 0]);

    server.connection.resume();
    await server.untilClosed();
    expect(server.received.toString()).toBe('last words');
  });

  test('sends what is queued at an end, and receives nothing more', async ({ client, server }) => {
    const farewell = flood.subarray(0, MiB);
    server.start().connection.write(Buffer.from('unheard'));
    client.start().connection.write(farewell);
    client.connection.end();
    client.connection.write(Buffer.from('too late'));
    await Promise.all([client.untilClosed(), server.untilClosed()]);
    expect(server.received.equals(farewell)).toBe(true);
    expect(server.closeError).toBeUndefined();
    expect(client.chunks).toEqual([]);
  });

  test('gives up an end if the peer does not read', async ({ client }) => {
    client.start().connection.write(flood);
    client.connection.end();
    await client.untilClosed();
    expect(client.connection.unsentBytes).toBe(0);
  });

  test('drops what is queued at a destroy, and reports the close once and later', async ({ client, server }, {
    clock,
  }) => {
    client.start().connection.write(Buffer.from('dropped'));
    client.connection.destroy();
    expect(client.closedCount).toBe(0);
    client.connection.destroy();
    client.connection.end();
    client.connection.write(Buffer.from('ignored'));
    await Promise.all([client.untilClosed(), server.start().untilClosed()]);
    await sleep(clock, SETTLE_MS);
    expect([client.closedCount, server.closedCount]).toEqual([1, 1]);
    expect(server.chunks).toEqual([]);
  });

  test('closes a blocked writer when its peer goes away', async ({ client, server }, { clock }) => {
    client.start().connection.write(flood);
    await sleep(clock, SETTLE_MS);
    server.connection.destroy();
    await client.untilClosed();
    expect(client.closeError).toBeInstanceOf(Error);
  });
});
