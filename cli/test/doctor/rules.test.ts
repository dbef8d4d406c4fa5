import { OBSTACLES } from '@varve/bookie/cluster';
import { GiB } from '@varve/runtime';
import { describe, expect, test } from 'vitest';
import { judge } from '../../src/doctor/judge.ts';
import { describeReport } from '../../src/doctor/report.ts';

const DAY_MS = 86_400_000;
const NOW = 100 * DAY_MS;
const USUAL = { ensemble: 3, write: 3, ack: 2 };

const broker = (name, more = {}) => ({
  pulsarUrl: `pulsar://${name}`,
  answer: {
    ...{ brokerId: name, ready: true, readOnly: false, metadataConnected: true },
    ...{ bookies: { staying: 4, writable: 4 }, quorums: [{ quorums: USUAL }] },
    ...{
      largestTopics: [],
      backlogs: [],
      blocked: [],
      bundleFailures: [],
      tieringFailures: [],
      compactionFailures: [],
      connectorFailures: [],
      tenants: [],
      deadPeers: [],
      crowded: [],
      credentialFaults: [],
    },
    ...more,
  },
});
const silent = (name) => ({ pulsarUrl: `pulsar://${name}`, answer: 'silent' });

/** `a1` is in the zone `a`. */
const bookies = (changes = {}) =>
  ['a1', 'a2', 'b1', 'c1'].map((name) => ({
    ...{ name, zone: name[0], state: 'writable', leaving: false, usedBytes: GiB, freeBytes: GiB },
    ...changes[name],
  }));
const DOWN = { state: 'down', usedBytes: undefined, freeBytes: undefined };
const FULL = { state: 'full', freeBytes: 0 };
const DRAINING = { state: 'draining', leaving: true };

const repair = (waiting = {}, more = {}) => ({
  awaited: [],
  holdups: Object.entries(waiting).map(([obstacle, ledgers]) => ({
    ...{ obstacle, ledgers },
    ...{ reason: OBSTACLES[obstacle], ledgerIds: [7] },
  })),
  ...more,
});

const backlog = (more) => ({
  ...{ topic: 't', subscription: 's', lag: 0, backlogBytes: 0, consumers: 1, delayed: 0 },
  ...{ publishedPerSecond: 0, deliveredPerSecond: 0 },
  ...more,
});
const withBroker = (more) => ({ brokers: [broker('x', more), broker('y')] });
const withBacklog = (more) => withBroker({ backlogs: [backlog(more)] });
const withTenant = (storedBytes) =>
  withBroker({ tenants: [{ tenant: 'shop', storedBytes, capBytes: 100, isFull: storedBytes >= 100 }] });
const withTopic = (more) => ({
  topic: {
    topic: 't',
    existence: 'exists',
    quorums: USUAL,
    restrictions: [],
    refusals: [],
    exclusiveProducers: [],
    ...more,
  },
});

const lossOf = (daysAgo) => ({
  losses: [
    { topic: 't', firstOffset: 5, endOffset: 9, at: NOW - daysAgo * DAY_MS, by: 'ann', reason: 'fire' },
  ],
});

const examine = (changes) =>
  judge({
    ...{ now: NOW, isStandalone: false, hasMetadata: true },
    ...{ brokers: [broker('x'), broker('y')], bookies: bookies(), repair: repair() },
    ...changes,
  });
const verdictsOn = (changes) => examine(changes).findings.map(({ severity, code }) => `${severity} ${code}`);

describe('the doctor raises no alarm for', () => {
  test.each([
    ['a healthy cluster', {}],
    [
      'a busy topic with much in flight',
      withBacklog({ lag: 50_000, publishedPerSecond: 101e3, deliveredPerSecond: 100e3 }),
    ],
    ['a small backlog with no consumer', withBacklog({ lag: 999, consumers: 0, publishedPerSecond: 5 })],
    ['delayed messages', withBacklog({ lag: 5000, delayed: 5000, backlogBytes: GiB, publishedPerSecond: 5 })],
    [
      'a backlog that is draining',
      withBacklog({ lag: 90_000, publishedPerSecond: 5, deliveredPerSecond: 50 }),
    ],
    ['a broker that died and is back', withBroker({ deadPeers: [{ pulsarUrl: 'pulsar://y', agoMs: 1 }] })],
    ['a certificate with 15 days', withBroker({ certificateExpiresAt: NOW + 15 * DAY_MS })],
    ['an old loss', lossOf(8)],
    ['a tenant well within its cap', withTenant(50)],
    ['a topic that takes publishes', withTopic({})],
  ])('%s', (_, changes) => expect(examine(changes)).toMatchObject({ status: 'healthy', findings: [] }));
});

