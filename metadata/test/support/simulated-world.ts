import type { Clock } from '@varve/runtime';
import { type SimulatedMachine, type SimulatedProcess, Simulation } from '@varve/runtime/simulated';
import { type MetadataStore, Records } from '../../src/index.ts';
import { SimulatedMetadata } from '../../src/simulated/index.ts';

export interface Client {
  readonly process: SimulatedProcess;
  readonly store: MetadataStore;
  readonly records: Records;
}

export interface SimulatedWorld {
  readonly clock: Clock;
  readonly metadata: SimulatedMetadata;
  /** Where the clients run. */
  readonly machine: SimulatedMachine;
  /** A client in a process of its own. */
  start(): Client;
}

export async function simulate(scenario: (world: SimulatedWorld) => Promise<void>, seed = 1): Promise<void> {
  const simulation = new Simulation(seed);
  const metadata = new SimulatedMetadata(simulation);
  const machine = simulation.machine('host');
  const start = (): Client => {
    const process = machine.start();
    const store = metadata.connect(process);
    return { process, store, records: new Records(process, store) };
  };
  await simulation.run(() => scenario({ clock: simulation.clock, metadata, machine, start }));
}
