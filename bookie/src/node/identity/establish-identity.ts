import { change, clusterIdOf, type Records } from '@varve/metadata';
import { type Disk, type Runtime, SetupError } from '@varve/runtime';
import { type BookieId, identityPath, identityRecord } from '../../registry/bookie-records.ts';
import { type Directories, ENTRY_LOG_FOLDER, INDEX_FOLDER } from '../directories.ts';
import { isJournalFileName } from '../journal/journal-files.ts';
import { type DiskIdentity, readIdentity, writeIdentity } from './identity-file.ts';
import { meetOwnMetadata, noteRestoration } from './restored-metadata.ts';
import { setJournalAside } from './set-aside.ts';

/** Rejects if the name is another process's. Disks are `new` until they have an incarnation. */
export type NameCheck = (name: string, disks: 'new' | 'used') => Promise<void>;

export interface IdentityOptions {
  /** Kept on the disks. Random when they are new and none is given. */
  readonly name?: string;
  /** What empty disks do under a name that the cluster knows: take its next incarnation, or not start. */
  readonly whenWiped: 'rejoin' | 'refuse';
  /** One empty directory beside a used one is a disk that has been replaced, and not a mount that is missing. */
  readonly replaceLostDisk?: boolean;
  /** Called before anything is written under the name. */
  readonly checkNameIsFree?: NameCheck;
}

/** A bookie that may not rejoin has the only copy, so it must never be advised to empty its directories. */
const LAST_RESORT: Record<IdentityOptions['whenWiped'], string> = {
  rejoin: 'empty both directories to rejoin as a new incarnation',
  refuse: 'start with nothing stored, in a new --data-dir',
};

/**
 * Finds out who these locked directories speak for, or gives them an identity (D7). A first start takes
 * five steps, each of which can be repeated after a crash:
 *
 * 1. The data directory gets a name and a disk id, but no incarnation.
 * 2. Metadata binds the name's next incarnation to that disk id.
 * 3. The journal directory gets the whole identity.
 * 4. `format` creates whatever else a bookie cannot start without.
 * 5. The data directory gets the incarnation.
 */
export async function establishIdentity(
  runtime: Runtime,
  records: Records,
  directories: Directories,
  options: IdentityOptions,
  format: () => Promise<void>,
): Promise<{ id: BookieId; wiped: boolean }> {
  const { disk, random } = runtime;
  const lastResort = LAST_RESORT[options.whenWiped];
  await meetOwnMetadata(runtime, records, directories, options.whenWiped === 'rejoin');
  if (options.replaceLostDisk) await replaceLostDisk(runtime, records, directories, options);
  let identity = await readDirectories(disk, directories, lastResort);
  const clusterId = await clusterIdOf(records, random);
  if (identity) {
    checkBelongsHere(identity, clusterId, options, directories);
    if (identity.incarnation === undefined) await options.checkNameIsFree?.(identity.name, 'new');
  } else {
    if (options.name === '')
      throw new SetupError("the bookie's name is empty", 'give a name or leave it out');
    const name = options.name ?? `bookie-${random.bytes(6).toString('hex')}`;
    if (await records.getLatest(identityRecord, identityPath(name)))
      checkMayRejoin(name, options, directories);
    await options.checkNameIsFree?.(name, 'new');
    identity = { role: 'data', clusterId, name, diskId: random.bytes(16).toString('hex') };
    await writeIdentity(disk, directories.data, identity);
  }
  // A killed run may have renamed the identity into place without making that durable.
  await disk.syncDirectory(directories.data);

  if (identity.incarnation !== undefined) {
    await checkIsCurrent(records, identity, directories, options);
    await options.checkNameIsFree?.(identity.name, 'used');
    await noteRestoration(disk, records, directories, identity);
    return { id: { name: identity.name, incarnation: identity.incarnation }, wiped: false };
  }
  const incarnation = await claimIncarnation(records, identity, options, directories);
  await writeIdentity(disk, directories.journal, { ...identity, role: 'journal', incarnation });
  await format();
  await writeIdentity(disk, directories.data, { ...identity, incarnation });
  await noteRestoration(disk, records, directories, { ...identity, incarnation });
  const id = { name: identity.name, incarnation };
  const wiped = incarnation > 1;
  if (wiped)
    runtime.logger.warn(id, 'this bookie has none of its earlier data, and rejoins as a new incarnation');
  return { id, wiped };
}

/**
 * Makes a pair again of directories of which one is new. Without its journal, a bookie keeps its data and judges what
 * it may have lost as after damage (D5). Without its data, it is as good as wiped.
 */
