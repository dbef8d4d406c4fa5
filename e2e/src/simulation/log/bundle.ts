import { type CacheSizes, type LogSettings, NO_COMPACTION } from '@varve/log';
import { type Operation, type Records, versionAfter } from '@varve/metadata';
import { KiB } from '@varve/runtime';
import { CursorChecker } from '../checker/cursor-checker.ts';
import { LogChecker, type Retention } from '../checker/log-checker.ts';
import type { World } from '../world.ts';

export const BUNDLE_PATH = '/bundle';
const FOR_EVER = Number.POSITIVE_INFINITY;
/** Only one cursor with a name this long fits in a partition's record, so the other stays in the state log. */
const LONG_NAME_LENGTH = 9 * KiB;

/** What stays the same about a partition from owner to owner. */
export interface PartitionPlan {
  readonly key: string;
  readonly segments: Omit<LogSettings, keyof Retention>;
  readonly log: LogChecker;
  readonly cursors: ReadonlyMap<string, CursorChecker>;
}

export interface BundlePlan {
  readonly partitions: readonly PartitionPlan[];
  readonly stateRollBytes: number;
  readonly cacheSizes: CacheSizes;
}

export function planBundle(world: World): BundlePlan {
  const { dice } = world;
  return {
    partitions: ['p0', 'p1'].slice(dice.pick([0, 1, 1])).map((key) => planPartition(world, key)),
    stateRollBytes: dice.pick([100, KiB, 64 * KiB]),
    cacheSizes: {
      tailBytes: dice.pick([1, 4 * KiB, 32 * KiB]),
      historyBytes: dice.pick([1, 8 * KiB, 64 * KiB]),
      windowBytes: dice.pick([1, KiB, 16 * KiB]),
    },
  };
}

function planPartition({ dice, quorums, report }: World, key: string): PartitionPlan {
  const retention = dice.pick<Retention>([
    { retentionMs: FOR_EVER, retentionBytes: FOR_EVER },
    { retentionMs: 0, retentionBytes: FOR_EVER },
    { retentionMs: dice.whole(500, 3000), retentionBytes: FOR_EVER },
    { retentionMs: FOR_EVER, retentionBytes: dice.pick([1, 8]) * KiB },
  ]);
  const nameLength = dice.chance(0.1) ? LONG_NAME_LENGTH : 1;
  const cursors = ['a', 'b'].slice(dice.pick([0, 0, 1, 1, 2])).map((letter): [string, CursorChecker] => {
    const checker = new CursorChecker((rule, story) => report(rule, `cursor ${letter} of ${key}: ${story}`));
    return [letter.repeat(nameLength), checker];
  });
  return {
    key,
    segments: {
      quorums,
      segmentBytes: dice.pick([1, 1, KiB, 8 * KiB]),
      segmentMs: dice.pick([300, 60_000]),
      backlogMs: FOR_EVER,
      backlogBytes: FOR_EVER,
      deduplicates: false,
      tiered: false,
      diskless: false,
      localRetentionMs: FOR_EVER,
      localRetentionBytes: FOR_EVER,
      compaction: NO_COMPACTION,
    },
    log: new LogChecker((rule, story) => report(rule, `partition ${key}: ${story}`), retention),
    cursors: new Map(cursors),
  };
}

/** Swaps the bundle's record if it is still at `version`. Resolves to the new version, which is the epoch. */
export async function claimBundle(
  records: Records,
  version: number | undefined,
): Promise<number | undefined> {
  // Only the version matters to storage, so the record is empty.
  const node = { path: BUNDLE_PATH, value: Buffer.alloc(0) };
  const swap: Operation =
    version === undefined ? { kind: 'create', ...node } : { kind: 'set', ...node, version };
  return (await records.tryCommit(BUNDLE_PATH, [() => swap])) ? versionAfter(version) : undefined;
}

export async function seizeBundle(records: Records): Promise<number> {
  for (;;) {
    const epoch = await claimBundle(records, await records.latestVersion(BUNDLE_PATH));
    if (epoch !== undefined) return epoch;
  }
}
