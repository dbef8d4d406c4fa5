import type { LogEntry, NewEntry } from '@varve/log';
import { describe } from 'vitest';
import { BookieChecker } from '../src/simulation/checker/bookie-checker.ts';
import { CursorChecker, type CursorState } from '../src/simulation/checker/cursor-checker.ts';
import type { ClosedRecord } from '../src/simulation/checker/ensemble-checker.ts';
import { LedgerChecker } from '../src/simulation/checker/ledger-checker.ts';
import { AppendStream, type Attempt, LogChecker } from '../src/simulation/checker/log-checker.ts';
import type { Report } from '../src/simulation/checker/violation.ts';
import { type History, judge, SOUND } from './support/judge.ts';

const FIRST = { ledgerId: 1, entryId: 0 };
const SECOND = { ledgerId: 1, entryId: 1 };

describe('a bookie that has acknowledged one entry', () => {
  const start = (report: Report): BookieChecker => {
    const checker = new BookieChecker(report);
    checker.added('a', FIRST, 'writer');
    return checker;
  };
  judge(start, [
    ['lacks another', SOUND, (c) => c.reading('a', SECOND)('absent')],
    ['denies it', 'D1, D2 or D6', (c) => c.reading('a', FIRST)('absent')],
    ['doubts it', 'D1, D2 or D6', (c) => c.reading('a', FIRST)('doubtful')],
    ['finds damage where there is none', 'D4', (c) => c.reading('a', SECOND)('damaged')],
    ['collects a live ledger', 'M3', (c) => c.collected('a', 1)],
    [
      'denies another that arrived during the read',
      SOUND,
      (c) => {
        const denied = c.reading('a', SECOND);
        c.added('a', SECOND, 'writer');
        denied('absent');
      },
    ],
    ...(['doubtful', 'damaged', 'absent'] as const).map(
      (denial): History<BookieChecker> => [
        `rots and calls it ${denial}`,
        denial === 'absent' ? 'D5' : SOUND,
        (c) => {
          c.rotted('a');
          c.reading('a', FIRST)(denial);
        },
      ],
    ),
    ...(['recovery', 'writer'] as const).map(
      (source): History<BookieChecker> => [
        `takes an entry from ${source} after a fence`,
        source === 'writer' ? 'L6' : SOUND,
        (c) => {
          c.fenced('a', 1);
          c.added('a', SECOND, source);
        },
      ],
    ),
    [
      'takes an entry after collection',
      'L6',
      (c) => {
        c.deletionProposed(1);
        c.collected('a', 1);
        c.added('a', SECOND, 'writer');
      },
    ],
  ]);
});

