import type { KeyValueChange } from '@varve/runtime';
import { type JournalPosition, type JournalRun, RUN_SECRET_BYTES } from '../journal/journal-files.ts';
import { type IndexStore, put, unusableIndex } from './index-store.ts';
import { keyOf } from './keys.ts';

/** How much of the journal the entry logs and the index make unnecessary. */
export interface Checkpoint {
  /** Counts the starts of this bookie. */
  readonly runNumber: number;
  /** Where replay starts. Missing after a clean stop, when there is nothing to replay. */
  readonly journal?: { readonly run: JournalRun; readonly position: JournalPosition };
}

const KEY = keyOf('checkpoint');

export function putCheckpoint({ runNumber, journal }: Checkpoint): KeyValueChange {
  if (!journal) return put(KEY, [runNumber]);
  const { generation, offset, sequence } = journal.position;
  return put(KEY, [runNumber, generation, offset, sequence, journal.run.fileCount, ...journal.run.secret]);
}

export async function readCheckpoint(store: IndexStore): Promise<Checkpoint> {
  const fields = (await store.get(KEY))?.fields;
  if (!fields) throw unusableIndex('its checkpoint');
  const runNumber = fields.next();
  if (!fields.hasMore) return { runNumber };
  const position = { generation: fields.next(), offset: fields.next(), sequence: fields.next() };
  const fileCount = fields.next();
  const secret = Buffer.from(Array.from({ length: RUN_SECRET_BYTES }, () => fields.next()));
  return { runNumber, journal: { run: { secret, fileCount }, position } };
}
