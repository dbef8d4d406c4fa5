import { expect, test } from 'vitest';
import { checkHistory, countDuplicates } from '../src/traffic/checker.ts';

const producer = { kind: 'joined', actor: 'p', topic: 't', role: 'producer' };
const reader = (actor) => ({ kind: 'joined', actor, topic: 't', role: 'reader' });
const consumer = (actor, type) => ({
  kind: 'joined',
  actor,
  topic: 't',
  role: 'consumer',
  subscription: type,
  type,
});
const sent = (number) => ({ kind: 'sent', actor: 'p', number });
const confirmed = (number, offset = number) => ({ kind: 'confirmed', actor: 'p', number, offset });
const acked = (actor, offset) => ({ kind: 'acked', actor, offset });
const left = (actor) => ({ kind: 'left', actor });
const got = (actor, offset, number = offset) => {
  return { kind: 'received', actor, offset, producer: 'p', number, key: `key-${number % 2}` };
};
const gotAll = (actor, ...offsets) => offsets.map((offset) => got(actor, offset));

const SENT = [producer, sent(0), sent(1), sent(2)];
const PUBLISHED = [...SENT, confirmed(0), confirmed(1), confirmed(2)];
const SETTLED = [{ kind: 'healed' }, { kind: 'due' }];
const RESENT = [...SENT, confirmed(0, 0), confirmed(1, 3), confirmed(2, 4), reader('r')].concat(
  [0, 1, 2, 1, 2].map((number, offset) => got('r', offset, number)),
);

const rulesBrokenBy = (history, least) => [...new Set(checkHistory(history, least).map(({ rule }) => rule))];

test.each(
  Object.entries({
    'a reader gets everything': [...PUBLISHED, reader('r'), ...gotAll('r', 0, 1, 2)],
    'a delivery comes before its receipt': [producer, reader('r'), sent(0), got('r', 0), confirmed(0)],
    'a resend is stored twice': RESENT,
    'a send fails': [...SENT, confirmed(0), { kind: 'failed', actor: 'p', number: 1 }, confirmed(2, 1)],
    'a reader leaves early': [...PUBLISHED, reader('r'), got('r', 0), left('r')],
    'Shared consumers share, in any order': [
      ...[...PUBLISHED, consumer('a', 'Shared'), consumer('b', 'Shared')],
      ...[got('b', 2), got('a', 1), got('b', 0)],
    ],
    'keys overtake each other': [...PUBLISHED, consumer('a', 'Key_Shared'), ...gotAll('a', 1, 0, 2)],
    'a redelivery goes back': [...PUBLISHED, consumer('a', 'Exclusive'), ...gotAll('a', 0, 1, 0, 1, 2)],
    'a copy crosses a receipt': [
      ...PUBLISHED,
      consumer('a', 'Shared'),
      got('a', 0),
      acked('a', 0),
      ...gotAll('a', 0, 1, 2),
    ],
    'another subscription gets what is acknowledged': [
      ...[...PUBLISHED, consumer('a', 'Shared'), ...gotAll('a', 0, 1, 2), acked('a', 0)],
      ...[consumer('b', 'Exclusive'), ...gotAll('b', 0, 1, 2)],
    ],
  }),
)('it is sound when %s', (_, history) => {
  expect(checkHistory([...history, ...SETTLED])).toEqual([]);
});

test.each([
  ['lost', 'another message takes its offset', [...SENT, confirmed(0), confirmed(1), confirmed(2, 1)]],
  [
    'lost',
    'a reader finds another in its place',
    [...PUBLISHED, reader('r'), got('r', 0), got('r', 1, 2), got('r', 2)],
  ],
  [
    'invented',
    'a message was never sent',
    [...PUBLISHED, reader('r'), ...gotAll('r', 0, 1, 2), got('r', 3, 7)],
  ],
  [
    'stored twice',
    'an idempotent resend is stored again',
    [{ ...producer, isIdempotent: true }, ...RESENT.slice(1)],
  ],
  [
    'stored twice',
    'an idempotent send fails',
    [{ ...producer, isIdempotent: true }, sent(0), { kind: 'failed', actor: 'p', number: 0 }],
  ],
  ['stored out of order', 'a send overtakes', [...SENT, confirmed(0, 0), confirmed(2, 1), confirmed(1, 2)]],
  ['read out of order', 'a reader swaps two', [...PUBLISHED, reader('r'), ...gotAll('r', 0, 2, 1)]],
  ['read out of order', 'a reader repeats', [...PUBLISHED, reader('r'), ...gotAll('r', 0, 1, 1, 2)]],
  ['read out of order', 'a reader misses the start', [...PUBLISHED, reader('r'), got('r', 1), left('r')]],
  [
    'delivered out of order',
    'it is Exclusive',
    [...PUBLISHED, consumer('a', 'Exclusive'), ...gotAll('a', 1, 0, 2)],
  ],
  [
    'delivered out of order',
    'it is one key',
    [...PUBLISHED, consumer('a', 'Key_Shared'), ...gotAll('a', 2, 1, 0)],
  ],
  [
    'ack forgotten',
    'a later consumer gets the message',
    [
      ...PUBLISHED,
      consumer('a', 'Shared'),
      ...gotAll('a', 0, 1, 2),
      acked('a', 1),
      consumer('b', 'Shared'),
      got('b', 1),
    ],
  ],
  ['stalled', 'a send has no answer', [...SENT, confirmed(0), confirmed(1)]],
  ['stalled', 'the last message is gone', [...PUBLISHED, reader('r'), ...gotAll('r', 0, 1)]],
  ['stalled', 'a subscription skips one', [consumer('a', 'Shared'), ...PUBLISHED, ...gotAll('a', 0, 2)]],
  ['stalled', 'a delivery comes too late', [...PUBLISHED, reader('r'), ...SETTLED, ...gotAll('r', 0, 1, 2)]],
  ['crashed', 'a server ends', [{ kind: 'crashed', what: 'broker-1 ended with 1' }]],
])('it reports "%s" when %s', (rule, _, history) => {
  expect(rulesBrokenBy([...history, ...SETTLED])).toEqual([rule]);
});

test('what is sent after the healing is not yet due', () => {
  expect(checkHistory([...PUBLISHED, { kind: 'healed' }, sent(3), { kind: 'due' }])).toEqual([]);
});

test('a history in which too little happened fails', () => {
  expect(rulesBrokenBy(PUBLISHED)).toEqual(['too little happened']);
  expect(rulesBrokenBy([...PUBLISHED, ...SETTLED], { fault: 1 })).toEqual(['too little happened']);
  expect(rulesBrokenBy([...PUBLISHED, ...SETTLED], { confirmed: 4 })).toEqual(['too little happened']);
  expect(rulesBrokenBy([...PUBLISHED, ...SETTLED], { confirmed: 3 })).toEqual([]);
});

test('only a second offset counts as a duplicate', () => {
  expect(countDuplicates(RESENT)).toBe(2);
  expect(countDuplicates([...PUBLISHED, consumer('a', 'Shared'), ...gotAll('a', 0, 0)])).toBe(0);
});
