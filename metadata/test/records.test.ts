import { sleep } from '@varve/runtime';
import { expect, test } from 'vitest';
import { change, clusterIdOf, versionAfter } from '../src/index.ts';
import { counter } from './support/counter.ts';
import { conflictAt, create } from './support/operations.ts';
import { simulate } from './support/simulated-world.ts';

const SEEDS = [1, 2, 3, 4, 5];

test.each(SEEDS)('a lost reply is settled: each commit succeeds and applies once (M2, seed %i)', (seed) =>
  simulate(async ({ metadata, start }) => {
    const { records } = start();
    metadata.faults = { lostReplyRate: 0.5, staleReadRate: 0.5 };
    let version: number | undefined;
    for (let count = 0; count < 50; count++) {
      await records.commit([change.put(counter, '/counter', { count }, version)]);
      version = versionAfter(version);
    }
    expect(await records.getLatest(counter, '/counter')).toEqual({ value: { count: 49 }, version: 49 });
  }, seed),
);

test.each(SEEDS)("a rival's equal write is not taken for one's own (seed %i)", (seed) =>
  simulate(async ({ metadata, start }) => {
    const rivals = [start(), start(), start()];
    metadata.faults = { lostReplyRate: 0.5, staleReadRate: 0.5 };
    for (let round = 0; round < 20; round++) {
      const path = `/${round}`;
      const claims = rivals.map(({ records }) =>
        records.tryCommit(path, [change.create(counter, path, { count: 0 })]),
      );
      expect((await Promise.all(claims)).filter(Boolean)).toHaveLength(1);
    }
  }, seed),
);

test('a guard stops the commits of a deposed owner', () =>
  simulate(async ({ start }) => {
    const { records } = start();
    await records.commit([change.create(counter, '/owner', { count: 0 })]);
    const owned = records.guardedBy('/owner', 0);
    await owned.commit([change.create(counter, '/early', { count: 0 })]);

    await start().records.commit([change.put(counter, '/owner', { count: 1 }, 0)]);
    const late = [change.create(counter, '/late', { count: 0 })];
    await expect(owned.commit(late)).rejects.toMatchObject(conflictAt('/owner'));
    await expect(owned.tryCommit('/late', late)).rejects.toMatchObject(conflictAt('/owner'));
    await expect(owned.guardedBy('/early', 0).commit(late)).rejects.toMatchObject(conflictAt('/owner'));
    expect(await records.children('/')).toEqual(['early', 'owner']);
  }));

test.each([
  ['', 'METADATA_CORRUPT', 'is not a Varve record'],
  ['{"count":1}', 'METADATA_CORRUPT', 'is not a Varve record'],
  ['{"format":1,"stamp":"s","data":{"count":"one"}}', 'METADATA_CORRUPT', 'is invalid (count:'],
  ['{"format":2,"stamp":"s","data":{"count":1}}', 'UNKNOWN_VERSION', 'has format version 2'],
])('the node %j is refused, and named', (text, code, fault) =>
  simulate(async ({ start }) => {
    const { store, records } = start();
    await store.commit([create('/node', text)]);
    const message = expect.stringContaining(`the counter record at /node ${fault}`);
    await expect(records.get(counter, '/node')).rejects.toMatchObject({ code, message });
  }),
);

test('a value that breaks its schema is never written', () =>
  simulate(async ({ start }) => {
    const { records } = start();
    await expect(records.commit([change.create(counter, '/node', { count: -1 })])).rejects.toThrow('count');
    expect(await records.children('/')).toEqual([]);
  }));

test('calls wait out an outage that began before the process (M1)', () =>
  simulate(async ({ clock, metadata, start }) => {
    metadata.setAvailable(false);
    const { records } = start();
    const created = records.getOrCreate(counter, '/node', () => ({ count: 7 }));
    await sleep(clock, 600_000);
    metadata.setAvailable(true);
    expect(await created).toEqual({ value: { count: 7 }, version: 0 });
  }));

test('closing the store ends the wait', () =>
  simulate(async ({ clock, metadata, start }) => {
    metadata.setAvailable(false);
    const { store, records } = start();
    const givesUp = expect(records.children('/')).rejects.toMatchObject({ code: 'METADATA_CLOSED' });
    await sleep(clock, 5000);
    await Promise.all([store.close(), givesUp]);
  }));

test.each(SEEDS)('all who start a cluster agree on its id, whatever is lost (seed %i)', (seed) =>
  simulate(async ({ metadata, start }) => {
    metadata.faults = { lostReplyRate: 0.6, staleReadRate: 0.9 };
    const askAfresh = (): Promise<string> => {
      const { process, records } = start();
      return clusterIdOf(records, process.random);
    };
    const ids = await Promise.all([askAfresh(), askAfresh(), askAfresh()]);
    expect(new Set([...ids, await askAfresh()]).size).toBe(1);
  }, seed),
);
