import { change, versionAfter } from '@varve/metadata';
import { deferred } from '@varve/runtime';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { STATE_OBJECTS } from '../src/audit/state-orphans.ts';
import { StateLog } from '../src/state/state-log.ts';
import { KEEP_ALL } from './machine-rig.ts';
import { deletionCount, withTiering } from './tiered-rig.ts';

const OWNER = { name: 'owner', format: 1, schema: z.object({}) };
const LATE_MS = 12 * 60_000;
const withBucket = (story) => withTiering(KEEP_ALL, story);
const put = (name, text = '') => ({ kind: 'put', scope: 's', name, bytes: Buffer.from(text) });
const namesIn = (state) => [...state.table.valuesIn('s').keys()];
const keysOf = (rig) => [...rig.bucket.objects.keys()].filter((key) => key.includes('/state/'));

/** The last owner is not told. */
async function takeOver({ context }, prefersObjects = true) {
  const { version } = (await context.records.get(OWNER, '/owner')) ?? {};
  await context.records.commit([change.put(OWNER, '/owner', {}, version)]);
  const records = context.records.guardedBy('/owner', versionAfter(version));
  return StateLog.open(
    { ...context, records, ledgers: context.ledgers.through(records) },
    {
      path: '/owner/state',
      quorums: KEEP_ALL.quorums,
      rollBytes: 2 ** 20,
      prefersObjects: () => prefersObjects,
      failed() {},
    },
  );
}

/** Holds the next upload back until the returned function is called. */
function holdUpload({ objectStore }) {
  const held = deferred();
  objectStore.put = async (...args) => {
    delete objectStore.put;
    await held.promise;
    return objectStore.put(...args);
  };
  return held.resolve;
}

test("a deposed owner's late commit is void (O5)", () =>
  withBucket(async (rig) => {
    const deposed = await takeOver(rig);
    await deposed.write(put('early'));
    const release = holdUpload(rig);
    const late = deposed.write(put('late'));
    await rig.pass(100);
    // It writes nothing, so the list is still at the version that the deposed owner knows.
    await takeOver(rig);
    release();
    await expect(late).rejects.toMatchObject({ code: 'STOPPED' });
    expect(namesIn(await takeOver(rig))).toEqual(['early']);
  }));

test('an upload that lands after its chain has been collected is taken back', () =>
  withBucket(async (rig) => {
    const deposed = await takeOver(rig);
    await deposed.write(put('early'));
    const release = holdUpload(rig);
    const late = deposed.write(put('late')).catch(() => {});
    await rig.pass(100);
    await (await takeOver(rig)).write(put('next'));
    await rig.pass(LATE_MS);
    release();
    await late;
    await rig.pass(1000);
    expect(keysOf(rig)).toHaveLength(1);
  }));

test('ownership is confirmed with no request to the store, and not to a deposed owner (O5)', () =>
  withBucket(async (rig) => {
    const state = await takeOver(rig);
    await state.write(put('a'));
    const { requestCount } = rig.bucket;
    await state.write();
    expect(rig.bucket.requestCount).toBe(requestCount);
    await takeOver(rig);
    await expect(state.write()).rejects.toMatchObject({ code: 'STOPPED' });
  }));

test('constant changes take four uploads a second, in chains that stay short', () =>
  withBucket(async (rig) => {
    const state = await takeOver(rig);
    const seen = new Set();
    let longest = 0;
    for (let number = 0; number < 3000; number++) {
      void state.write(put('a', String(number)));
      await rig.pass(20);
      for (const key of keysOf(rig)) seen.add(key);
      longest = Math.max(longest, keysOf(rig).length);
    }
    await state.close();
    expect([seen.size > 230, seen.size < 260, longest < 72]).toEqual([true, true, true]);
    expect(String((await takeOver(rig)).table.valuesIn('s').get('a'))).toBe('2999');
  }));

test('through a failing store and changes of owner and medium, nothing confirmed is lost and nothing is left', () =>
  withBucket(async (rig) => {
    const { random } = rig.sim;
    const confirmed = [];
    for (let tenure = 0; tenure < 60; tenure++) {
      rig.bucket.failureRate = 0;
      const state = await takeOver(rig, random.below(4) > 0);
      expect(namesIn(state)).toEqual(expect.arrayContaining(confirmed));
      rig.bucket.failureRate = 0.2;
      for (let left = random.below(12); left > 0; left--) {
        const name = `${tenure}.${left}`;
        state.write(put(name)).then(
          () => confirmed.push(name),
          () => {},
        );
        await rig.pass(random.below(60));
      }
    }
    rig.bucket.failureRate = 0;
    const last = await takeOver(rig);
    await last.close();
    await last.discard();
    await rig.pass(LATE_MS);
    expect(confirmed.length).toBeGreaterThan(100);
    expect(namesIn(last)).toEqual(expect.arrayContaining(confirmed));
    expect([keysOf(rig), await deletionCount(rig), await rig.ledgers('state log /owner')]).toEqual([
      [],
      0,
      [],
    ]);
  }));

test("a change is not confirmed by a store that has stopped being the cluster's", () =>
  withBucket(async (rig) => {
    const state = await takeOver(rig);
    await state.write(put('a'));
    rig.bucket.objects.clear();
    await expect(state.write(put('b'))).rejects.toThrow("is not this cluster's object store");
  }));

test('an object under the key of another is refused', () =>
  withBucket(async (rig) => {
    const state = await takeOver(rig);
    for (const name of ['a', 'b', 'c']) await state.write(put(name));
    const [, second, third] = keysOf(rig);
    rig.bucket.objects.set(third, rig.bucket.objects.get(second));
    await expect(takeOver(rig)).rejects.toThrow(`${third} fails its checksum`);
  }));

test('an audit finds the objects of a chain that no list has', () =>
  withBucket(async (rig) => {
    await (await takeOver(rig)).write(put('a'));
    const [[key, object]] = [...rig.bucket.objects].filter(([each]) => each.includes('/state/'));
    await (await takeOver(rig)).write(put('b'));
    await rig.pass(LATE_MS);
    rig.bucket.objects.set(key, object);
    const objects = await rig.objectStore.list(STATE_OBJECTS.prefixOf(await rig.context.bucket.confirm()));
    expect(objects).toHaveLength(2);
    expect(await STATE_OBJECTS.unlisted(rig.context, objects, rig.objectStore)).toMatchObject([{ key }]);
  }));
