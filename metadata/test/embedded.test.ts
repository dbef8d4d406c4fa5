import { type KeyValueStore, type Runtime, sleep } from '@varve/runtime';
import { Simulation } from '@varve/runtime/simulated';
import { expect, test } from 'vitest';
import { nodeKey } from '../src/embedded/format.ts';
import { openEmbeddedStore } from '../src/embedded/index.ts';
import type { MetadataStore } from '../src/index.ts';
import { conflictAt, create, createEphemeral, remove, set, show } from './support/operations.ts';
import { until } from './support/waiting.ts';

const DIRECTORY = '/data/metadata';

/** A runtime whose key-value stores have some of their methods replaced. */
function intercepting(runtime: Runtime, replace: (real: KeyValueStore) => Partial<KeyValueStore>): Runtime {
  const openKeyValueStore = async (directory: string): Promise<KeyValueStore> => {
    const real = await runtime.disk.openKeyValueStore(directory);
    return Object.assign(Object.create(real), replace(real));
  };
  return { ...runtime, disk: Object.assign(Object.create(runtime.disk), { openKeyValueStore }) };
}

function inOneProcess(scenario: (runtime: Runtime) => Promise<void>): Promise<void> {
  const simulation = new Simulation(1);
  return simulation.run(() => scenario(simulation.machine('a').start()));
}

function numbered(count: number): string[] {
  return Array.from({ length: count }, (_, index) => String(index).padStart(5, '0'));
}

test('concurrent commits share one fsync, and each sees those before it', () =>
  inOneProcess(async (runtime) => {
    let fsyncs = 0;
    const counting = intercepting(runtime, (real) => ({
      commit: (changes) => {
        fsyncs++;
        return real.commit(changes);
      },
    }));
    const store = await openEmbeddedStore(counting, DIRECTORY);
    fsyncs = 0;

    const commits = numbered(100).map((name) => store.commit([create(`/f/${name}`)]));
    const refused = expect(store.commit([remove('/f', 0)])).rejects.toMatchObject(conflictAt('/f'));
    await Promise.all([...commits, refused, store.commit([set('/f/00007', 0, 'later')])]);

    expect(fsyncs).toBe(1);
    expect(await show(store, '/f/00007')).toBe('later@1');
  }));

test('nobody learns of a commit before it is durable', () =>
  inOneProcess(async (runtime) => {
    const events: string[] = [];
    const visibleEarly = intercepting(runtime, (real) => ({
      commit: async (changes) => {
        await real.commit(changes);
        events.push('visible');
        await sleep(runtime.clock, 1000);
        events.push('durable');
      },
    }));
    const store = await openEmbeddedStore(visibleEarly, DIRECTORY);
    events.length = 0;

    const writer = store.commit([create('/node', 'new')]).then(() => events.push('acknowledged'));
    const rival = store.commit([create('/node')]).catch(() => events.push('refused'));
    await until(runtime.clock, () => events.includes('visible'), 'the write');
    const reader = show(store, '/node').then((node) => events.push(`read ${node}`));
    await Promise.all([writer, rival, reader]);

    expect(events.slice(0, 2)).toEqual(['visible', 'durable']);
    expect(events.slice(2).sort()).toEqual(['acknowledged', 'read new@0', 'refused']);
  }));

test('a failed fsync halts the process, which acknowledges nothing (D1)', async () => {
  const simulation = new Simulation(1);
  await simulation.run(async () => {
    const machine = simulation.machine('a');
    const process = machine.start();
    const store = await openEmbeddedStore(process, DIRECTORY);
    machine.disk.failNextSync();

    await expect(store.commit([create('/node')])).rejects.toMatchObject({ code: 'METADATA_OUTCOME_UNKNOWN' });
    expect(process.haltCause?.cause).toMatchObject({ code: 'EIO' });
    await expect(store.commit([create('/node')])).rejects.toMatchObject({ code: 'METADATA_CLOSED' });
  });
});

