import { expect, test } from 'vitest';
import { restoreFromObjects } from '../../src/index.ts';
import { configure } from '../serving/cluster-rig.ts';
import { range, withRig } from './rig.ts';

const DISKLESS = { 'storage.class': 'diskless', 'segment.bytes': 2 ** 20 };
const FILING_MS = 65_000;
const withStore = (rig, options) => ({ store: rig.storeFor(rig.console.runtime), ...options });

async function writeAndFile(rig, count) {
  await rig.write('t', count);
  await rig.pass(FILING_MS);
}

test('a restore finds the segments that have taken in those of its backup, and reports what was not filed', () =>
  withRig({ settings: DISKLESS }, async (rig) => {
    await writeAndFile(rig, 3);
    const backup = await rig.backUp();
    const absorbed = [...rig.bucket.objects].filter(([key]) => key.endsWith('.seg'));
    await writeAndFile(rig, 2);
    await rig.write('t', 2);
    // As if their deletion had been ordered, and not carried out.
    for (const [key, object] of absorbed) {
      expect(rig.bucket.objects.has(key)).toBe(false);
      rig.bucket.objects.set(key, object);
    }
    const { lost } = await rig.wipeAndRestore(backup, withStore(rig));
    expect(lost).toMatchObject([{ firstOffset: 5, resumeOffset: expect.any(Number) }]);
    await rig.write('t', 1);
    expect(await rig.read('t')).toEqual([...range(0, 5), lost[0].resumeOffset]);
  }));

test('a restore gives no offset twice for a topic that went diskless after the backup', () =>
  withRig({ settings: { 'storage.class': 'ledger' } }, async (rig) => {
    await rig.write('t', 3);
    const backup = await rig.backUp();
    await configure(rig.broker, 't', DISKLESS);
    await rig.pass(1000);
    await rig.write('t', 2);
    const { lost } = await rig.wipeAndRestore(backup, withStore(rig));
    expect(lost).toMatchObject([{ firstOffset: 3, resumeOffset: expect.any(Number) }]);
    expect(await rig.write('t', 1)).toEqual([lost[0].resumeOffset]);
  }));

test('a restore rebuilds a diskless topic from the bucket alone', () =>
  withRig({ settings: DISKLESS }, async (rig) => {
    await writeAndFile(rig, 4);
    await rig.loseAllButTheBucket();
    await restoreFromObjects(
      rig.console,
      withStore(rig, { without: [], waitMs: 0, by: 'tester', progress() {} }),
    );
    await Promise.all([...rig.bookies, rig.brokerHost].map((host) => host.start().ready()));
    expect(await rig.read('t')).toEqual(range(0, 4));
  }));
