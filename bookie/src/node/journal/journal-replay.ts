import { BLOCK_BYTES, type Disk } from '@varve/runtime';
import { readIfPresent } from '../whole-file.ts';
import { type JournalPosition, type JournalRun, journalFilePath } from './journal-files.ts';
import { groupAt, MARK_BYTES, markAt, stampAt } from './journal-group.ts';
import type { JournalRecord } from './journal-record.ts';

/** What a replay found besides valid groups. */
export interface Findings {
  /** A file of the ring is gone, or ends before the checkpoint. */
  fileLost: boolean;
  /** A file holds a generation that the checkpoint does not allow yet, so the checkpoint is out of date. */
  overwritten: boolean;
  /** A group is invalid or gone though a later one was started, which proves that it was acknowledged. */
  groupLost: boolean;
  /** A stamp follows the last valid group. */
  invalidTail: boolean;
}

/**
 * Hands every valid group after `from` to `replay`, in order. It searches every block of the ring rather
 * than stop at the first invalid one, since that may be damage with acknowledged groups behind it (D5).
 */
export async function replayJournal(
  disk: Disk,
  directory: string,
  run: JournalRun,
  from: JournalPosition,
  replay: (records: readonly JournalRecord[]) => Promise<void>,
): Promise<Findings> {
  const findings: Findings = { fileLost: false, overwritten: false, groupLost: false, invalidTail: false };
  let nextSequence = from.sequence;

  for (let generation = from.generation; generation < from.generation + run.fileCount; generation++) {
    const file = await readIfPresent(disk, journalFilePath(directory, run, generation));
    let offset = generation === from.generation ? from.offset : 0;
    if (!file || file.length < offset) {
      findings.fileLost = true;
      continue;
    }
    const firstMark = markAt(file, 0, run.secret);
    if (firstMark && firstMark.generation > generation) findings.overwritten = true;

    while (offset < file.length) {
      const group = groupAt(file, offset, run.secret, generation);
      if (group) {
        if (group.sequence !== nextSequence) findings.groupLost = true;
        findings.invalidTail = false;
        await replay(group.records);
        nextSequence = group.sequence + 1;
        offset += group.bytes;
        continue;
      }
      for (const position of [offset, offset + BLOCK_BYTES - MARK_BYTES]) {
        if (stampAt(file, position, run.secret) !== generation) continue;
        findings.invalidTail = true;
        const mark = markAt(file, position, run.secret);
        if (mark && mark.sequence > nextSequence) findings.groupLost = true;
      }
      offset += BLOCK_BYTES;
    }
  }
  return findings;
}
