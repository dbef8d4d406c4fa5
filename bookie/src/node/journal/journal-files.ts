import type { Disk } from '@varve/runtime';

export const RUN_SECRET_BYTES = 16;

/**
 * The journal of one run of the process: a ring of files. A generation is one pass over one file, and its
 * stamp is the run's secret followed by its number, so no two passes share a stamp (D4).
 */
export interface JournalRun {
  /** Random, and never sent to anyone, so that no payload can pass for a group. */
  readonly secret: Buffer;
  readonly fileCount: number;
}

/** A point between two groups. */
export interface JournalPosition {
  readonly generation: number;
  readonly offset: number;
  /** Of the next group. Groups are numbered through the run, so a lost one leaves a gap. */
  readonly sequence: number;
}

export const START_OF_RUN: JournalPosition = { generation: 0, offset: 0, sequence: 0 };

export function isJournalFileName(name: string): boolean {
  return /^\d+\.journal$/.test(name);
}

function fileName(slot: number): string {
  return `${slot}.journal`;
}

export function journalFilePath(directory: string, run: JournalRun, generation: number): string {
  return `${directory}/${fileName(generation % run.fileCount)}`;
}

/** Creates the ring's missing files, empty, so that replay can tell a lost file from an unused one. */
export async function createJournalFiles(disk: Disk, directory: string, fileCount: number): Promise<void> {
  const present = await disk.list(directory);
  for (let slot = 0; slot < fileCount; slot++) {
    if (present.includes(fileName(slot))) continue;
    const file = await disk.open(`${directory}/${fileName(slot)}`, { create: true });
    await file.close();
  }
  await disk.syncDirectory(directory);
}

/** Gives back the space of a file that no checkpoint needs. There is a file of that name at every moment. */
export async function emptyJournalFile(disk: Disk, directory: string, slot: number): Promise<void> {
  const draftPath = `${directory}/empty.new`;
  const draft = await disk.open(draftPath, { create: true });
  await draft.close();
  await disk.rename(draftPath, `${directory}/${fileName(slot)}`);
  await disk.syncDirectory(directory);
}

/** Empties the files that an earlier run left larger than they now should be. No checkpoint may name them. */
export async function emptyLargeJournalFiles(
  disk: Disk,
  directory: string,
  fileBytes: number,
): Promise<void> {
  for (const name of (await disk.list(directory)).filter(isJournalFileName)) {
    const { usedBytes } = await disk.space(`${directory}/${name}`);
    if (usedBytes > fileBytes) await emptyJournalFile(disk, directory, Number.parseInt(name, 10));
  }
}

/** Removes what is left of a larger ring, which no checkpoint may name any more. */
export async function removeSpareJournalFiles(
  disk: Disk,
  directory: string,
  fileCount: number,
): Promise<void> {
  for (const name of (await disk.list(directory)).filter(isJournalFileName)) {
    if (Number.parseInt(name, 10) >= fileCount) await disk.remove(`${directory}/${name}`);
  }
}
