import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { Records } from '@varve/metadata';
import { openEmbeddedStore } from '@varve/metadata/embedded';
import { createDisk, createLogger, createRuntime } from '@varve/runtime/real';
import { expect, onTestFinished, test } from 'vitest';
import { Bookie } from '../../src/node/index.ts';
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
