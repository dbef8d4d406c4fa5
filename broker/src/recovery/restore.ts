import { BookieError, LedgerError } from '@varve/bookie';
import { LedgerImage, type MusterOptions, type RestoreContext, takeStock } from '@varve/bookie/cluster';
import { ChainStock, hadObjectStore, ObjectStock } from '@varve/log';
import { CLUSTER_PATH, clusterRecord, type Image, type Restoration } from '@varve/metadata';
import {
  FormatError,
  ObjectError,
  type ObjectStore,
  RpcError,
  type Runtime,
  SetupError,
  Teardown,
} from '@varve/runtime';
import { lossRecord, newLossPath } from './loss-records.ts';
import { type Margins, marginsAfter } from './margins.ts';
import { pauseRetention } from './paused-retention.ts';
import { objectsNeeded, rebuild } from './rebuild.ts';
import type { RestoreReport } from './restore-report.ts';
import { RestoreTarget } from './restore-target.ts';

export interface RestoreOptions extends MusterOptions {
  /** Allows the deletion of another cluster that stores nothing. */
  readonly replaceUnused: boolean;
  /** No retention has been lengthened since the backup, so none need be paused. */
  readonly trustRetention: boolean;
  /** Who is restoring, for the record. */
  readonly by: string;
  /** The cluster's, if it has one. */
  readonly store?: ObjectStore | undefined;
}

/**
 * Puts a backup into an empty store, brought up to what the bookies and the object store hold. It uses the image up.
 * If it fails or is interrupted, it can be run again with a fresh image of the same backup.
 * @param inPlaceOfBackup the objects, if the image is an empty one
 */
export async function restoreBackup(
  context: RestoreContext,
  image: Image,
  options: RestoreOptions,
  inPlaceOfBackup?: ObjectStock,
): Promise<RestoreReport> {
  if (!options.store && hadObjectStore(image)) throw objectsNeeded();
  const { runtime, records } = context;
  const { clusterId, takenAt } = image.header;
  const at = Math.floor(runtime.clock.now());
  const margins = marginsAfter(at - takenAt);
  const ledgers = new LedgerImage(image);
  const chains = options.store && (await ChainStock.take(options.store, image).catch(unfinished));
  const horizon = Math.max(horizonOf(ledgers, inPlaceOfBackup), chains?.horizon ?? 0);
  const planned = planRestoration(runtime, image, horizon, margins);
  ledgers.startIdsAt(planned.firstLedgerId);
  const target = await RestoreTarget.claim(records, image, planned, options);

  const teardown = new Teardown();
  try {
    const stock = await takeStock(context, ledgers, { ...options, clusterId, teardown });
    const { restoration } = target;
    const objects = inPlaceOfBackup ?? (options.store && (await ObjectStock.take(options.store, image)));
    const hasBackup = !inPlaceOfBackup;
    const source = hasBackup ? `the backup of ${new Date(takenAt).toISOString()}` : 'from the object store';
    const reason = `not found on restoring ${source}`;
    const signature = { at, by: options.by, reason };
    const rebuilt = await rebuild({
      image,
      ledgers,
      stock,
      objects,
      chains,
      hasBackup,
      margins,
      now: signature.at,
      restoration,
      signature,
    });
    for (const loss of rebuilt.lost) image.put(lossRecord, newLossPath(runtime.random), loss);
    const pausedTenants = options.trustRetention ? [] : pauseRetention(image);
    options.progress(`Writing ${image.size} records`);
    await target.fill(image);
    return {
      clusterId,
      backupTakenAt: hasBackup ? takenAt : undefined,
      records: image.size,
      bookies: { present: stock.present, absent: stock.absent },
      firstLedgerId: restoration.firstLedgerId,
      ...rebuilt,
      pausedTenants,
    };
  } catch (cause) {
    return unfinished(cause);
  } finally {
    await teardown.run();
  }
}

function unfinished(cause: unknown): never {
  if (cause instanceof ObjectError)
    throw new SetupError(`the restore is unfinished: ${cause.message}`, 'run it again', { cause });
  if (!(cause instanceof RpcError || cause instanceof BookieError || cause instanceof LedgerError))
    throw cause;
  const problem = `the restore is unfinished, as a bookie failed to answer (${cause.message})`;
  throw new SetupError(problem, 'run it again', { cause });
}

/** Past every id that is known to have been given out. */
function horizonOf(ledgers: LedgerImage, objects: ObjectStock | undefined): number {
  return (objects?.found ?? []).reduce(
    (horizon, { ledgerId }) => Math.max(horizon, ledgerId + 1),
    ledgers.horizon,
  );
}

function planRestoration({ random }: Runtime, image: Image, horizon: number, margins: Margins): Restoration {
  const cluster = image.get(clusterRecord, CLUSTER_PATH);
  if (cluster?.id !== image.header.clusterId)
    throw new FormatError('MALFORMED', 'the backup holds no cluster');
  return {
    id: random.bytes(12).toString('hex'),
    firstLedgerId: horizon + margins.ledgerIds,
    firstEpoch: (cluster.restoration?.firstEpoch ?? 0) + margins.epochs,
  };
}
