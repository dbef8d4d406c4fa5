import type { Runtime } from '@varve/runtime';
import { SeededRandom } from '@varve/runtime/simulated';
import { describe, expect, test } from 'vitest';
import {
  clusterIdOf,
  commitBytes,
  decodeName,
  encodeName,
  MAX_COMMIT_BYTES,
  type MetadataStore,
  Records,
} from '../../src/index.ts';
import { HOSTILE_NAMES } from './hostile-names.ts';
import { check, conflictAt, create, createEphemeral, remove, set, show } from './operations.ts';
import { RandomCommits } from './random-commits.ts';
import { until } from './waiting.ts';

export interface World {
  readonly runtime: Runtime;
  /** A client of an empty tree. */
  readonly store: MetadataStore;
  /** Another client of the same tree, or the same one where there can be no other. */
  readonly peer: MetadataStore;
  /** A new client of the same tree, once `store` has been closed. */
  reopen(): Promise<MetadataStore>;
}

export type Scenario = (world: World) => Promise<void>;

const INVALID = { code: 'METADATA_INVALID' };
const CLOSED = { code: 'METADATA_CLOSED' };

/** What every `MetadataStore` promises. `inNewWorld` must also close the clients that it has opened. */
export function describeConformance(name: string, inNewWorld: (scenario: Scenario) => Promise<void>): void {
  const it = (title: string, scenario: Scenario): void => test(title, () => inNewWorld(scenario));

  describe(`${name}: nodes`, () => {
    it('starts with an empty root', async ({ store }) => {
      expect(await show(store, '/')).toBe('@0');
      expect(await store.children('/')).toEqual([]);
      expect(await store.get('/missing')).toBeUndefined();
      expect(await store.children('/missing')).toEqual([]);
      expect(store.sessionState).toBe('connected');
    });

    it('counts versions from 0, and afresh after a delete', async ({ store }) => {
      await store.commit([create('/node', 'first')]);
      expect(await show(store, '/node')).toBe('first@0');
      await store.commit([set('/node', 0, 'second'), set('/node', 1, 'third')]);
      expect(await show(store, '/node')).toBe('third@2');
      await store.commit([remove('/node', 2), create('/node', 'reborn')]);
      expect(await show(store, '/node')).toBe('reborn@0');
    });

    it('keeps any bytes, and shares no memory with its callers', async ({ store }) => {
      const everyByte = (): Buffer => Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
      const written = everyByte();
      await store.commit([{ kind: 'create', path: '/node', value: written, ephemeral: true }]);
      written.fill(0);
      (await store.get('/node'))?.value.fill(0);
      expect((await store.get('/node'))?.value).toEqual(everyByte());
    });

    it('creates missing parents empty', async ({ store }) => {
      await store.commit([create('/a/b/c', 'leaf'), create('/x/y')]);
      expect(await show(store, '/a/b')).toBe('@0');
      expect(await show(store, '/a/b/c')).toBe('leaf@0');
      expect(await store.children('/')).toEqual(['a', 'x']);
    });

    it('creates the parents between a node and its descendant in one commit', async ({ store }) => {
      await store.commit([create('/top/a', 'mine'), create('/top/a/b/c')]);
      expect(await show(store, '/top/a')).toBe('mine@0');
      expect(await store.children('/top/a/b')).toEqual(['c']);
    });

    it('lists direct children only, sorted, whatever their kind', async ({ store }) => {
      const lasting = ['/f/b', '/f/a/deep', '/f/10', '/f/9', '/f/B', '/f-next/x', '/f0'];
      await store.commit([...lasting.map((path) => create(path)), createEphemeral('/f/aa')]);
      expect(await store.children('/f')).toEqual(['10', '9', 'B', 'a', 'aa', 'b']);
    });

    it('keeps hostile names apart once they are encoded', async ({ store }) => {
      await store.commit(HOSTILE_NAMES.map((text, index) => create(`/n/${encodeName(text)}`, `${index}`)));
      expect((await store.children('/n')).map(decodeName).sort()).toEqual([...HOSTILE_NAMES].sort());
      expect(await store.children('/')).toEqual(['n']);
      for (const [index, text] of HOSTILE_NAMES.entries()) {
        expect(await show(store, `/n/${encodeName(text)}`)).toBe(`${index}@0`);
      }
    });
  });

  describe(`${name}: commits`, () => {
    it('refuses each kind of conflict, and names the path', async ({ store }) => {
      await store.commit([create('/old'), set('/old', 0), create('/full/child'), createEphemeral('/brief')]);
      const refused = [
        create('/old'),
        ...[set, remove, check].flatMap((step) => [step('/old', 0), step('/old', 2), step('/missing', 0)]),
        remove('/full', 0),
        create('/brief/child'),
        create('/brief/child/grandchild'),
      ];
      for (const operation of refused) {
        await expect(store.commit([operation])).rejects.toMatchObject(conflictAt(operation.path));
      }
    });

    it('applies all or nothing, and blames the first fault', async ({ store }) => {
      await store.commit([create('/a', 'kept')]);
      const commit = store.commit([set('/a', 0, 'lost'), create('/b'), check('/c', 0), check('/d', 0)]);
      await expect(commit).rejects.toMatchObject(conflictAt('/c'));
      expect(await show(store, '/a')).toBe('kept@0');
      expect(await store.children('/')).toEqual(['a']);
    });

    it('deletes a parent only together with all of its children', async ({ store }) => {
      await store.commit([create('/p/a'), create('/p/b'), create('/p/c')]);
      const allButOne = [remove('/p/a', 0), remove('/p/b', 0)];
      await expect(store.commit([...allButOne, remove('/p', 0)])).rejects.toMatchObject(conflictAt('/p'));
      await store.commit([...allButOne, remove('/p/c', 0), remove('/p', 0)]);
      expect(await store.children('/')).toEqual([]);
    });

    it('accepts an empty commit', async ({ store }) => {
      await expect(store.commit([])).resolves.toBeUndefined();
    });

    it('lets one of many racing writers win', async ({ store, peer }) => {
      await store.commit([create('/prize')]);
      const racers = [store, peer, store, peer, store, peer];
      const results = await Promise.allSettled(
        racers.map((racer, index) => racer.commit([set('/prize', 0, `${index}`)])),
      );
      const winners = results.flatMap(({ status }, index) => (status === 'fulfilled' ? [`${index}@1`] : []));
      await store.sync();
      expect(winners).toEqual([await show(store, '/prize')]);
    });

    it('lets racing writers share a missing parent', async ({ store, peer }) => {
      await Promise.all([store.commit([create('/a/b/one')]), peer.commit([create('/a/b/two')])]);
      await store.sync();
      expect(await store.children('/a/b')).toEqual(['one', 'two']);
    });

    it("shows another client's commit after a sync", async ({ store, peer }) => {
      await peer.commit([create('/node')]);
      for (let version = 0; version < 20; version++) {
        await peer.commit([set('/node', version)]);
        await store.sync();
        expect(await show(store, '/node')).toBe(`@${version + 1}`);
      }
    });

    it('gives racing clients one cluster id', async ({ runtime, store, peer }) => {
      const ids = await Promise.all(
        [store, peer].map((client) => clusterIdOf(new Records(runtime, client), runtime.random)),
      );
      expect(ids[0]).toMatch(/^[0-9a-f]{32}$/);
      expect(ids[1]).toBe(ids[0]);
    });

    it('agrees with the commit rules on random commits', async ({ store }) => {
      const random = new SeededRandom(1);
      for (let round = 0; round < 150; round++) {
        const commits = new RandomCommits(random, `/${round}`);
        let { operations, conflictPath } = commits.next();
        while (conflictPath === undefined) {
          await store.commit(operations);
          const expected = commits.paths.map((path) => commits.expected.get(path));
          expect(await Promise.all(commits.paths.map((path) => show(store, path)))).toEqual(
            expected.map((node) => node && `${node.value}@${node.version}`),
          );
          ({ operations, conflictPath } = commits.next());
        }
        // A refused commit may leave parents behind, so it ends the round.
        await expect(store.commit(operations)).rejects.toMatchObject(conflictAt(conflictPath));
      }
    });
  });

  describe(`${name}: limits`, () => {
    it('refuses bad paths', async ({ store }) => {
      for (const path of ['', 'a', '/a/', '//', '/a//b', '/.', '/a/../b', '/a\0', '/é', '/😀']) {
        await expect(store.get(path)).rejects.toMatchObject(INVALID);
        await expect(store.children(path)).rejects.toMatchObject(INVALID);
        await expect(store.commit([create(path)])).rejects.toMatchObject(INVALID);
        expect(() => store.watch(path, () => undefined)).toThrow('is not a metadata path');
      }
      await expect(store.commit([remove('/', 0)])).rejects.toMatchObject(INVALID);
    });

    it('has no version that matches any', async ({ store }) => {
      await store.commit([create('/node')]);
      for (const version of [-1, 0.5, Number.NaN, 2 ** 31]) {
        await expect(store.commit([set('/node', version)])).rejects.toMatchObject(INVALID);
      }
    });

    it('takes a commit of the greatest size, and not a byte more', async ({ store }) => {
      const room = MAX_COMMIT_BYTES - commitBytes([create('/big')]);
      await expect(store.commit([create('/big', 'x'.repeat(room + 1))])).rejects.toMatchObject(INVALID);
      await store.commit([create('/big', 'x'.repeat(room))]);
      expect((await store.get('/big'))?.value.length).toBe(room);
    });

    it('takes as many small operations as fit', async ({ store }) => {
      const count = Math.floor(MAX_COMMIT_BYTES / commitBytes([create('/f/0000')]));
      const names = Array.from({ length: count }, (_, index) => String(index).padStart(4, '0'));
      await store.commit(names.map((child) => create(`/f/${child}`)));
      expect(await store.children('/f')).toEqual(names);
    });
  });

  describe(`${name}: watches`, () => {
    it('reports every kind of change, again and again', async ({ runtime, store, peer }) => {
      let seen = 'nothing yet';
      const watch = store.watch('/w/node', () => {
        Promise.all([show(store, '/w/node'), store.children('/w/node')]).then(
          ([node, names]) => {
            seen = `${node} [${names}]`;
          },
          () => undefined,
        );
      });
      const sees = (expected: string) => until(runtime.clock, () => seen === expected, expected);

      await sees('undefined []');
      for (let life = 0; life < 2; life++) {
        await peer.commit([create('/w/node', 'a')]);
        await sees('a@0 []');
        await peer.commit([set('/w/node', 0, 'b')]);
        await sees('b@1 []');
        await peer.commit([createEphemeral('/w/node/child')]);
        await sees('b@1 [child]');
        await peer.commit([remove('/w/node/child', 0)]);
        await sees('b@1 []');
        await peer.commit([remove('/w/node', 1)]);
        await sees('undefined []');
      }
      watch.cancel();
    });

    it('reports a child that was created as a parent', async ({ runtime, store, peer }) => {
      let calls = 0;
      store.watch('/', () => calls++);
      await until(runtime.clock, () => calls > 0, 'the watch to be in force');
      const callsBefore = calls;
      await peer.commit([create('/a/b/c')]);
      await until(runtime.clock, () => calls > callsBefore, 'news of the child');
      expect(await store.children('/')).toEqual(['a']);
    });

    it('cancels one watch of a path and keeps the other', async ({ runtime, store }) => {
      const calls = { cancelled: 0, kept: 0 };
      const cancelled = store.watch('/node', () => calls.cancelled++);
      store.watch('/node', () => calls.kept++);
      cancelled.cancel();
      cancelled.cancel();
      await until(runtime.clock, () => calls.kept > 0, 'the watch to be in force');
      const callsBefore = calls.kept;
      await store.commit([create('/node')]);
      await until(runtime.clock, () => calls.kept > callsBefore, 'news of the node');
      expect(calls.cancelled).toBe(0);
    });
  });

  describe(`${name}: closing`, () => {
    it('keeps lasting nodes and drops ephemeral ones', async ({ store, reopen }) => {
      await store.commit([create('/kept', 'a'), create('/turned'), createEphemeral('/live/me')]);
      await store.commit([set('/kept', 0, 'b'), set('/live/me', 0, 'still brief')]);
      await store.commit([remove('/turned', 0), createEphemeral('/turned')]);
      await store.commit([createEphemeral('/settled'), remove('/settled', 0), create('/settled')]);
      await store.close();

      const reopened = await reopen();
      expect(await show(reopened, '/kept')).toBe('b@1');
      expect(await reopened.children('/')).toEqual(['kept', 'live', 'settled']);
      expect(await reopened.children('/live')).toEqual([]);
    });

    it('refuses calls once closed, and can be closed twice', async ({ store }) => {
      await Promise.all([store.close(), store.close()]);
      await expect(store.get('/')).rejects.toMatchObject(CLOSED);
      await expect(store.children('/')).rejects.toMatchObject(CLOSED);
      await expect(store.commit([create('/node')])).rejects.toMatchObject(CLOSED);
      await expect(store.sync()).rejects.toMatchObject(CLOSED);
      expect(store.sessionState).toBe('disconnected');
    });
  });
}