test.each([1, 2, 3, 4, 5])('power cuts lose no acknowledged commit and tear none (seed %i)', async (seed) => {
  const simulation = new Simulation(seed);
  const machine = simulation.machine('a');
  const acknowledged = new Map(['a', 'b', 'c'].map((writer) => [writer, 0]));

  /** Each commit adds an item and counts it in the version of the writer's folder. */
  async function writeForEver(store: MetadataStore, writer: string, itemCount: number): Promise<void> {
    await store.commit([createEphemeral(`/live/${writer}`)]);
    for (let count = itemCount; ; count++) {
      await store.commit([create(`/${writer}/${count}`), set(`/${writer}`, count)]);
      acknowledged.set(writer, count + 1);
    }
  }

  await simulation.run(async () => {
    for (let life = 0; life < 10; life++) {
      const store = await openEmbeddedStore(machine.start(), DIRECTORY);
      expect(await store.children('/live')).toEqual([]);
      for (const [writer, acknowledgedCount] of acknowledged) {
        const storedCount = (await store.get(`/${writer}`))?.version ?? 0;
        expect([acknowledgedCount, acknowledgedCount + 1]).toContain(storedCount);
        expect(await store.children(`/${writer}`)).toHaveLength(storedCount);
        acknowledged.set(writer, storedCount);
        void writeForEver(store, writer, storedCount);
      }
      await sleep(simulation.clock, simulation.random.fraction() * 200);
      machine.powerOff();
    }
  });
  expect(Math.min(...acknowledged.values())).toBeGreaterThan(10);
});

test('opening reads no nodes, and a listing reads only the names that it gives', () =>
  inOneProcess(async (runtime) => {
    const names = numbered(10_050);
    const writer = await openEmbeddedStore(runtime, DIRECTORY);
    for (let start = 0; start < names.length; start += 3000) {
      await writer.commit(
        names.slice(start, start + 3000).map((name) => create(`/top/wide/${name}`, 'value')),
      );
    }
    await writer.close();

    let keysRead = 0;
    const counting = intercepting(runtime, (real) => ({
      get: (key) => {
        keysRead++;
        return real.get(key);
      },
      range: async (range) => {
        const found = await real.range(range);
        keysRead += found.length;
        return found;
      },
    }));
    const store = await openEmbeddedStore(counting, DIRECTORY);
    // The format, and the two commit markers.
    expect(keysRead).toBe(3);
    keysRead = 0;
    expect(await store.children('/top')).toEqual(['wide']);
    expect(keysRead).toBe(1);
    await expect(store.commit([remove('/top/wide', 0)])).rejects.toMatchObject(conflictAt('/top/wide'));
    expect(keysRead).toBe(3);
    expect(await store.children('/top/wide')).toEqual(names);
  }));

test('a newer format is refused by name, and the directory is let go', () =>
  inOneProcess(async (runtime) => {
    const keyValues = await runtime.disk.openKeyValueStore(DIRECTORY);
    await keyValues.commit([{ kind: 'put', key: Buffer.from('format'), value: Buffer.of(0, 0, 0, 2) }]);
    await keyValues.close();

    for (let attempt = 0; attempt < 2; attempt++) {
      await expect(openEmbeddedStore(runtime, DIRECTORY)).rejects.toThrow(
        `the metadata store in ${DIRECTORY} has format version 2, and this build reads up to 1`,
      );
    }
  }));

test("a node that holds another's bytes is corrupt, and fails only the commits that touch it (D3)", () =>
  inOneProcess(async (runtime) => {
    const writer = await openEmbeddedStore(runtime, DIRECTORY);
    await writer.commit([create('/sound', 'a'), create('/damaged', 'b')]);
    await writer.close();
    const keyValues = await runtime.disk.openKeyValueStore(DIRECTORY);
    const misplaced = (await keyValues.get(nodeKey('/sound'))) ?? Buffer.alloc(0);
    await keyValues.commit([{ kind: 'put', key: nodeKey('/damaged'), value: misplaced }]);
    await keyValues.close();

    const store = await openEmbeddedStore(runtime, DIRECTORY);
    await expect(store.get('/damaged')).rejects.toMatchObject({ code: 'METADATA_CORRUPT' });
    const results = await Promise.allSettled([
      store.commit([set('/damaged', 0)]),
      store.commit([set('/sound', 0)]),
    ]);
    expect(results).toMatchObject([{ reason: { code: 'METADATA_CORRUPT' } }, { status: 'fulfilled' }]);
  }));

test('closing finishes the commits that were waiting', () =>
  inOneProcess(async (runtime) => {
    const store = await openEmbeddedStore(runtime, DIRECTORY);
    const overOneGroup = numbered(12).map((name) => store.commit([create(`/${name}`, 'x'.repeat(900_000))]));
    await Promise.all([...overOneGroup, store.close()]);
    const reopened = await openEmbeddedStore(runtime, DIRECTORY);
    expect(await reopened.children('/')).toEqual(numbered(12));
  }));
