import { DEFAULT_SETTINGS, inherit, type TopicSettings } from '@varve/broker';
import type { CompactorTuning, DisklessTuning, TableTuning } from '@varve/log';
import { KiB } from '@varve/runtime';
import type { World } from '../world.ts';

/** What one seed's cluster is like when it starts. */
export interface Plan {
  readonly brokerCount: number;
  readonly hasReadOnlyBroker: boolean;
  readonly bookieCount: number;
  /** Zero if nothing has a zone. */
  readonly zoneCount: number;
  /** Of each bookie. */
  readonly diskBytes: number;
  readonly sessionTimeoutMs: number;
  readonly settings: TopicSettings;
  readonly deletesOnAck: boolean;
  readonly hasObjectStore: boolean;
  readonly compactor?: CompactorTuning;
  /** With it, clients go to any broker, and not only where they are sent. */
  readonly diskless?: DisklessTuning;
  readonly tables?: TableTuning;
  /** The operator truncates topics. */
  readonly truncates?: boolean;
  /** Kafka's clients use the topics too. */
  readonly hasKafka: boolean;
  readonly topicCount: number;
  /** How long the faults and the traffic last. */
  readonly durationMs: number;
  /** About how many times in that some producer sends a few messages. */
  readonly burstCount: number;
}

/** A bundle is shed only after 30 s with one owner, and 6 s of imbalance. */
const LONG_RUN_MS = 50_000;

export function drawPlan({ dice, quorums }: World): Plan {
  const deletesOnAck = dice.chance(0.35);
  const isLong = dice.chance(0.1);
  const plan = {
    brokerCount: dice.whole(2, 3),
    hasReadOnlyBroker: dice.chance(0.5),
    bookieCount: Math.min(5, Math.max(3, quorums.ensemble + dice.pick([0, 1, 1, 2]))),
    zoneCount: dice.pick([0, 0, 2, 3]),
    diskBytes: dice.chance(0.3) ? dice.pick([768, 1024]) * KiB : Number.POSITIVE_INFINITY,
    sessionTimeoutMs: dice.pick([2000, 4000, 10_000]),
    settings: inherit(DEFAULT_SETTINGS, {
      'ledger.ensemble': quorums.ensemble,
      'ledger.write.quorum': quorums.write,
      'ledger.ack.quorum': quorums.ack,
      'segment.bytes': dice.pick([1, 4, 64]) * KiB,
      'segment.ms': dice.pick(deletesOnAck ? [1000, 3000] : [3000, 3_600_000]),
      'retention.ms': deletesOnAck ? 0 : -1,
      deduplication: dice.chance(0.5),
    }),
    deletesOnAck,
    hasObjectStore: false,
    burstCount: 45,
    topicCount: isLong ? 3 : dice.pick([1, 1, 2, 2, 3]),
    durationMs: isLong ? LONG_RUN_MS : dice.between(4000, 14_000),
  };
  // Half of the short runs. A long one would cost too much with Kafka's polling.
  return { ...plan, hasKafka: !isLong && Math.floor(plan.durationMs) % 2 === 1 };
}

/** Segments close and leave the bookies within seconds, so that readers meet every stage of the way. */
export function drawTieredPlan(world: World): Plan {
  const { dice } = world;
  const plan = drawPlan(world);
  const settings = inherit(plan.settings, {
    'storage.class': 'tiered',
    'segment.bytes': dice.pick([1, 4, 12]) * KiB,
    'segment.ms': dice.pick([1000, 3000]),
    'local.retention.ms': dice.pick([0, 0, 1500, -1]),
    'local.retention.bytes': dice.pick([-1, -1, 4 * KiB]),
  });
  const tiered = { ...plan, settings, hasObjectStore: true };
  if (dice.chance(0.7)) return tiered;
  // Enough small segments in one partition to fill a page of its index.
  const busy = { topicCount: 1, burstCount: 200, diskBytes: Number.POSITIVE_INFINITY };
  return { ...tiered, ...busy, settings: inherit(settings, { 'segment.bytes': KiB }) };
}

/** Most runs are tiered. In half, the other topics get compacted segments too, which their clients must not notice. */
export function drawCompactedPlan(world: World): Plan {
  const { dice } = world;
  const plan = drawTieredPlan(world);
  const settings = inherit(plan.settings, {
    'storage.class': dice.pick(['ledger', 'tiered', 'tiered'] as const),
    'retention.ms': -1,
    'compaction.threshold.bytes': dice.pick([-1, 1]),
  });
  // The compacted topic is never deleted, so only a larger disk makes room for it.
  const lighter = { deletesOnAck: false, hasKafka: false, topicCount: 1, burstCount: 15 };
  const compactor = { tableBytes: dice.pick([400, 64 * KiB]), blockBytes: dice.pick([300, 4 * KiB]) };
  return { ...plan, ...lighter, settings, compactor, durationMs: Math.min(plan.durationMs, 14_000) };
}

/** Tuned so that seconds are enough to reach filing, merging, checkpoints, trimming and fences. */
export function drawDisklessPlan(world: World): Plan {
  const { dice } = world;
  const plan = dice.chance(0.25) ? drawCompactedPlan(world) : drawTieredPlan(world);
  const settings = inherit(plan.settings, {
    'storage.class': dice.chance(0.8) ? 'diskless' : plan.settings['storage.class'],
    'segment.ms':
      plan.deletesOnAck || plan.compactor || dice.chance(0.3) ? plan.settings['segment.ms'] : 3_600_000,
    deduplication: dice.chance(0.75),
  });
  const diskless = {
    flushMs: dice.pick([5, 50, 250]),
    flushBytes: dice.pick([300, 2 * KiB, 64 * KiB]),
    cacheBytes: dice.pick([1, 4, 256]) * KiB,
    filingMs: dice.pick([300, 2000, 10_000]),
    checkpointCommits: dice.pick([3, 10, 40]),
    silentMs: dice.pick([2000, 2000, 5000, 90_000]),
  };
  const load = { burstCount: Math.min(plan.burstCount, 80), durationMs: dice.between(8000, 24_000) };
  const truncates = !plan.compactor && dice.chance(0.4);
  return { ...plan, ...load, settings, diskless, truncates, hasKafka: !plan.compactor };
}

/** Any of those with an object store, where all that reaches it becomes Parquet within seconds. */
export function drawTablePlan(world: World): Plan {
  const { dice } = world;
  const plan = dice.pick([drawTieredPlan, drawCompactedPlan, drawDisklessPlan])(world);
  const settings = inherit(plan.settings, {
    'table.enable': true,
    'table.freshness.ms': dice.pick([2000, 6000]),
    'table.snapshot.retention.ms': dice.pick([1000, 5000]),
    'table.delta.enable': dice.chance(0.5),
  });
  return { ...plan, settings, tables: { groupBytes: dice.pick([1, 64]) * KiB } };
}
