import {
  KAFKA_LAYOUT,
  type Layout,
  NO_HEADERS,
  PULSAR_LAYOUT,
  Sink,
  type Split,
  type SplitRecord,
} from '@varve/protocol/table';
import { FormatError, MiB } from '@varve/runtime';
import type { LogEntry } from '../../entry.ts';
import { survives } from '../../removals.ts';
import { KEPT } from './envelope.ts';

/** A batch is converted whole, and its rows take several times this in memory. */
export const MAX_CONVERTED_BATCH_BYTES = 32 * MiB;
const USUAL_RECIPE_BYTES = 64;
const NOTHING = Buffer.alloc(0);

export const LAYOUTS: Record<LogEntry['format'], Layout> = { kafka: KAFKA_LAYOUT, pulsar: PULSAR_LAYOUT };

/** An entry on its way into a row group. */
export interface OpenedEntry extends Split {
  readonly entry: LogEntry;
  /** It changes if the entry does not come back exactly. */
  kept: (typeof KEPT)[keyof typeof KEPT];
  /** What must come back: its payload, uncompressed unless it is opaque. */
  readonly plain: Buffer;
  readonly compression: string;
  readonly recipe: Buffer;
  /** Why its records cannot be seen. */
  readonly opacity?: string;
}

/** It has a record for each offset from `truncatedOffset` on that a consumer would be given. */
export async function openEntry(entry: LogEntry, truncatedOffset: number): Promise<OpenedEntry> {
  // A redriven message is in the table already, from when it was first published.
  if (entry.kind === 'removed' || entry.kind === 'redriven')
    return { ...whole(entry), kept: KEPT.verbatim, records: [] };
  const opened = await split(entry);
  if (entry.firstOffset >= truncatedOffset) return opened;
  const records = opened.records.filter(({ index }) => entry.firstOffset + index >= truncatedOffset);
  return { ...opened, kept: KEPT.verbatim, records };
}

async function split(entry: LogEntry): Promise<OpenedEntry> {
  const layout = LAYOUTS[entry.format];
  try {
    const inflated = await layout.inflate(entry.payload, MAX_CONVERTED_BATCH_BYTES);
    if (typeof inflated === 'string') return opaque(entry, inflated);
    const recipe = new Sink(USUAL_RECIPE_BYTES);
    const { records, schemaVersion } = layout.split(inflated.plain, entry, recipe);
    if (!liesWithin(records, entry)) return opaque(entry, 'undecodable');
    const { plain, compression } = inflated;
    return { entry, kept: KEPT.split, plain, compression, recipe: recipe.written, records, schemaVersion };
  } catch (error) {
    if (!(error instanceof FormatError)) throw error;
    return opaque(entry, error.code === 'TOO_LARGE' ? 'too large' : 'undecodable');
  }
}

/** No row may have another entry's offset. */
function liesWithin(records: readonly SplitRecord[], { recordCount }: LogEntry): boolean {
  return records.every(({ index }, at) => index > (records[at - 1]?.index ?? -1) && index < recordCount);
}

function opaque(entry: LogEntry, opacity: string): OpenedEntry {
  const { timestamp, payload, recordCount } = entry;
  const indexes = Array.from({ length: recordCount }, (_, index) => index).filter((index) =>
    survives(entry, index),
  );
  const records = indexes.map((index, at) => ({
    index,
    timestamp,
    key: null,
    headers: NO_HEADERS,
    value: at === 0 ? payload : null,
  }));
  return { ...whole(entry), kept: KEPT.opaque, records, opacity };
}

function whole(entry: LogEntry): Pick<OpenedEntry, 'entry' | 'plain' | 'compression' | 'recipe'> {
  return { entry, plain: entry.payload, compression: 'none', recipe: NOTHING };
}
