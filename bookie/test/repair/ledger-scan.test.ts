import { change } from '@varve/metadata';
import { expect, test, vi } from 'vitest';
import { ledgerPath, ledgerRecord } from '../../src/index.ts';
import { scanLedgers } from '../../src/registry/ledger-scan.ts';
import { idsBelow } from '../node/fixtures.ts';
import { story } from './cluster.ts';

test('a scan goes through the folders in order, a page at a time, from any id', () =>
  story(async (cluster) => {
    await cluster.start('a');
    const ledger = await cluster.ledger(await cluster.write(0, '1/1/1'));
    const ledgerIds = [...idsBelow(200).map((id) => 9900 + id), 20_000, 100_000, 1e8 + 5];
    await cluster.records.commit(ledgerIds.map((id) => change.create(ledgerRecord, ledgerPath(id), ledger)));

    const pages = [];
    for await (const page of scanLedgers(cluster.records, 9910))
      pages.push(page.map(({ ledgerId }) => ledgerId));
    expect(pages.flat()).toEqual(ledgerIds.slice(10));
    expect(Math.max(...pages.map(({ length }) => length))).toBe(64);
  }));

test('a ledger whose record cannot be read is reported, and holds up no other', () =>
  story(async (cluster) => {
    await cluster.startAll('a', 'b');
    await cluster.records.store.commit([{ kind: 'create', path: ledgerPath(0), value: Buffer.from('?') }]);
    await cluster.write(20, '2/2/2');
    cluster.wipe('a');
    await cluster.start('a');
    await cluster.wait(10_000);
    expect([await cluster.holdups(), await cluster.missingCopies()]).toEqual([{ failed: 1 }, []]);
  }));

test('repair asks nothing of the metadata store while all is well', () =>
  story(async (cluster) => {
    await cluster.startAll('a', 'b', 'c');
    await cluster.writeMany(2);
    await cluster.wait(5000);
    const spies = cluster.alive.flatMap((name) =>
      (['get', 'children', 'sync'] as const).map((call) => vi.spyOn(cluster.node(name).records.store, call)),
    );
    await cluster.wait(600_000);
    expect(spies.flatMap(({ mock }) => mock.calls)).toEqual([]);
  }));
