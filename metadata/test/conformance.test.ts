import type { Runtime } from '@varve/runtime';
import { createLogger, createRuntime } from '@varve/runtime/real';
import { Simulation } from '@varve/runtime/simulated';
import { temporaryDirectory } from '@varve/testing';
import { openEmbeddedStore } from '../src/embedded/index.ts';
import { SimulatedMetadata } from '../src/simulated/index.ts';
import { describeConformance, type Scenario } from './support/conformance.ts';

async function onEmbeddedStore(runtime: Runtime, directory: string, scenario: Scenario): Promise<void> {
  let store = await openEmbeddedStore(runtime, directory);
  const reopen = async () => {
    store = await openEmbeddedStore(runtime, directory);
    return store;
  };
  try {
    await scenario({ runtime, store, peer: store, reopen });
  } finally {
    await store.close();
  }
}

describeConformance('embedded, real disk', (scenario) => {
  const runtime = createRuntime({ logger: createLogger({ level: 'silent' }) });
  return onEmbeddedStore(runtime, temporaryDirectory(), scenario);
});

describeConformance('embedded, simulated disk', (scenario) => {
  const simulation = new Simulation(1);
  return simulation.run(() => onEmbeddedStore(simulation.machine('a').start(), '/metadata', scenario));
});

describeConformance('simulated, with lagging followers', (scenario) => {
  const simulation = new Simulation(1);
  const metadata = new SimulatedMetadata(simulation);
  metadata.faults.staleReadRate = 1;
  const runtime = simulation.machine('a').start();
  const store = metadata.connect(runtime);
  const peer = metadata.connect(simulation.machine('b').start());
  return simulation.run(() =>
    scenario({ runtime, store, peer, reopen: async () => metadata.connect(runtime) }),
  );
});
