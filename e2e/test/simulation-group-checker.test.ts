import { describe } from 'vitest';
import { AssignmentChecker } from '../src/simulation/checker/assignment-checker.ts';
import { NO_OFFSET, OffsetChecker } from '../src/simulation/checker/offset-checker.ts';
import { TopicChecker } from '../src/simulation/checker/topic-checker.ts';
import { judge, SOUND } from './support/judge.ts';

/** Each step is a commit's offset, its outcome if it is answered, and its generation. Then a fetch shows an offset. */
const showing =
  (offset, ...commits) =>
  (checker) => {
    for (const [committed, outcome, generation] of commits) {
      const answered = checker.committing(committed, generation);
      if (outcome) answered(outcome);
    }
    checker.fetching()(offset);
  };

describe("a group's offset", () => {
  judge(
    (report) => new OffsetChecker(report),
    [
      ['is the last that was stored', SOUND, showing(7, [5, 'stored'], [7, 'stored'])],
      ['is missing while its commit is in doubt', SOUND, showing(NO_OFFSET, [5, 'unknown'])],
      ['is one that was in doubt', SOUND, showing(7, [5, 'stored'], [7, 'unknown'])],
      ['is an unanswered one that arrived late', SOUND, showing(5, [5], [7, 'stored'])],
      ['vanishes', 'commit lost', showing(NO_OFFSET, [5, 'stored'])],
      ['goes back', 'commit lost', showing(5, [5, 'stored'], [7, 'stored'])],
      ["is a deposed coordinator's", 'commit lost', showing(5, [5, 'unknown'], [7, 'stored'])],
      ["is an earlier generation's", 'commit lost', showing(5, [5, undefined, 1], [7, 'stored', 2])],
      ['was refused', 'commit invented', showing(7, [5, 'stored'], [7, 'refused'])],
      ['was never sent', 'commit invented', showing(9, [5, 'stored'])],
      [
        'is asked for before a commit is answered',
        SOUND,
        (checker) => {
          const shown = checker.fetching();
          checker.committing(5)('stored');
          shown(NO_OFFSET);
        },
      ],
      ['leads a member past what nobody has read', 'gap', (checker) => checker.read(3, 3, 4)],
      ['is before what a member is given', 'gap', (checker) => checker.read(0, 1, 2)],
      ['is after all that a member is given', 'order', (checker) => checker.read(3, 0, 3)],
    ],
  );
});

describe('a partition', () => {
  const synced = (generation) => (checker) => {
    checker.synced('a', 1, ['t']);
    checker.synced('b', generation, ['t']);
  };
  const moved = (stillHeld, meanwhile) => (checker) => {
    checker.holds('a', 1, ['t']);
    checker.holds('a', 1, stillHeld);
    checker.holds('b', 2, ['t']);
    meanwhile?.(checker);
    checker.committing('a')();
  };
  judge(
    (report) => new AssignmentChecker(report),
    [
      ['moves with the generation', SOUND, synced(2)],
      ['has two members in one generation', 'assignment', synced(1)],
      ['moves once it is given up', SOUND, moved([])],
      [
        'moves from a member that is put out, and joins again',
        SOUND,
        moved(['t'], (checker) => checker.left('a')),
      ],
      ['moves while it is held', 'assignment', moved(['t'])],
    ],
  );
});

describe('an idempotent batch that was transmitted twice', () => {
  const value = Buffer.from('k 0 ');
  const start = (report) => {
    const topic = new TopicChecker(report);
    const send = { producer: 'k', index: 0, count: 2, value, isIdempotent: true, transmissions: 2 };
    topic.sent(send);
    topic.receipted(send, 0);
    return topic;
  };
  judge(start, [
    ['is read where its receipt said', SOUND, (topic) => topic.deliveredValues(0, [value, value])],
    ['is read elsewhere too', 'duplicate', (topic) => topic.deliveredValues(2, [value, value])],
    ['lacks a record', 'C1', (topic) => topic.deliveredValues(0, [value])],
    ['has another value', 'C1', (topic) => topic.deliveredValues(0, [value, Buffer.from('k 0 x')])],
  ]);
});
