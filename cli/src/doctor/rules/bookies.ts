import { type BookieCount, bookiesLacking, type Quorums } from '@varve/bookie';
import type { BookieState } from '@varve/bookie/cluster';
import type { DoctorFinding } from '@varve/broker';
import { counted, size } from '../../output/words.ts';
import { checkupsIn, type Facts } from '../facts.ts';
import { finding, findingIfAny, type Rule } from '../finding.ts';
import { backlogsIn, titleOf } from './backlogs.ts';

/** As in the alert rules. */
const NEARLY_FULL = 0.85;
const NAMED_HOLDERS = 3;
const WHOLE_CLUSTER = 'the cluster';

export const BOOKIE_RULES: readonly Rule[] = [
  lostZones,
  deadBookies,
  pausedRetention,
  disks,
  tooFewBookies,
  bookiesOutOfReach,
];

function lostZones({ bookies }: Facts): DoctorFinding[] {
  const zones = new Set(bookies.flatMap(({ zone }) => zone ?? []));
  const isLost = (wanted: string): boolean =>
    bookies.every(({ zone, state }) => zone !== wanted || state === 'down');
  return [...zones].filter(isLost).map((zone) =>
    finding('critical', 'zone-lost', {
      problem: `Every bookie in the zone ${zone} is down. A fault in another zone could now stop publishes or lose data.`,
      remedy: 'Bring the zone back, and empty no disk. If it will be long, add bookies in the other zones.',
    }),
  );
}

function deadBookies({ bookies, repair }: Facts): DoctorFinding[] {
  const describe = ({ name, zone }: BookieState): string => {
    const title = zone === undefined ? name : `${name}, in the zone ${zone},`;
    if (!repair) return `${title} does not answer`;
    const isAwaited = repair.awaited.includes(name);
    return `${title} is down, and repair ${isAwaited ? 'still waits for it' : 'no longer waits for it'}`;
  };
  const down = bookies.filter(({ state }) => state === 'down');
  return findingIfAny('warning', 'bookie-down', {
    problem: `${counted(down.length, 'bookie')} stopped answering, so some ledgers have a copy fewer.`,
    details: down.map(describe),
    remedy:
      'Start it again, on empty disks under the same name if its own are lost. ' +
      'If it is gone for good, run "varve bookie decommission NAME".',
  });
}

function pausedRetention({ pausedTenants = [] }: Facts): DoctorFinding[] {
  return findingIfAny('warning', 'retention-paused', {
    problem: 'Retention is paused for some tenants, as it is after a restore, so their data only grows.',
    details: pausedTenants,
    remedy: 'Once their settings are right, run "varve tenant set TENANT --unset retention.paused".',
  });
}

function disks(facts: Facts): DoctorFinding[] {
  const shareOf = ({ usedBytes = 0, freeBytes = 0 }: BookieState): number =>
    usedBytes / (usedBytes + freeBytes);
  const isFull = ({ state }: BookieState): boolean => state === 'full';
  const full = facts.bookies.filter(isFull);
  const tight = facts.bookies.filter(
    (bookie) => bookie.state === 'writable' && shareOf(bookie) > NEARLY_FULL,
  );
  const remedy =
    'Consume or skip the backlogs, shorten retention.ms, or add disk space. ' +
    '"varve explain TOPIC" says what keeps the data of a topic.';
  const findings: DoctorFinding[] = [];
  if (full.length > 0) {
    const sizes = full.map(({ name, usedBytes }) => `${name} is full, with ${size(usedBytes)} stored`);
    const problem = `The disk is full on ${counted(full.length, 'bookie')}, where no new ledger can go.`;
    findings.push(
      finding('critical', 'disk-full', { problem, details: [...holdersIn(facts), ...sizes], remedy }),
    );
  }
  if (tight.length > 0) {
    const rooms = tight.map(({ name, freeBytes }) => `${name} has ${size(freeBytes)} left`);
    const problem = `The disk is over ${100 * NEARLY_FULL}% full on ${counted(tight.length, 'bookie')}.`;
    findings.push(
      finding('warning', 'disk-nearly-full', { problem, details: [...holdersIn(facts), ...rooms], remedy }),
    );
  }
  return findings;
}

