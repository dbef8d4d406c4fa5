import { BOOKIE_RECORDS } from '@varve/bookie/cluster';
import {
  CLUSTER_PATH,
  type Cluster,
  ConflictError,
  change,
  clusterRecord,
  commitInBatches,
  findCluster,
  type Image,
  isRestoring,
  type Operation,
  RESTORE_PATH,
  type Records,
  type RecordType,
  type Restoration,
  restorationPath,
  versionAfter,
  walk,
} from '@varve/metadata';
import { invariant, SetupError } from '@varve/runtime';
import { z } from 'zod';

/** What says that there is a restore, and what running processes keep for themselves. */
const NOT_FROM_BACKUP = /^\/(cluster|restore|(restorations|brokers)(\/.*)?)$/;
const ATTEMPTS = 5;

export const restoreRecord: RecordType<{ backupTakenAt: number }> = {
  name: 'restore',
  format: 1,
  schema: z.object({ backupTakenAt: z.number() }),
};

/**
 * The store that a backup goes into. It gets there in three steps, and brokers wait until the last:
 *
 * 1. One commit marks the restore, and writes what bookies need in order to start.
 * 2. All else is written. Whatever an interrupted run left of that is deleted first.
 * 3. The mark is removed.
 */
export class RestoreTarget {
  private constructor(
    /** Its commits fail once a later run has taken the restore over. */
    private readonly records: Records,
    private readonly markVersion: number,
    readonly restoration: Restoration,
  ) {}

  /** Makes the first step, or takes over from a run that has. Anything else in the store is refused. */
  static async claim(
    records: Records,
    image: Image,
    planned: Restoration,
    { replaceUnused }: { replaceUnused: boolean },
  ): Promise<RestoreTarget> {
    const mark = { backupTakenAt: image.header.takenAt };
    return persistently(async () => {
      const underWay = await records.getLatest(restoreRecord, RESTORE_PATH);
      const cluster = await findCluster(records);
      const version = versionAfter(underWay?.version);
      const marking = change.put(restoreRecord, RESTORE_PATH, mark, underWay?.version);
      if (underWay) {
        checkSameBackup(cluster, underWay.value.backupTakenAt, image);
        invariant(cluster?.restoration, 'a restore is marked together with its restoration');
        await records.commit([marking]);
        return new RestoreTarget(records.guardedBy(RESTORE_PATH, version), version, cluster.restoration);
      }
      if (cluster) await clearUnused(records, cluster, image, replaceUnused);
      else await checkEmpty(records);
      const restored = { id: image.header.clusterId, restoration: planned };
      await records.commit([
        marking,
        change.put(clusterRecord, CLUSTER_PATH, restored, cluster && 0),
        change.create(restoreRecord, restorationPath(planned), mark),
        ...image.creations(image.paths(BOOKIE_RECORDS)).map((creation) => (): Operation => creation),
      ]);
      return new RestoreTarget(records.guardedBy(RESTORE_PATH, version), version, planned);
    });
  }

  /** Makes the other two steps. */
  async fill(image: Image): Promise<void> {
    const { records } = this;
    const isLeftAlone = (path: string): boolean => NOT_FROM_BACKUP.test(path) || BOOKIE_RECORDS.test(path);
    await persistently(async () => {
      await clear(records, isLeftAlone);
      await commitInBatches(records, image.creations(image.paths(/^/).filter((path) => !isLeftAlone(path))));
    }, RESTORE_PATH);
    const isRemoved = await records.tryCommit(RESTORE_PATH, [change.delete(RESTORE_PATH, this.markVersion)]);
    // A deletion whose reply was lost looks like a conflict (M2).
    if (!isRemoved && (await isRestoring(records))) throw takenOver();
  }
}

function checkSameBackup(cluster: Cluster | undefined, takenAt: number, { header }: Image): void {
  if (cluster?.id === header.clusterId && takenAt === header.takenAt) return;
  throw new SetupError(
    `an unfinished restore is there, of the backup of cluster ${cluster?.id} from ${new Date(takenAt).toISOString()}`,
    'finish it with that backup, or restore into an empty root',
  );
}

async function checkEmpty(records: Records): Promise<void> {
  for await (const { path, value } of walk(records)) {
    if (value.length > 0)
      throw new SetupError(`the target is not empty: it has ${path}`, 'give an empty root');
  }
}

/** A broker that starts against a wiped ZooKeeper cannot know that it was, and founds a cluster. */
async function clearUnused(
  records: Records,
  cluster: Cluster,
  image: Image,
  isAllowed: boolean,
): Promise<void> {
  if (cluster.id === image.header.clusterId)
    throw new SetupError("the target has this cluster's metadata already", 'a restore needs an empty root');
  const problem = `the target has another cluster, ${cluster.id}`;
  if (cluster.restoration || (await hasLedgers(records)))
    throw new SetupError(`${problem}, which has been used`, 'give an empty root');
  if (!isAllowed)
    throw new SetupError(`${problem}, which stores nothing`, 'add --replace-unused to delete it first');
  await clear(records, (path) => NOT_FROM_BACKUP.test(path));
}

async function hasLedgers(records: Records): Promise<boolean> {
  for await (const { value } of walk(records, '/ledgers')) if (value.length > 0) return true;
  return false;
}

async function clear(records: Records, isSpared: (path: string) => boolean): Promise<void> {
  await records.sync();
  const deletions: Operation[] = [];
  for await (const { path, version } of walk(records)) {
    if (!isSpared(path)) deletions.push({ kind: 'delete', path, version });
  }
  await commitInBatches(records, deletions.reverse());
}

/** Does a step afresh after a conflict, which a lost reply or a running process can cause. */
async function persistently<T>(step: () => Promise<T>, guardPath?: string): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await step();
    } catch (cause) {
      if (!(cause instanceof ConflictError)) throw cause;
      if (cause.path === guardPath) throw takenOver();
      if (attempt < ATTEMPTS) continue;
      const problem = `the restore is unfinished, as something else keeps changing ${cause.path}`;
      throw new SetupError(problem, 'stop the brokers, and run it again', { cause });
    }
  }
}

function takenOver(): SetupError {
  return new SetupError('another run of varve restore has taken over', 'let that one finish');
}
