import { change, type Records, type RecordType, type Versioned } from '@varve/metadata';
import { z } from 'zod';

export const REPAIR_PAUSE_PATH = '/repair-pause';

/** In milliseconds since the epoch. */
const pauseSchema = z.object({ since: z.int(), until: z.int().optional() });
export type RepairPause = z.infer<typeof pauseSchema>;

/**
 * Repair is paused for as long as this exists. The first bookie to see `until` pass removes it, so clocks that
 * differ cannot make the bookies disagree. It is not part of the agenda, which an older build would rewrite without it.
 */
export const pauseRecord: RecordType<RepairPause> = { name: 'repair pause', format: 1, schema: pauseSchema };

export function readRepairPause(records: Records): Promise<Versioned<RepairPause> | undefined> {
  return records.get(pauseRecord, REPAIR_PAUSE_PATH);
}

/** A pause that is in force keeps its start, and takes the new end. With no duration it has none. */
export async function pauseRepair(records: Records, now: number, durationMs?: number): Promise<RepairPause> {
  const until = durationMs === undefined ? undefined : Math.round(now + durationMs);
  for (;;) {
    const known = await records.getLatest(pauseRecord, REPAIR_PAUSE_PATH);
    const pause = { since: known?.value.since ?? Math.round(now), until };
    const pausing = change.put(pauseRecord, REPAIR_PAUSE_PATH, pause, known?.version);
    if (await records.tryCommit(REPAIR_PAUSE_PATH, [pausing])) return pause;
  }
}

/** Resolves to whether it was paused. */
export function resumeRepair(records: Records): Promise<boolean> {
  return removeIf(records, () => true);
}

/** It reads afresh, since the pause may have been made longer. */
export async function endRepairPauseIfDue(records: Records, now: number): Promise<void> {
  await removeIf(records, ({ until }) => until !== undefined && until <= now);
}

async function removeIf(records: Records, isOver: (pause: RepairPause) => boolean): Promise<boolean> {
  for (let wasFound = false; ; wasFound = true) {
    const known = await records.getLatest(pauseRecord, REPAIR_PAUSE_PATH);
    if (!known) return wasFound;
    if (!isOver(known.value)) return false;
    const removal = change.delete(REPAIR_PAUSE_PATH, known.version);
    if (await records.tryCommit(REPAIR_PAUSE_PATH, [removal])) return true;
  }
}