async function replaceLostDisk(
  { disk, random, logger }: Runtime,
  records: Records,
  directories: Directories,
  options: IdentityOptions,
): Promise<void> {
  const { data, journal } = directories;
  const lastResort = LAST_RESORT[options.whenWiped];
  const ofData = await readIdentity(disk, data, 'data');
  const ofJournal = await readIdentity(disk, journal, 'journal');
  const survivor = ofData ?? ofJournal;
  if ((ofData && ofJournal) || survivor?.incarnation === undefined) return;
  checkBelongsHere(survivor, await clusterIdOf(records, random), options, directories);
  if (ofData) {
    await checkUnused(disk, journal, isJournalFileName, lastResort);
    await checkIsCurrent(records, ofData, directories, options);
    logger.warn({ journal }, 'the journal is new, so entries that were not flushed are left to repair');
    await writeIdentity(disk, journal, { ...ofData, role: 'journal' });
    return;
  }
  await checkUnused(disk, data, isDataFolder, lastResort);
  await options.checkNameIsFree?.(survivor.name, 'new');
  logger.warn({ data }, 'the data directory is new, so the journal is set aside');
  await setJournalAside(disk, journal);
}

/** The data directory's identity, once the two directories are known to be a pair. */
async function readDirectories(
  disk: Disk,
  { data, journal }: Directories,
  lastResort: string,
): Promise<DiskIdentity | undefined> {
  const ofData = await readIdentity(disk, data, 'data');
  const ofJournal = await readIdentity(disk, journal, 'journal');
  if (ofJournal && !ofData) {
    throw new SetupError(
      `${journal} is the journal of bookie ${ofJournal.name}, but ${data} has no identity`,
      `point --data-dir at that bookie's data, or ${lastResort}`,
    );
  }
  if (ofData?.incarnation !== undefined && !ofJournal) {
    throw new SetupError(
      `${data} is the data of bookie ${ofData.name}, but ${journal} has no identity`,
      `point --journal-dir at that bookie's journal, or ${lastResort}`,
    );
  }
  if (ofData && ofJournal && ofData.diskId !== ofJournal.diskId) {
    throw new SetupError(
      `${journal} is not the journal that belongs with ${data}`,
      'check --data-dir and --journal-dir',
    );
  }
  if (!ofData) await checkUnused(disk, data, isDataFolder, lastResort);
  if (!ofJournal) await checkUnused(disk, journal, isJournalFileName, lastResort);
  return ofData;
}

function isDataFolder(name: string): boolean {
  return name === INDEX_FOLDER || name === ENTRY_LOG_FOLDER;
}

async function checkUnused(
  disk: Disk,
  directory: string,
  isOurs: (name: string) => boolean,
  lastResort: string,
): Promise<void> {
  if (!(await disk.list(directory)).some(isOurs)) return;
  throw new SetupError(
    `${directory} holds a bookie's files but no identity`,
    `restore its identity.json, or ${lastResort}`,
  );
}

function checkBelongsHere(
  identity: DiskIdentity,
  clusterId: string,
  options: IdentityOptions,
  { data }: Directories,
): void {
  if (identity.clusterId !== clusterId) {
    throw new SetupError(
      `${data} belongs to cluster ${identity.clusterId}, but the metadata is that of cluster ${clusterId}`,
      options.whenWiped === 'rejoin'
        ? 'point --metadata at the right cluster, or use empty directories'
        : `restore the metadata that belongs with it, or ${LAST_RESORT.refuse}`,
    );
  }
  if (options.name !== undefined && options.name !== identity.name) {
    throw new SetupError(
      `${data} belongs to bookie ${identity.name}, not ${options.name}`,
      'start it under that name, or use empty directories',
    );
  }
}

function checkMayRejoin(name: string, options: IdentityOptions, { data }: Directories): void {
  if (options.whenWiped === 'rejoin') return;
  throw new SetupError(
    `the metadata knows bookie ${name}, but ${data} has none of its data`,
    "restore that bookie's directories, or start again with new metadata too",
  );
}

async function checkIsCurrent(
  records: Records,
  identity: DiskIdentity,
  { data }: Directories,
  { whenWiped }: IdentityOptions,
): Promise<void> {
  const lastResort = LAST_RESORT[whenWiped];
  const current = (await records.getLatest(identityRecord, identityPath(identity.name)))?.value;
  const held = `${data} holds incarnation ${identity.incarnation} of bookie ${identity.name}`;
  if (current?.diskId === identity.diskId && current.incarnation === identity.incarnation) return;
  if (!current) {
    throw new SetupError(
      `${held}, which the metadata does not know`,
      `restore the metadata that belongs with it, or ${lastResort}`,
    );
  }
  const caution =
    whenWiped === 'rejoin'
      ? 'first check `varve cluster status` for lost entries, of which these may hold the only copy, and only if repair is idle '
      : '';
  throw new SetupError(
    `${held}, but other disks have become incarnation ${current.incarnation}`,
    `start the bookie on those, or ${caution}${lastResort}`,
  );
}

async function claimIncarnation(
  records: Records,
  { name, diskId }: DiskIdentity,
  options: IdentityOptions,
  directories: Directories,
): Promise<number> {
  const path = identityPath(name);
  for (;;) {
    const known = await records.getLatest(identityRecord, path);
    if (known?.value.diskId === diskId) return known.value.incarnation;
    if (known) checkMayRejoin(name, options, directories);
    const incarnation = (known?.value.incarnation ?? 0) + 1;
    const claim = change.put(identityRecord, path, { incarnation, diskId }, known?.version);
    if (await records.tryCommit(path, [claim])) return incarnation;
  }
}
