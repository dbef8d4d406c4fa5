import type { KeyValueChange } from '@varve/runtime';
import { type IndexStore, put } from './index-store.ts';
import { keyOf } from './keys.ts';

export interface ScrubProgress {
  /** When the last pass began, by the wall clock. */
  readonly startedAtMs: number;
  /** Where that pass goes on. Missing once it is over. */
  readonly next?: { readonly logId: number; readonly offset: number };
}

const KEY = keyOf('scrub');

export function putScrubProgress({ startedAtMs, next }: ScrubProgress): KeyValueChange {
  return put(KEY, next ? [startedAtMs, next.logId, next.offset] : [startedAtMs]);
}

/** A damaged record reads as a pass that is long overdue. */
export async function readScrubProgress(store: IndexStore): Promise<ScrubProgress | undefined> {
  const record = await store.get(KEY);
  if (!record) return undefined;
  const { fields } = record;
  const startedAtMs = fields?.next() ?? 0;
  if (!fields?.hasMore) return { startedAtMs };
  return { startedAtMs, next: { logId: fields.next(), offset: fields.next() } };
}
