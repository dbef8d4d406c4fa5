import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Runtime } from '../../src/index.ts';
import { createDisk, createLogger, createRuntime } from '../../src/real/index.ts';
import { Simulation } from '../../src/simulated/index.ts';

/** Gets a runtime, and an empty directory on its disk. */
export type Scenario = (runtime: Runtime, directory: string) => Promise<void>;
export type World = (scenario: Scenario) => Promise<void>;

const SIMULATED_SEEDS = 10;

export async function inTemporaryDirectory(use: (directory: string) => Promise<void>): Promise<void> {
  const directory = await mkdtemp(join(tmpdir(), 'varve-runtime-'));
  try {
    await use(directory);
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}

export function realWorld({ directIo }: { directIo: boolean }): World {
  const runtime = createRuntime({ logger: createLogger({ level: 'silent' }) });
  const disk = createDisk({ directIo });
  return (scenario) => inTemporaryDirectory((directory) => scenario({ ...runtime, disk }, directory));
}

export const simulatedWorld: World = async (scenario) => {
  for (let seed = 0; seed < SIMULATED_SEEDS; seed++) {
    const simulation = new Simulation(seed);
    const runtime = simulation.machine('host').start();
    await simulation.run(async () => {
      await runtime.disk.makeDirectory('/data');
      await scenario(runtime, '/data');
    });
  }
};

/** Every distinct result that a scenario has over many seeds, sorted. */
export async function outcomesOf(scenario: (simulation: Simulation) => Promise<string>): Promise<string[]> {
  const outcomes = new Set<string>();
  for (let seed = 0; seed < 200; seed++) {
    const simulation = new Simulation(seed);
    outcomes.add(await simulation.run(() => scenario(simulation)));
  }
  return [...outcomes].sort();
}
