import { describe, expect, it } from 'vitest';
import { sleep } from '../src/index.ts';
import { Simulation } from '../src/simulated/index.ts';
import { connectPair } from './support/peer.ts';
import { outcomesOf } from './support/worlds.ts';

async function connectHosts(simulation: Simulation) {
  const near = simulation.machine('near').start();
  const far = simulation.machine('far').start();
  const { client, server, listener } = await connectPair(near.network, far.network, 'far');
  return { simulation, near, far, client: client.start(), server: server.start(), address: listener.address };
}

function test(
  name: string,
  scenario: (hosts: Awaited<ReturnType<typeof connectHosts>>) => Promise<void>,
): void {
  it(name, async () => {
    for (let seed = 0; seed < 20; seed++) {
      const simulation = new Simulation(seed);
      await simulation.run(async () => scenario(await connectHosts(simulation)));
    }
  });
}

describe('the simulated network', () => {
  it('cuts a stream at every place', async () => {
    const outcomes = await outcomesOf(async (simulation) => {
      const { client, server } = await connectHosts(simulation);
      client.connection.write(Buffer.from('abc'));
      await server.untilReceived(3);
      return server.chunks.join('|');
    });
    expect(outcomes).toEqual(['abc', 'ab|c', 'a|bc', 'a|b|c']);
  });

  test('holds up one direction until a partition heals', async ({ simulation, client, server }) => {
    simulation.network.partition('near', 'far');
    for (const letter of 'abc') {
      client.connection.write(Buffer.from(letter));
      server.connection.write(Buffer.from(letter));
      await sleep(simulation.clock, 1000);
    }
    expect([server.received.toString(), client.received.toString()]).toEqual(['', 'abc']);
    simulation.network.heal();
    await server.untilReceived(3);
    expect(server.received.toString()).toBe('abc');
  });

  test('times out a connect whose answer is held up', async ({ simulation, near, address }) => {
    simulation.network.partition('far', 'near');
    await expect(near.network.connect(address, 500)).rejects.toMatchObject({ code: 'ETIMEDOUT' });
  });

  test('resets both ends of a cut connection', async ({ simulation, client, server }) => {
    simulation.network.cutConnections('far');
    await Promise.all([client.untilClosed(), server.untilClosed()]);
    expect([client.closeError, server.closeError]).toMatchObject([
      { code: 'ECONNRESET' },
      { code: 'ECONNRESET' },
    ]);
  });

  test('closes the connections and frees the ports of a killed process', async (hosts) => {
    const { simulation, near, far, client, server, address } = hosts;
    far.kill();
    await client.untilClosed();
    expect(server.closedCount).toBe(0);
    await expect(near.network.connect(address, 500)).rejects.toMatchObject({ code: 'ECONNREFUSED' });
    const listener = await simulation
      .machine('far')
      .start()
      .network.listen(address, () => undefined);
    expect(listener.address).toEqual(address);
  });

  test('takes connections and bytes for a paused process', async ({
    simulation,
    near,
    far,
    client,
    server,
    address,
  }) => {
    far.pause();
    await near.network.connect(address, 500);
    client.connection.write(Buffer.from('wake up'));
    await sleep(simulation.clock, 1000);
    expect(server.chunks).toEqual([]);
    far.resume();
    await server.untilReceived(7);
  });

  test('hides a power cut until a write meets the restarted machine', async ({
    simulation,
    near,
    client,
    address,
  }) => {
    simulation.machine('far').powerOff();
    await expect(near.network.connect(address, 500)).rejects.toMatchObject({ code: 'ETIMEDOUT' });
    simulation.machine('far').start();
    await sleep(simulation.clock, 600_000);
    expect(client.closedCount).toBe(0);
    client.connection.write(Buffer.from('anyone?'));
    await client.untilClosed();
    expect(client.closeError).toMatchObject({ code: 'ECONNRESET' });
  });

  test('times out a write to a machine that stays off', async ({ simulation, client }) => {
    simulation.machine('far').powerOff();
    client.connection.write(Buffer.from('anyone?'));
    await client.untilClosed();
    expect(client.closeError).toMatchObject({ code: 'ETIMEDOUT' });
  });
});
