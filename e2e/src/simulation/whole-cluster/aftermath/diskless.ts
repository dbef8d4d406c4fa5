import { isDeepStrictEqual } from 'node:util';
import { CommitLog } from '@varve/log';
import { dataOf, readRecords, recordsUnder } from '../../stored-records.ts';
import type { CommitWitness } from '../commit-witness.ts';
import type { Deployment } from '../deployment.ts';
import { findObjectFlaw } from './objects.ts';

/** A checkpoint waits until the commits since the last are larger than it would be, which takes fewer than this. */
const COMMITS_PER_CHECKPOINT_SIZE = 20;

/** All is filed and collected, the commit log is short, and its checkpoint gives what its commits gave. */
export async function findDisklessFlaw(
  deployment: Deployment,
  witness: CommitWitness,
): Promise<string | undefined> {
  const { runtime, records } = deployment.console;
  await witness.log.catchUp();
  const { state } = witness.log;
  if (state.sliceCount > 0) return `${state.sliceCount} slices are not filed`;
  if (state.spentKeys.length > 0) return `nobody sweeps ${state.spentKeys}`;
  if (state.writers.size > 0) return `nobody fences ${[...state.writers.keys()]}`;

  const newcomer = new CommitLog(runtime, records);
  await newcomer.catchUp();
  newcomer.stop();
  if (!isDeepStrictEqual(summaryOf(newcomer), summaryOf(witness.log)))
    return 'the checkpoint and the commits give different states';

  const heads = [...(await readRecords(records, '/partitions')).values()];
  const held = heads.flatMap((head) => dataOf<{ openingId?: number }>(head).openingId ?? []).sort();
  const open = [...state.openings.keys()].sort();
  if (held.join() !== open.join()) return `partitions have the openings [${held}], and the log [${open}]`;
  return (await findUntrimmed(deployment, state.position)) ?? findObjectFlaw(deployment, /\.(seg|shared)$/);
}

function summaryOf({ state }: CommitLog): unknown {
  const openings = [...state.openings.values()].map((opening) => {
    const { id, endOffset, lastAppendTime, isSealed, isReserved, producers } = opening;
    return { id, endOffset, lastAppendTime, isSealed, isReserved, producers };
  });
  return { position: state.position, committedBytes: state.committedBytes, openings };
}

async function findUntrimmed({ console, plan }: Deployment, end: number): Promise<string | undefined> {
  const { records } = console;
  const floor = await records.node('/diskless/floor');
  if (!floor) return undefined;
  const { position, keptPosition } = dataOf<{ position: number; keptPosition: number }>(floor.value);
  if (end - position >= Math.max(plan.diskless?.checkpointCommits ?? 0, COMMITS_PER_CHECKPOINT_SIZE))
    return `the commit log ends at ${end}, and its checkpoint is at ${position}`;
  const commits = await recordsUnder(records, '/diskless/commits');
  const stale = commits.find((path) => Number(path.split('/').at(-1)) < keptPosition);
  if (stale) return `nobody trims ${stale}`;
  const checkpoints = await records.children('/diskless/checkpoints');
  const old = checkpoints.find((each) => Number(each) < position);
  return old && `nobody deletes the checkpoint at ${old}`;
}
