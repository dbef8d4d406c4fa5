import type { Assumptions } from './assumptions.ts';

export const DESIGNS = ['kafka', 'ledger', 'tiered', 'diskless'] as const;
export type Design = (typeof DESIGNS)[number];

/** What all the nodes of one kind take in and send out, apart from their disks' traffic. */
export interface Link {
  readonly in: number;
  readonly out: number;
}

/** Where a design moves bytes, as multiples of the write rate; and for how long it keeps them, summed over copies. */
export interface Flows {
  readonly diskWrite: number;
  readonly diskRead: number;
  /** The nodes that have the disks: bookies, or Kafka's brokers. */
  readonly stateful: Link | undefined;
  readonly stateless: Link | undefined;
  readonly betweenZones: {
    readonly producing: number;
    readonly replicating: number;
    readonly reading: number;
  };
  readonly objectWrite: number;
  readonly objectRead: number;
  readonly diskMs: number;
  readonly objectMs: number;
}

const NO_OBJECTS = { objectWrite: 0, objectRead: 0, objectMs: 0 };

export function flowsOf(design: Design, given: Assumptions, readsInZone: boolean): Flows {
  if (design === 'kafka') return kafkaFlows(given, readsInZone);
  if (design === 'diskless') return disklessFlows(given, readsInZone);
  return bookieFlows(given, readsInZone, design === 'tiered');
}

function kafkaFlows(given: Assumptions, readsInZone: boolean): Flows {
  const { replicas, 'fan-out': reads } = given;
  return {
    diskWrite: replicas,
    diskRead: reads * given['old-reads'],
    stateful: { in: replicas, out: replicas - 1 + reads },
    stateless: undefined,
    betweenZones: {
      producing: elsewhere(given),
      replicating: replicas - replicasBesideLeader(given),
      reading: reads * (readsInZone ? withoutReplica(given) : elsewhere(given)),
    },
    diskMs: replicas * given.retention,
    ...NO_OBJECTS,
  };
}

function bookieFlows(given: Assumptions, readsInZone: boolean, isTiered: boolean): Flows {
  const { replicas, retention, 'fan-out': reads } = given;
  const oldReads = reads * given['old-reads'];
  // A broker that does not own a partition reads its tail from a bookie's memory, once for all of its clients.
  const followed = readsInZone ? Math.min((reads - oldReads) * elsewhere(given), given.zones - 1) : 0;
  // A segment is read once from a bookie to be copied, and twice from the store: to list it, and to drop its ledger.
  const diskRead = isTiered ? 1 : oldReads;
  const [objectWrite, objectRead] = isTiered ? [1, 2 + oldReads] : [0, 0];
  const fromBookies = diskRead + followed;
  return {
    // The journal, and then the entry log.
    diskWrite: 2 * replicas,
    diskRead,
    stateful: { in: replicas, out: fromBookies },
    stateless: { in: 1 + fromBookies + objectRead, out: replicas + reads + objectWrite },
    betweenZones: {
      producing: elsewhere(given),
      replicating: replicas * elsewhere(given),
      reading: (readsInZone ? 0 : reads * elsewhere(given)) + fromBookies * withoutReplica(given),
    },
    objectWrite,
    objectRead,
    diskMs: replicas * (isTiered ? Math.min(given['local-retention'], retention) : retention),
    objectMs: isTiered ? retention : 0,
  };
}

/** A producer writes to any broker in its own zone. Each byte is stored as it comes, and again sorted by partition. */
function disklessFlows(given: Assumptions, readsInZone: boolean): Flows {
  const { 'fan-out': reads } = given;
  const oldReads = reads * given['old-reads'];
  const tailReads = Math.min(reads - oldReads, readsInZone ? given.zones : 1);
  // Once to be sorted, and once to check the segment.
  const objectRead = 2 + tailReads + oldReads;
  return {
    diskWrite: 0,
    diskRead: 0,
    stateful: undefined,
    stateless: { in: 1 + objectRead, out: 2 + reads },
    betweenZones: {
      producing: 0,
      replicating: 0,
      reading: readsInZone ? given['diskless-between-zones'] : reads * elsewhere(given),
    },
    objectWrite: 2,
    objectRead,
    diskMs: 0,
    objectMs: given.retention,
  };
}

/** The chance that two nodes are in different zones. */
function elsewhere({ zones }: Assumptions): number {
  return (zones - 1) / zones;
}

/** The chance that a zone has no replica of a partition. */
function withoutReplica({ replicas, zones }: Assumptions): number {
  return Math.max(0, 1 - replicas / zones);
}

/** The mean number in the leader's zone, the leader included, where they are spread as evenly as can be. */
function replicasBesideLeader({ replicas, zones }: Assumptions): number {
  const fewest = Math.floor(replicas / zones);
  const fullerZones = replicas % zones;
  return (fullerZones * (fewest + 1) ** 2 + (zones - fullerZones) * fewest ** 2) / replicas;
}