describe('the doctor names', () => {
  const cutOff = { metadataConnected: false };
  const wide = { quorums: [{ quorums: { ensemble: 5, write: 3, ack: 2 }, topic: 'wide' }] };
  test.each([
    [
      'ZooKeeper down',
      { hasMetadata: false, repair: undefined, brokers: [broker('x', cutOff)] },
      ['critical zookeeper-unreachable'],
      'ZooKeeper is unreachable',
    ],
    [
      'a bundle that cannot be loaded',
      withBroker({ bundleFailures: [{ bundle: 'shop/eu/3', reason: 'upgrade Varve' }] }),
      ['critical bundle-unloadable'],
      'shop/eu/3: upgrade Varve',
    ],
    [
      'the broker that it asks cut off',
      { hasMetadata: false, ...withBroker(cutOff) },
      ['critical zookeeper-unreachable'],
      'ZooKeeper is running, but',
    ],
    [
      'that it may be cut off itself',
      { brokers: [silent('x')] },
      ['critical no-broker', 'warning broker-down'],
      '--member-cert',
    ],
    ['a restore', { isRestoring: true }, ['critical restoring'], 'varve restore'],
    [
      'a silent broker',
      { brokers: [broker('x'), silent('y')] },
      ['warning broker-down'],
      'pulsar://y does not',
    ],
    [
      'a dead one',
      withBroker({ deadPeers: [{ pulsarUrl: 'pulsar://z', agoMs: 90_000 }] }),
      ['warning broker-down'],
      'pulsar://z died 2 min ago',
    ],
    [
      'only a read-only broker',
      { brokers: [broker('x', { readOnly: true })] },
      ['critical no-broker'],
      'varve broker',
    ],
    [
      'an older broker',
      { brokers: [{ pulsarUrl: 'old', answer: 'reticent' }] },
      ['note broker-unexamined'],
      '- old',
    ],
    [
      'a dead bookie',
      { bookies: bookies({ a1: DOWN }) },
      ['warning bookie-down'],
      'a1, in the zone a, is down',
    ],
    [
      'a lost zone',
      { bookies: bookies({ a1: DOWN, a2: DOWN }) },
      ['critical zone-lost', 'warning bookie-down'],
      'zone a is',
    ],
    [
      'full bookies',
      { bookies: bookies({ a1: FULL, a2: FULL, b1: FULL }) },
      ['critical disk-full', 'critical too-few-bookies'],
      '3/3/2 of the cluster need 1 more',
    ],
    [
      'a tight disk',
      { bookies: bookies({ b1: { freeBytes: 1024 } }) },
      ['warning disk-nearly-full'],
      'b1 has 1 KiB left',
    ],
    ["one topic's quorums", withBroker(wide), ['critical too-few-bookies'], '5/3/2 of wide need 1 more'],
    [
      'a ledger topic in a cluster that does without bookies',
      { bookies: [], brokers: [broker('x', { quorums: [{ quorums: USUAL, topic: 'plain' }] })] },
      ['critical too-few-bookies'],
      'Set storage.class=diskless on them',
    ],
    [
      'a broker cut off from the bookies',
      withBroker({ bookies: { staying: 4, writable: 1 } }),
      ['critical too-few-bookies'],
      'pulsar://x reaches 1 of 4',
    ],
    [
      'a connection limit',
      withBroker({ crowded: [{ who: 'the tenant shop', agoMs: 1500 }] }),
      ['warning connections-refused'],
      'the tenant shop, by pulsar://x, 2 s ago',
    ],
    [
      'an absent issuer, and a bad key file',
      withBroker({
        credentialFaults: [false, true].map((refusesClients) => ({ reason: 'why', refusesClients })),
      }),
      ['critical issuer-unreachable', 'warning credentials-stale'],
      'pulsar://x: why',
    ],
    ['paused retention', { pausedTenants: ['shop'] }, ['warning retention-paused'], '- shop'],
    ['a repair at work', { repair: repair({ queued: 3 }) }, ['note under-replicated'], '3 ledgers'],
    [
      'one with no spare',
      { repair: repair({ 'no-spare': 3 }) },
      ['warning under-replicated'],
      'Add a bookie',
    ],
    ['lost entries', { repair: repair({ 'lost-entries': 1 }) }, ['critical entries-lost'], 'ledger 7'],
    ['a recent loss', lossOf(6), ['note loss-recorded'], 'offsets 5-8 of t, recorded by ann: fire'],
    ['a damaged journal', { isDamaged: true }, ['warning storage-damaged'], 'damaged'],
    ['a drain', { bookies: bookies({ a1: DRAINING }) }, ['note draining'], 'a1 is under way'],
    [
      'a drain that waits for a pause',
      { bookies: bookies({ a1: DRAINING }), repair: repair({ paused: 2 }, { pause: { since: 0 } }) },
      ['warning repair-paused', 'warning under-replicated', 'warning draining'],
      'a1 cannot finish',
    ],
    [
      'a stuck subscription',
      withBacklog({ lag: 1, stuck: 'why' }),
      ['warning subscription-stuck'],
      'behind: why',
    ],
    [
      'a growing backlog',
      withBacklog({ lag: 5000, publishedPerSecond: 20, deliveredPerSecond: 10 }),
      ['warning backlog-growing'],
      '20 a second coming in and 10 going out',
    ],
    ['no consumer', withBacklog({ lag: 1000, consumers: 0 }), ['warning no-consumer'], '"s" of t'],
    [
      'a large backlog',
      withBacklog({ lag: 10, backlogBytes: GiB }),
      ['warning backlog-large'],
      'varve explain',
    ],
    [
      'a quota',
      withBroker({ blocked: [{ topic: 't', reason: 'over' }] }),
      ['critical producers-blocked'],
      '- over',
    ],
    ['a full tenant', withTenant(100), ['critical tenant-full'], 'shop stores'],
    ['a nearly full one', withTenant(95), ['warning tenant-nearly-full'], 'shop stores'],
    [
      'an old certificate',
      withBroker({ certificateExpiresAt: NOW + DAY_MS }),
      ['warning certificate-expiring'],
      '1970-04-12',
    ],
    [
      'an expired one',
      withBroker({ certificateExpiresAt: NOW }),
      ['critical certificate-expiring'],
      'has expired',
    ],
    [
      'a missing topic',
      withTopic({ existence: 'no-topic' }),
      ['critical topic-missing'],
      'varve topic create',
    ],
    ['a topic that does not load', withTopic({ failure: 'late' }), ['critical topic-unavailable'], 'late'],
    ["an unloaded topic's quorums", withTopic(wide.quorums[0]), ['critical too-few-bookies'], 'of wide'],
    [
      'a topic that refuses',
      withTopic({ refusals: [{ partition: 't', terminated: false, reason: 'the cap' }] }),
      ['critical topic-refuses'],
      'the cap',
    ],
  ])('%s', (_, changes, verdicts, words) => {
    expect(verdictsOn(changes)).toEqual(verdicts);
    expect(describeReport(examine(changes))).toContain(words);
  });
});

