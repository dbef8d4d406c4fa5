import { change, clusterIdOf, Records } from '@varve/metadata';
import { SeededRandom } from '@varve/runtime/simulated';
import { describe, expect, test } from 'vitest';
import {
  BookieDirectory,
  couldSpanMoreZones,
  LedgerClient,
  localBookie,
  pickReplacement,
  serveBookie,
} from '../../src/index.ts';
import type { Candidate, Standing } from '../../src/ledger/candidates.ts';
import { pickEnsemble } from '../../src/ledger/placement.ts';
import { stripesOf } from '../../src/ledger/striping.ts';
import { Bookie } from '../../src/node/index.ts';
import { identityPath } from '../../src/registry/bookie-records.ts';
import { appendAll, quorumsOf, type Stage, story, textsOf, watch } from './stage.ts';

const X = Buffer.from('x');
const SEEDS = Array.from({ length: 30 }, (_, seed) => seed + 1);

/** From `a1 b1:full`: a name, whose letter is the zone, and a standing. */
function bookiesOf(text: string): Candidate[] {
  return text.split(' ').map((word) => {
    const [name = '', standing = 'ready'] = word.split(':');
    return { id: { name, incarnation: 1 }, zone: name.charAt(0), standing: standing as Standing };
  });
}

function pick(seed: number, bookies: Candidate[], quorums: string): string[] {
  return pickEnsemble(new SeededRandom(seed), bookies, quorumsOf(quorums)).map(({ name }) => name);
}

describe('an ensemble', () => {
  test.each([
    ['a1 a2 a3 b1 b2 b3', '4/2/2', 2],
    ['a1 a2 a3 a4 b1 c1', '3/3/2', 3],
    ['a1 a2 b1 b2 c1 c2', '4/2/2', 2],
    ['a1 a2 b1 b2 c1 c2', '5/2/2', 2],
    ['a1 a2 b1 b2 c1 c2', '6/3/2', 3],
    ['a1 a2 a3 a4 b1 c1', '6/3/2', 2],
  ])('from %s at %s has %i zones in every write set, also around the wrap', (bookies, quorums, zones) => {
    for (const seed of SEEDS) {
      const writeSets = stripesOf(pick(seed, bookiesOf(bookies), quorums), quorumsOf(quorums).write);
      expect(Math.min(...writeSets.map((names) => new Set(names.map(([zone]) => zone)).size))).toBe(zones);
    }
  });

  test('avoids failing, full and dead bookies, even at the cost of a zone', () => {
    const bookies = bookiesOf('a1 a2 b1 c1:failing c2:full c3:down');
    for (const seed of SEEDS) expect(pick(seed, bookies, '3/3/2').sort()).toEqual(['a1', 'a2', 'b1']);
  });

  test('that must name unusable bookies leaves an ack quorum in every write set', () => {
    const bookies = bookiesOf('a1 a2 b1 b2 x1:down x2:full');
    for (const seed of SEEDS) {
      for (const names of stripesOf(pick(seed, bookies, '6/3/2'), 3)) {
        expect(names.filter(([zone]) => zone === 'x')).toHaveLength(1);
      }
    }
  });

  test.each([
    ['a1 a2', '3/3/2', 'NOT_ENOUGH_BOOKIES', /2 are running/],
    ['a1 a2:down a3:down', '3/3/2', 'NOT_ENOUGH_BOOKIES', /need 2 writable/],
    ['a1 a2 a3:down', '3/2/2', 'NOT_ENOUGH_BOOKIES', /need 3 writable/],
    ['a1:full a2:down a3:down', '3/3/2', 'NOT_ENOUGH_BOOKIES', /1 are running/],
    ['a1 a2:full a3:down', '3/3/2', 'BOOKIES_FULL', /1 of the 2 running are full/],
  ])('cannot be had from %s at %s: %s', (bookies, quorums, code, message) => {
    const expected = expect.objectContaining({ code, message: expect.stringMatching(message) });
    expect(() => pick(1, bookiesOf(bookies), quorums)).toThrow(expected);
  });

  test('is drawn by free space, where a huge disk counts for only so much', () => {
    const sizes = [100, 100, 200, 1e9];
    const bookies = bookiesOf('a0 a1 a2 a3').map((bookie, index) => ({ ...bookie, freeBytes: sizes[index] }));
    const random = new SeededRandom(1);
    const names = Array.from(
      { length: 4000 },
      () => pickEnsemble(random, bookies, quorumsOf('1/1/1'))[0]?.name,
    );
    const eighths = bookies.map(({ id }) =>
      Math.round(names.filter((name) => name === id.name).length / 500),
    );
    expect(eighths).toEqual([1, 1, 2, 4]);
  });
});

test('a replacement is no member, and spreads the write sets over most zones', () => {
  const ensemble = bookiesOf('a1 b1 c1');
  const replace = (seed: number, spares: string): string | undefined =>
    pickReplacement(new SeededRandom(seed), bookiesOf(spares), ensemble, 2, 3)?.id.name;
  for (const seed of SEEDS) expect(replace(seed, 'a2 b2 c1 c2')).toBe('c2');
  expect([replace(1, 'a1 a2'), replace(1, 'a1 b1 c1')]).toEqual(['a2', undefined]);
  const couldSpan = (members: string, spares: string) =>
    couldSpanMoreZones(bookiesOf(members), bookiesOf(spares));
  expect([couldSpan('a1 a2 b1', 'c1'), couldSpan('a1 a2 b1', 'b2'), couldSpan('a1 b1', 'c1')]).toEqual([
    true,
    false,
    false,
  ]);
});

