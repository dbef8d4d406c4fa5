import { describe, expect, it, vi } from 'vitest';
import { deferred, InvariantError, sleep } from '../src/index.ts';
import { Simulation } from '../src/simulated/index.ts';
import { connectPair } from './support/peer.ts';

const never = (): Promise<void> => deferred().promise;

async function digestOfBusyRun(seed: number, greeting = 'hello'): Promise<string> {
  const simulation = new Simulation(seed);
  await simulation.run(async () => {
    for (let round = 0; round < 5; round++) {
      const sender = simulation.machine('sender').start();
      const storer = simulation.machine('storer').start();
      const { client, server } = await connectPair(sender.network, storer.network, 'storer');
      const file = await storer.disk.open('/file', { create: true });
      server.onData = () => void file.write(server.received, 0);
      server.start();
      client.connection.write(Buffer.concat([Buffer.from(greeting), sender.random.bytes(5000)]));
      await sleep(simulation.clock, 2 * simulation.random.fraction());
      simulation.machine('storer').powerOff();
    }
  });
  return simulation.traceDigest;
}

describe('a simulation', () => {
  it('replays exactly from its seed, and from no other', async () => {
    const seeds = Array.from({ length: 30 }, (_, seed) => seed);
    const digests: string[] = [];
    for (const seed of seeds) digests.push(await digestOfBusyRun(seed));
    for (const seed of seeds.toReversed()) expect(await digestOfBusyRun(seed)).toBe(digests[seed]);
    expect(new Set(digests).size).toBe(seeds.length);
  });

  it('shows a difference in content alone in its digest', async () => {
    expect(await digestOfBusyRun(1, 'hello')).not.toBe(await digestOfBusyRun(1, 'jello'));
  });

  it('runs timers by time, then in the order they were set', async () => {
    const simulation = new Simulation(1);
    const { clock, random } = simulation;
    const timers = Array.from({ length: 500 }, (_, index) => ({ index, delayMs: random.below(50) }));
    const fired: { index: number; delayMs: number }[] = [];
    for (const { index, delayMs } of timers) {
      clock.after(delayMs, () => fired.push({ index, delayMs: clock.monotonic() }));
      clock.after(delayMs, () => fired.push({ index: -1, delayMs })).cancel();
    }
    await simulation.run(() => sleep(clock, 50));
    expect(fired).toEqual(timers.toSorted((one, other) => one.delayMs - other.delayMs));
  });

  it('drains every microtask before the next event', async () => {
    const simulation = new Simulation(1);
    let steps = 0;
    simulation.clock.after(1, async () => {
      while (steps < 1000) steps = await Promise.resolve(steps + 1);
    });
    const seen = await simulation.run(
      () => new Promise((resolve) => simulation.clock.after(1, () => resolve(steps))),
    );
    expect(seen).toBe(1000);
  });
});

describe('a run fails, and names its seed,', () => {
  const failures: [string, (simulation: Simulation) => unknown, RegExp][] = [
    ['on deadlock', () => undefined, /deadlock/],
    ['past its time limit', ({ clock }) => sleep(clock, 1001), /limit of 1000 ms/],
    [
      'when time stands still',
      ({ clock }) => {
        const spin = () => clock.defer(spin);
        spin();
      },
      /livelock/,
    ],
    [
      'when a callback throws',
      (simulation) =>
        simulation
          .machine('host')
          .start()
          .clock.defer(() => JSON.parse('{')),
      /a callback of host#1 threw/,
    ],
    ['when a rejection goes unhandled', () => Promise.reject(new Error('stray')), /unhandled: stray/],
    [
      'when a process halts on a bug',
      (simulation) => {
        const cause = new InvariantError('INVARIANT', 'the bug');
        simulation.machine('host').start().halt(new Error('wrapped', { cause }));
      },
      /host#1 halted: wrapped/,
    ],
  ];

  it.each(failures)('%s', async (_name, provoke, message) => {
    const simulation = new Simulation(42);
    const scenario = () => {
      provoke(simulation);
      return never();
    };
    const run = simulation.run(scenario, { limitMs: 1000 });
    await expect(run).rejects.toThrow(message);
    await expect(run).rejects.toThrow('seed 42');
  });

  it("with the scenario's own error", async () => {
    const error = new RangeError('my own');
    await expect(new Simulation(42).run(() => Promise.reject(error))).rejects.toBe(error);
    expect(error.message).toMatch(/^my own \(seed 42/);
  });
});

describe('a simulated process', () => {
  it('hears nothing more once killed, and lets go of its locks', async () => {
    const simulation = new Simulation(1);
    const machine = simulation.machine('host');
    const process = machine.start();
    const heard = vi.fn();
    const exited = vi.fn();
    await simulation.run(async () => {
      await process.disk.lock('/data');
      process.clock.after(1, heard);
      process.disk.list('/data').then(heard, heard);
      process.onExit(exited);
      process.kill();
      process.kill();
      process.disk.list('/data').then(heard, heard);
      process.network.connect({ host: 'host', port: 1 }, 5).then(heard, heard);
      await machine.start().disk.lock('/data');
      await sleep(simulation.clock, 100);
    });
    expect(process.alive).toBe(false);
    expect(heard).not.toHaveBeenCalled();
    expect(exited).toHaveBeenCalledOnce();
  });

  it('catches up in order after a pause', async () => {
    const simulation = new Simulation(1);
    const process = simulation.machine('host').start();
    const fired: string[] = [];
    for (const delayMs of [20, 10, 200]) {
      process.clock.after(delayMs, () => fired.push(`${delayMs} at ${process.clock.monotonic()}`));
    }
    await simulation.run(async () => {
      process.pause();
      await sleep(simulation.clock, 100);
      process.resume();
      await sleep(simulation.clock, 200);
    });
    expect(fired).toEqual(['10 at 100', '20 at 100', '200 at 200']);
  });

  it('halts on an outside fault without failing the run', async () => {
    const simulation = new Simulation(1);
    const process = simulation.machine('host').start();
    const cause = new Error('the disk failed');
    await simulation.run(async () => process.halt(cause));
    process.logger.info({}, 'from beyond');
    expect(process).toMatchObject({ alive: false, haltCause: cause, logs: [{ message: 'halting' }] });
  });
});
