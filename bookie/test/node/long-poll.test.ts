import { expect, test } from 'vitest';
import { MAX_WAIT_MS } from '../../src/bookie-service.ts';
import { idsBelow } from './fixtures.ts';
import { codeOf, type Rig, story } from './rig.ts';

/** Its answer is missing for as long as the bookie holds it. */
function poll(rig: Rig, pastEntryId: number, timeoutMs = 3000, ledgerId = 1): { answer?: number | string } {
  const result: { answer?: number | string } = {};
  const request = { incarnation: 1, ledgerId, fence: false, wait: { pastEntryId, timeoutMs } };
  void rig.bookie
    .lastConfirmed(request)
    .catch(codeOf)
    .then((answer) => {
      result.answer = answer;
    });
  return result;
}

test.each<[string, (rig: Rig) => Promise<unknown>, number | string]>([
  ['an entry with a higher mark', (rig) => rig.add(1, 4), 3],
  ['a published mark', (rig) => rig.publish(1, 3), 3],
  ['a fence', (rig) => rig.fence(1), 2],
  ['a collection', (rig) => rig.deleteLedger(1), 'COLLECTED'],
  ['a stop', (rig) => rig.bookie.close(), 2],
  ['its time', (rig) => rig.sleep(3000), 2],
])('a long poll is ended by %s, and not by less', (_, cause, answer) =>
  story(async (rig) => {
    await rig.start();
    await rig.addInTurn(1, [0, 1, 2]);
    await rig.publish(1, 2);
    const waiting = poll(rig, 2);
    await Promise.all([rig.add(1, 3), rig.add(2, 9), rig.fence(2)]);
    await rig.sleep(500);
    expect(waiting).toEqual({});
    await cause(rig);
    await rig.sleep(200);
    expect(waiting).toEqual({ answer });
  })(),
);

test(
  'it does not wait for what has happened, for nonsense, or for longer than the limit',
  story(async (rig) => {
    await rig.start();
    await Promise.all([rig.add(1, 2), rig.fence(2)]);
    const polls = [
      poll(rig, 0),
      poll(rig, 0, 3000, 2),
      poll(rig, -2),
      poll(rig, 0, Number.NaN),
      poll(rig, 5, 1e9),
    ];
    await rig.sleep(100);
    expect(polls.map(({ answer }) => answer)).toEqual([1, -1, 'BAD_REQUEST', 'BAD_REQUEST', undefined]);
    await rig.sleep(MAX_WAIT_MS);
    expect(polls.at(-1)).toEqual({ answer: 1 });
  }),
);

test(
  'a mark that comes during the lookup is not missed',
  story(async (rig) => {
    await rig.start();
    await rig.add(1, 0);
    await rig.settle();
    for (const id of idsBelow(30)) {
      const publishing = rig.publish(1, id);
      await rig.sleep(rig.simulation.random.fraction());
      const waiting = poll(rig, id - 1);
      await publishing;
      await rig.sleep(50);
      expect(waiting).toEqual({ answer: id });
    }
  }),
);

test(
  'past the bound on waiters, a poll is answered at once',
  story(async (rig) => {
    await rig.start();
    const polls = idsBelow(16 * 1024 + 1).map(() => poll(rig, 0));
    await rig.sleep(100);
    expect(polls.filter(({ answer }) => answer !== undefined)).toHaveLength(1);
  }),
);