describe('in three zones, of which a write set has two', () => {
  /** The third zone's bookie is down, so that `lone` is the only one apart from the other two. */
  async function create(stage: Stage) {
    for (const zone of ['a', 'a']) await stage.startBookie(zone);
    const lone = await stage.startBookie('b');
    const absent = await stage.startBookie('c');
    stage.directory.unlist(absent);
    return { ...(await stage.create()), lone, absent };
  }

  test('two acknowledgements from one zone confirm nothing', () =>
    story(async (stage) => {
      const { writer, lone } = await create(stage);
      const deliver = lone.hold(['add']);
      const append = watch(writer.append(X));
      await stage.wait(900);
      expect(append.state).toBe('waiting');
      deliver();
      await stage.wait();
      expect(append.state).toBe(0);
    }));

  test('a change brings in another zone if it can', () =>
    story(async (stage) => {
      const { writer, ledgerId, lone, absent } = await create(stage);
      await stage.startBookie('a');
      stage.directory.list(absent);
      lone.hold();
      await writer.append(X);
      expect(await stage.heldBy(absent, ledgerId, 0)).toEqual([0]);
    }));

  test('if it cannot, one zone is enough after a few seconds, until the other is back', () =>
    story(async (stage) => {
      const { writer, lone } = await create(stage);
      const mend = lone.refuse();
      const first = watch(writer.append(X));
      await stage.wait(3500);
      const second = watch(writer.append(X));
      await stage.wait();
      expect([first.state, second.state]).toEqual([0, 1]);

      mend();
      await stage.wait();
      await writer.append(X);
      await stage.wait();
      lone.hold(['add']);
      const fourth = watch(writer.append(X));
      await stage.wait(900);
      expect(fourth.state).toBe('waiting');
    }));
});

describe('fullness', () => {
  test('keeps ordinary ledgers from being created, and not essential ones', () =>
    story(async (stage) => {
      const { a, b } = await stage.create();
      const seen: boolean[] = [];
      stage.client.watchBookies(() => seen.push(stage.client.isFull(quorumsOf('3/3/2'))));
      stage.directory.list(a, { readOnly: 'full' });
      await stage.client.create();
      stage.directory.list(b, { readOnly: 'full' });
      await expect(stage.client.create()).rejects.toMatchObject({ code: 'BOOKIES_FULL' });
      expect(await (await stage.client.create({ essential: true })).append(X)).toBe(0);
      stage.directory.list(b, { readOnly: undefined });
      expect(seen).toEqual([false, true, false]);
    }));

  test('is reported for a bookie in the same process', () =>
    story(async (stage) => {
      const space = { full: false, freeBytes: 1 };
      let changed = (): void => {};
      const watchSpace = (callback: () => void) => {
        changed = callback;
        return { cancel: () => {} };
      };
      const bookie = Object.assign(await stage.startBookie(), { space, watchSpace });
      const bookies = localBookie({ name: bookie.name, incarnation: 1 }, bookie);
      const client = new LedgerClient(stage.process, stage.records, bookies);
      const quorums = quorumsOf('1/1/1');
      const seen: boolean[] = [];
      client.watchBookies(() => seen.push(client.isFull(quorums)));
      space.full = true;
      changed();
      expect(seen).toEqual([true]);
      await expect(client.create({ quorums })).rejects.toMatchObject({ code: 'BOOKIES_FULL' });
    }));
});

test('a client that never saw the third bookie writes without it, but never names a draining or retired one', () =>
  story(async ({ simulation, metadata, process, records, tuning }) => {
    const start = async (name: string) => {
      const host = simulation.machine(name).start();
      const own = new Records(host, metadata.connect(host));
      const bookie = await Bookie.open(host, own, {
        name,
        dataDirectory: '/data',
        whenWiped: 'refuse',
        tuning,
      });
      const hello = { clusterId: await clusterIdOf(own, host.random), bookieName: name };
      const { address } = await serveBookie(host, { host: name, port: 3181 }, hello, bookie);
      await bookie.announce({ address, zone: name });
      return { bookie, host, store: own.store };
    };
    const [a, , c] = [await start('a'), await start('b'), await start('c')];
    await c.store.close();
    c.host.kill();

    const directory = await BookieDirectory.open(process, records);
    const client = new LedgerClient(process, records, directory);
    const writer = await client.create();
    await appendAll(writer, ['0', '1']);
    expect(await textsOf(await client.recover(writer.ledgerId))).toEqual(['0', '1']);

    const heard = new Promise<void>((resolve) =>
      client.watchBookies(() => directory.listed[0]?.readOnly && resolve()),
    );
    a.bookie.setDraining(true);
    await heard;
    await expect(client.create({ quorums: quorumsOf('3/3/1') })).rejects.toMatchObject({
      code: 'NOT_ENOUGH_BOOKIES',
    });
    await records.commit([change.delete(identityPath('c'), 0)]);
    await directory.running({ fresh: true });
    expect(directory.unlisted).toEqual([]);
    metadata.setAvailable(false);
    expect((await directory.running({ fresh: false })).map(({ zone }) => zone)).toEqual(['a', 'b']);
  }));
