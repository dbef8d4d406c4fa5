import { expect, it } from 'vitest';
import { sleep } from '../src/index.ts';
import { Simulation } from '../src/simulated/index.ts';

it("an offset moves one machine's wall clock, and nothing else, through restarts", async () => {
  const simulation = new Simulation(1);
  await simulation.run(async () => {
    const machine = simulation.machine('skewed');
    const truth = simulation.machine('other').start().clock;
    const { clock } = machine.start();
    const waking = sleep(clock, 1000);
    machine.clock.offsetMs = -60_000;
    await waking;
    expect([clock.now() - truth.now(), clock.monotonic(), truth.monotonic()]).toEqual([-60_000, 1000, 1000]);
    machine.powerOff();
    expect(machine.start().clock.now() - truth.now()).toBe(-60_000);
  });
});

it('a rate drives timers and both clocks alike, with no jump when it changes', async () => {
  const simulation = new Simulation(1);
  await simulation.run(async () => {
    const machine = simulation.machine('fast');
    const { clock } = machine.start();
    await sleep(clock, 1000);
    machine.clock.rate = 2;
    expect(clock.monotonic()).toBe(1000);
    await sleep(clock, 1000);
    expect([clock.monotonic(), simulation.clock.monotonic()]).toEqual([2000, 1500]);
    expect(clock.now() - simulation.clock.now()).toBe(500);
  });
});