describe('a 3/3/2 ledger with entry 0 confirmed and entry 1 on one bookie', () => {
  const ENSEMBLE = ['a', 'b', 'c'];
  const [ZERO, ONE] = [Buffer.from('0'), Buffer.from('1')];
  const endAt = (lastEntryId: number) => ({ lastEntryId, bytes: lastEntryId + 1 });
  const quorums = { ensemble: 3, write: 3, ack: 2 };
  const recordOf = (lastEntryId: number, names = ENSEMBLE): ClosedRecord => {
    const fragment = { firstEntryId: 0, ensemble: names.map((name) => ({ name, incarnation: 1 })) };
    const end = endAt(lastEntryId);
    return {
      ledger: { state: 'closed', end, quorums, fragments: [fragment], createdAt: 0, label: '' },
      written: [fragment],
      isRepairRequested: true,
    };
  };
  const start = (report: Report) => {
    const bookies = new BookieChecker(report);
    const ledger = new LedgerChecker(report, bookies, 1, quorums);
    ledger.submitted(ZERO);
    ledger.submitted(ONE);
    bookies.added('a', FIRST, 'writer');
    bookies.added('b', FIRST, 'writer');
    bookies.added('a', SECOND, 'writer');
    ledger.confirmed(0, 0);
    return { bookies, ledger };
  };
  judge(start, [
    [
      'is fenced, written back, closed and read',
      SOUND,
      ({ bookies, ledger }) => {
        bookies.fenced('a', 1);
        bookies.fenced('c', 1);
        bookies.recoveryReadArrived(1);
        bookies.added('c', SECOND, 'recovery');
        for (const name of ['a', 'c']) bookies.reading(name, { ledgerId: 1, entryId: 2 })('absent');
        ledger.rejected(1, 'unknown');
        ledger.closed(endAt(1));
        ledger.read(1, [{ entryId: 1, payload: ONE }]);
        ledger.ensembles.recorded(recordOf(1));
        ledger.ensembles.settled(recordOf(1));
      },
    ],
    [
      'counted a bookie that it replaced, whose successor got the entry later',
      'L8',
      ({ bookies, ledger }) => {
        bookies.added('d', FIRST, 'writer');
        ledger.ensembles.settled(recordOf(0, ['d', 'b', 'c']));
      },
    ],
    [
      'names bookies that lack the entry',
      'L5 or L8',
      ({ ledger }) => ledger.ensembles.recorded(recordOf(0, ['d', 'b', 'c'])),
    ],
    [
      'closes a copy short, and asks for no repair',
      'repair',
      ({ ledger }) => ledger.ensembles.recorded({ ...recordOf(0), isRepairRequested: false }),
    ],
    ['confirms entry 1', 'L7', ({ ledger }) => ledger.confirmed(1, 1)],
    ['confirms entry 0 again', 'L7', ({ ledger }) => ledger.confirmed(0, 0)],
    ['shows entry 1', 'L7', ({ ledger }) => ledger.read(1, [{ entryId: 1, payload: ONE }])],
    ['shows other bytes', 'C1 or D3', ({ ledger }) => ledger.read(0, [{ entryId: 0, payload: ONE }])],
    ['shows the wrong entry', 'C1', ({ ledger }) => ledger.read(1, [{ entryId: 0, payload: ZERO }])],
    ['closes empty', 'C1', ({ ledger }) => ledger.closed(endAt(-1))],
    ['closes with the wrong size', 'C1', ({ ledger }) => ledger.closed({ lastEntryId: 0, bytes: 9 })],
    ['closes at 1 with no write-back', 'L5', ({ ledger }) => ledger.closed(endAt(1))],
    [
      'closes at two ends',
      'C1',
      ({ ledger }) => {
        ledger.closed(endAt(0));
        ledger.closed(endAt(1));
      },
    ],
    [
      'confirms past its end',
      'C1',
      ({ bookies, ledger }) => {
        ledger.closed(endAt(0));
        bookies.added('b', SECOND, 'writer');
        ledger.confirmed(1, 1);
      },
    ],
    [
      'lets the entry past its end reach a quorum',
      'L1, L3, L4 or D5',
      ({ bookies, ledger }) => {
        ledger.closed(endAt(0));
        bookies.added('b', SECOND, 'writer');
        ledger.ensembles.settled(recordOf(0));
      },
    ],
    [
      'is read by recovery with one bookie fenced',
      'L2',
      ({ bookies, ledger }) => {
        bookies.fenced('a', 1);
        bookies.recoveryReadArrived(1);
        for (const name of ['b', 'c']) {
          bookies.fenced(name, 1);
          bookies.reading(name, SECOND)('absent');
        }
        ledger.closed(endAt(0));
        ledger.ensembles.settled(recordOf(0));
      },
    ],
    [
      'closes on the word of an unfenced bookie',
      'L1, L3, L4 or D5',
      ({ bookies, ledger }) => {
        bookies.fenced('b', 1);
        for (const name of ['b', 'c']) bookies.reading(name, SECOND)('absent');
        ledger.closed(endAt(0));
      },
    ],
    [
      'closes on the word of a doubtful bookie',
      'L1, L3, L4 or D5',
      ({ bookies, ledger }) => {
        for (const name of ENSEMBLE) bookies.fenced(name, 1);
        bookies.reading('b', SECOND)('absent');
        bookies.reading('c', SECOND)('doubtful');
        ledger.closed(endAt(0));
      },
    ],
    [
      'keeps an entry that was "not written"',
      'C2',
      ({ bookies, ledger }) => {
        ledger.rejected(1, 'not-written');
        bookies.added('b', SECOND, 'recovery');
        ledger.closed(endAt(1));
      },
    ],
  ]);
});

