import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { change, Records } from '@varve/metadata';
import { openEmbeddedStore } from '@varve/metadata/embedded';
import { MiB, sleep } from '@varve/runtime';
import { createDisk, createLogger, createRuntime } from '@varve/runtime/real';
import { expect, onTestFinished, test } from 'vitest';
import { Bookie } from '../../src/node/index.ts';
import { deletionPath, deletionRecord } from '../../src/registry/deletion-records.ts';
import { entryOf, idsBelow, TINY } from './fixtures.ts';
import { outcomeOf } from './rig.ts';

test.each([true, false])(
  'a bookie keeps entries and fences on the real disk (direct I/O: %s)',
  async (directIo) => {
    const directory = await mkdtemp(`${tmpdir()}/varve-bookie-`);
    const runtime = {
      ...createRuntime({ logger: createLogger({ level: 'error' }) }),
      disk: createDisk({ directIo }),
    };
    const store = await openEmbeddedStore(runtime, `${directory}/metadata`);
    onTestFinished(async () => {
      await store.close();
      await rm(directory, { recursive: true });
    });
    const options = { dataDirectory: `${directory}/bookie`, whenWiped: 'refuse', tuning: TINY } as const;
    const open = () => Bookie.open(runtime, new Records(runtime, store), options);
    const ledger = { incarnation: 1, ledgerId: 1 };
    const entries = idsBelow(40).map((id) => entryOf(1, id, id * 150));

    const first = await open();
    await Promise.all(entries.map((entry) => first.add({ ...ledger, entry, recovery: false })));
    expect(await first.lastConfirmed({ ...ledger, fence: true })).toBe(38);
    await first.close();

    const second = await open();
    const reply = await second.read({
      ...ledger,
      firstEntryId: 0,
      lastEntryId: 99,
      maxBytes: 1e6,
      fence: false,
    });
    const lateAdd = await outcomeOf(second.add({ ...ledger, entry: entryOf(1, 40), recovery: false }));
    await second.close();
    expect(reply.kind === 'found' && Buffer.concat(reply.entries).equals(Buffer.concat(entries))).toBe(true);
    expect(lateAdd).toBe('FENCED');
  },
);

test('D8: on the real disk a bookie fills its cap, restarts, and collects its way back', {
  timeout: 60_000,
}, async () => {
  const directory = await mkdtemp(`${tmpdir()}/varve-bookie-`);
  const runtime = createRuntime({ logger: createLogger({ level: 'error' }) });
  const store = await openEmbeddedStore(runtime, `${directory}/metadata`);
  onTestFinished(async () => {
    await store.close();
    await rm(directory, { recursive: true });
  });
  const records = new Records(runtime, store);
  const options = {
    dataDirectory: `${directory}/bookie`,
    whenWiped: 'refuse',
    maxDiskBytes: 16 * MiB,
  } as const;
  const add = (bookie: Bookie, ledgerId: number, id: number) =>
    outcomeOf(bookie.add({ incarnation: 1, entry: entryOf(ledgerId, id, 10_000), recovery: false }));

  const first = await Bookie.open(runtime, records, options);
  const outcomes = await Promise.all(idsBelow(2000).map((id) => add(first, id % 3 === 0 ? 2 : 1, id)));
  await first.close();
  expect(new Set(outcomes)).toEqual(new Set(['ok', 'FULL']));
  expect((await runtime.disk.space(options.dataDirectory)).usedBytes).toBeLessThan(options.maxDiskBytes);

  const second = await Bookie.open(runtime, records, options);
  onTestFinished(() => second.close());
  expect(second.space.full).toBe(true);
  await records.commit([change.create(deletionRecord, deletionPath(second.id.name, 2), { ledgerId: 2 })]);
  while (second.space.full) await sleep(runtime.clock, 10);
  expect(await add(second, 3, 0)).toBe('ok');
  expect((await second.scrub()).damagedLedgerIds).toEqual([]);
});