/** What takes the most space, before replication. */
function holdersIn(facts: Facts): string[] {
  const stored = new Map<string, number>();
  for (const { topic, storedBytes } of checkupsIn(facts).flatMap(({ largestTopics }) => largestTopics)) {
    stored.set(topic, (stored.get(topic) ?? 0) + storedBytes);
  }
  const topics = [...stored].sort(([, a], [, b]) => b - a);
  const backlogs = backlogsIn(facts).sort((a, b) => b.backlogBytes - a.backlogBytes);
  return [
    ...topics.slice(0, NAMED_HOLDERS).map(([topic, bytes]) => `${topic} stores ${size(bytes)} in each copy`),
    ...backlogs
      .slice(0, NAMED_HOLDERS)
      .map((each) => `${titleOf(each)} holds ${size(each.backlogBytes)} back`),
  ];
}

function tooFewBookies(facts: Facts): DoctorFinding[] {
  const count = countIn(facts);
  const uses = checkupsIn(facts).flatMap(({ quorums }) => quorums);
  const asked = facts.topic?.quorums ? [{ quorums: facts.topic.quorums, topic: facts.topic.topic }] : [];
  const shortages = new Map<string, string>();
  for (const { quorums, topic } of [...asked, ...uses]) {
    const lacking = bookiesLacking(count, quorums);
    const whose = topic ?? WHOLE_CLUSTER;
    if (lacking > 0) shortages.set(whose, `the quorums ${format(quorums)} of ${whose} need ${lacking} more`);
  }
  if (facts.bookies.length === 0 && !shortages.has(WHOLE_CLUSTER)) {
    return findingIfAny('critical', 'too-few-bookies', {
      problem: 'Some topics are stored on bookies, and the cluster has none, so their producers are refused.',
      details: [...shortages.keys()],
      remedy: 'Set storage.class=diskless on them, or start bookies.',
    });
  }
  const which = shortages.has(WHOLE_CLUSTER) ? 'Publishes' : 'Publishes to topics with quorums of their own';
  return findingIfAny('critical', 'too-few-bookies', {
    problem: `${which} fail or wait: too few bookies are writable, ${count.writable} of ${facts.bookies.length}.`,
    details: [...shortages.values()],
    remedy: facts.isStandalone
      ? 'Free some space, and leave the ledger.* settings at 1.'
      : 'Start the bookies that are down, free space on those that are full, or add bookies.',
  });
}

/** There are enough, as the doctor finds them, but not as some broker does. */
function bookiesOutOfReach(facts: Facts): DoctorFinding[] {
  const count = countIn(facts);
  const cutOff = checkupsIn(facts).filter(({ bookies, quorums: uses }) =>
    uses.some(({ quorums }) => bookiesLacking(bookies, quorums) > 0 && bookiesLacking(count, quorums) === 0),
  );
  return findingIfAny('critical', 'too-few-bookies', {
    problem: 'Enough bookies are writable, but some brokers cannot write to them, so their publishes wait.',
    details: cutOff.map(
      ({ pulsarUrl, bookies }) => `${pulsarUrl} reaches ${bookies.writable} of ${count.writable}`,
    ),
    remedy: "Mend the network between those brokers and the bookies' bookie-port.",
  });
}

function countIn({ bookies }: Facts): BookieCount {
  return {
    staying: bookies.filter(({ leaving }) => !leaving).length,
    writable: bookies.filter(({ state }) => state === 'writable').length,
  };
}

function format({ ensemble, write, ack }: Quorums): string {
  return `${ensemble}/${write}/${ack}`;
}