describe('a log with offsets 0 and 1 acknowledged and two appends in flight', () => {
  const BOUNDS = { startAfter: 0, endBefore: 2 };
  const entryOf = (text: string, timestamp: number): NewEntry => ({
    kind: 'records',
    format: 'pulsar',
    recordCount: 2,
    timestamp,
    payload: Buffer.from(text),
  });
  const at = (firstOffset: number, { entry }: Pick<Attempt, 'entry'>): LogEntry => ({
    ...entry,
    firstOffset,
    endOffset: firstOffset + entry.recordCount,
    appendTime: 0,
  });
  const start = (report: Report) => {
    const log = new LogChecker(report, { retentionMs: 1000, retentionBytes: 10_000 });
    const stream = new AppendStream();
    const x = log.submitted(stream, entryOf('x', 10), 0);
    const y = log.submitted(stream, entryOf('y', 20), 0);
    const z = log.submitted(stream, entryOf('z', 30), 0);
    log.appended(x, 0);
    return { log, stream, x, y, z };
  };
  judge(start, [
    [
      'fails both, keeps one, and is trimmed in time',
      SOUND,
      ({ log, stream, x, y, z }) => {
        log.failed(y);
        log.failed(z);
        log.ended(stream);
        log.loaded(log.endSeen, 4);
        log.read(1, [at(0, x), at(2, y)], BOUNDS);
        log.foundByTime(15, 2, { startAfter: 0, endBefore: 4 });
        log.appended(log.submitted(new AppendStream(), entryOf('w', 40), 0), 4);
        log.startsAt(2, 1000);
        log.read(0, [at(2, y)], { startAfter: 2, endBefore: 6 });
      },
    ],
    ['reloads shorter', 'C1', ({ log }) => log.loaded(log.endSeen, 0)],
    ['reads as empty', 'C1', ({ log }) => log.read(0, [], BOUNDS)],
    ['skips an entry that is kept', 'C1', ({ log, y }) => log.read(0, [at(2, y)], BOUNDS)],
    ['starts a read too early', 'C1', ({ log, x }) => log.read(2, [at(0, x)], BOUNDS)],
    ['leaves a gap in a read', 'C1', ({ log, x, z }) => log.read(0, [at(0, x), at(4, z)], BOUNDS)],
    ['holds an entry twice', 'C1', ({ log, x }) => log.read(2, [at(2, x)], BOUNDS)],
    ['keeps the second without the first', 'C1', ({ log, z }) => log.read(2, [at(2, z)], BOUNDS)],
    ['answers out of turn', 'C1', ({ log, z }) => log.appended(z, 4)],
    ['never answers', 'C2', ({ log, stream }) => log.ended(stream)],
    ['invents an entry', 'C1 or D3', ({ log }) => log.read(2, [at(2, { entry: entryOf('?', 0) })], BOUNDS)],
    ['alters a time', 'C1 or D3', ({ log }) => log.read(0, [at(0, { entry: entryOf('x', 11) })], BOUNDS)],
    ['seeks past a match', 'seek', ({ log }) => log.foundByTime(10, 2, BOUNDS)],
    ['seeks into an entry', 'seek', ({ log }) => log.foundByTime(11, 1, BOUNDS)],
    ['is trimmed early', 'retention', ({ log }) => log.startsAt(2, 999)],
    [
      "gives an offset to a rival's entry too",
      'C1',
      ({ log }) => log.appended(log.submitted(new AppendStream(), entryOf('w', 40), 0), 1),
    ],
  ]);
});

describe('a cursor with a receipt for offset 5, and offset 7 acknowledged since', () => {
  const holding = (...above: number[]): CursorState => ({ mark: 3, above });
  const start = (report: Report) => {
    const cursor = new CursorChecker(report);
    const history = cursor.loaded(1, undefined, 0);
    history.sought(2);
    history.acknowledged(5, 6);
    history.acknowledged(0, 3);
    history.flushing()();
    history.acknowledged(7, 8);
    return { cursor, history };
  };
  judge(start, [
    ['reloads as flushed', SOUND, ({ cursor }) => cursor.loaded(2, holding(5), 3)],
    ['reloads with both', SOUND, ({ cursor }) => cursor.loaded(2, holding(5, 7), 0)],
    ['is stale for a deposed owner', SOUND, ({ cursor }) => cursor.loaded(0, undefined, 0)],
    ['reloads as it was earlier', 'C4', ({ cursor }) => cursor.loaded(2, { mark: 2, above: [5] }, 0)],
    ['vanishes', 'C4', ({ cursor }) => cursor.loaded(2, undefined, 0)],
    ['gains an offset', 'C4', ({ cursor }) => cursor.loaded(2, holding(5, 6), 0)],
    ['loses its data', 'C4', ({ cursor }) => cursor.loaded(2, holding(5), 4)],
    [
      'gets a late receipt for what its successor lacks',
      'C4',
      ({ cursor, history }) => {
        const durable = history.flushing();
        cursor.loaded(2, holding(5), 0);
        durable();
      },
    ],
    [
      'gets a receipt from a deposed owner',
      'C4',
      ({ cursor }) => {
        const orphan = cursor.loaded(0, undefined, 0);
        orphan.sought(0);
        orphan.flushing()();
      },
    ],
    [
      'comes back after deletion',
      'C4',
      ({ cursor, history }) => {
        history.deleted();
        history.flushing()();
        cursor.loaded(2, holding(5, 7), 0);
      },
    ],
  ]);
});
