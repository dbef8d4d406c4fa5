import { describe, expect, test } from 'vitest';
import { idsBelow } from './fixtures.ts';
import { outcomeOf, type Rig, story } from './rig.ts';

describe('L6: fencing', () => {
  test(
    'stops later adds at once, and its answer reflects every earlier one',
    story(async (rig) => {
      await rig.start();
      const earlier = idsBelow(5).map((id) => outcomeOf(rig.add(1, id)));
      const fence = rig.fence(1);
      const later = outcomeOf(rig.add(1, 5));
      expect(await fence).toBe(3);
      expect(await Promise.all([...earlier, later])).toEqual([...Array(5).fill('ok'), 'FENCED']);
      expect(await rig.verdicts(1, [4, 5])).toEqual(['found', 'absent']);
    }),
  );

  test(
    'L1: a fencing read sees an add that was still in flight, and fences',
    story(async (rig) => {
      await rig.start();
      const add = rig.add(1, 0);
      expect(await rig.read(1, 0, { fence: true })).toMatchObject({ kind: 'found' });
      await add;
      expect(await outcomeOf(rig.add(1, 1))).toBe('FENCED');
    }),
  );

  test.each<[string, (rig: Rig) => Promise<unknown>]>([
    ['a second fence', (rig) => rig.fence(1)],
    ['a fencing read', (rig) => rig.read(1, 0, { fence: true })],
    ['a refused add', (rig) => outcomeOf(rig.add(1, 0))],
  ])('is durable before %s is answered', (_, request) =>
    story(
      async (rig) => {
        await rig.start();
        for (const id of idsBelow(30)) void rig.add(2, id, { payloadBytes: 2000 });
        void rig.fence(1);
        await request(rig);
        await rig.restartAfter('power cut');
        expect(await outcomeOf(rig.add(1, 0))).toBe('FENCED');
      },
      { seeds: 3 },
    )(),
  );

  test(
    'creates an unknown ledger fenced, which outlasts the journal and admits only recovery',
    story(async (rig) => {
      await rig.start();
      expect(await rig.fence(1)).toBe(-1);
      await rig.restartAfter('power cut');
      await rig.addInTurn(2, idsBelow(20));
      await rig.restartAfter('stop');
      expect(await outcomeOf(rig.add(1, 0))).toBe('FENCED');
      await rig.add(1, 0, { recovery: true });
      expect(await rig.verdicts(1, [0])).toEqual(['found']);
    }),
  );
});

test(
  'L7: the last confirmed mark is the greatest from entries and writers, and survives restarts',
  story(async (rig) => {
    await rig.start();
    expect(await rig.lastConfirmed(1)).toBe(-1);
    await rig.addInTurn(1, [0, 4, 2]);
    expect(await rig.lastConfirmed(1)).toBe(3);
    await rig.publish(1, 4);
    await rig.publish(2, 7);
    await rig.restartAfter('power cut');
    await rig.publish(1, 1);
    await rig.restartAfter('stop');
    expect([await rig.lastConfirmed(1), await rig.lastConfirmed(2)]).toEqual([4, 7]);
  }),
);