test('what holds the space is added up over the brokers', () => {
  const part = {
    largestTopics: [{ topic: 't', storedBytes: 2 * GiB }],
    backlogs: [backlog({ lag: 600, backlogBytes: GiB })],
  };
  const { findings } = examine({
    brokers: [broker('x', part), broker('y', part)],
    bookies: bookies({ a1: FULL }),
  });
  expect(findings[0].details).toEqual([
    't stores 4 GiB in each copy',
    'the subscription "s" of t holds 2 GiB back',
    'a1 is full, with 1 GiB stored',
  ]);
});

test('the worst finding comes first and sets the status, and a note sets none', () => {
  const mixed = examine({
    bookies: bookies({ a1: DOWN }),
    repair: repair({ queued: 1 }),
    ...withTenant(100),
  });
  expect(mixed).toMatchObject({
    status: 'critical',
    summary: 'Found 1 critical problem, 1 warning, 1 note.',
  });
  expect(mixed.findings.map(({ code }) => code)).toEqual(['tenant-full', 'bookie-down', 'under-replicated']);
  expect(examine({ repair: repair({ queued: 1 }) }).status).toBe('healthy');
});

test('a long list is cut, and a name cannot drive the terminal', () => {
  const blocked = Array.from({ length: 30 }, () => ({ topic: 't', reason: '\u001b[2J\nCRITICAL' }));
  const text = describeReport(examine(withBroker({ blocked })));
  expect(text.match(/^ {2}- .*/gm)).toEqual([...Array(10).fill('  - \\x1b[2J\\x0aCRITICAL'), '  - and more']);
});
