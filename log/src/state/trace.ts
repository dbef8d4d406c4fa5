import { FormatError, unknownVersion } from '@varve/runtime';
import { z } from 'zod';
import type { IndexedLog } from '../log.ts';
import { objectCopyOf } from '../segments/segment.ts';
import type { StateChange, StateTable } from './state-table.ts';

// A version byte, and then JSON.
const NAME = 'trace';
const VERSION = 1;

const traceSchema = z.object({
  /** The raw segments below this were deleted on purpose, or were about to be. */
  startOffset: z.int().nonnegative(),
  endOffset: z.int().nonnegative(),
  /** The ledgers below this were deleted, or were about to be, since objects hold their segments. */
  localOffset: z.int().positive().optional(),
  /** Set while there are compacted segments. What they lack below `firstOffset` was deleted, or was about to be. */
  compacted: z
    .object({ firstOffset: z.int().nonnegative(), isHistory: z.boolean(), hasObjects: z.boolean() })
    .optional(),
  /** It was in the commit log, or was about to be. */
  isDiskless: z.literal(true).optional(),
  /** Each cursor's name and mark. */
  marks: z.array(z.tuple([z.string(), z.int().nonnegative()])),
});

/**
 * A trim or an unload leaves facts in a partition's record that no ledger has any longer. The trace keeps the
 * gist of them on the bookies, and only a restore reads it.
 */
export type Trace = z.infer<typeof traceSchema>;

/** What a partition has been about to delete. Each trace keeps all of these, since any deletion may be under way. */
export interface Released {
  readonly startOffset: number;
  readonly localOffset: number;
  readonly compactedOffset: number;
}

export function traceOf(
  log: IndexedLog,
  released: Released,
  marks: Trace['marks'],
  isDiskless: boolean,
): Trace {
  const { firstOffset, list } = log.compacted;
  const hasObjects = list.segments.some(objectCopyOf) || list.writing?.key !== undefined;
  const compacted = {
    firstOffset: Math.max(firstOffset ?? 0, released.compactedOffset),
    isHistory: list.isHistory,
    hasObjects,
  };
  return {
    startOffset: Math.max(log.startOffset, released.startOffset),
    endOffset: log.endOffset,
    localOffset: Math.max(log.index.head.tier?.localOffset ?? 0, released.localOffset) || undefined,
    compacted: firstOffset === undefined ? undefined : compacted,
    isDiskless: isDiskless || undefined,
    marks,
  };
}

export function traceChange(partitionKey: string, trace: Trace): StateChange {
  const key = { scope: partitionKey, name: NAME };
  if (trace.endOffset === 0 && trace.marks.length === 0 && !trace.isDiskless)
    return { kind: 'delete', ...key, bytes: Buffer.alloc(0) };
  const bytes = Buffer.concat([Buffer.of(VERSION), Buffer.from(JSON.stringify(trace))]);
  return { kind: 'put', ...key, bytes };
}

/** An owner never reads the trace, but would write over one of a newer format. */
export function checkTraceVersion(table: StateTable, partitionKey: string): void {
  const [version = VERSION] = storedTrace(table, partitionKey) ?? [];
  if (version !== VERSION) throw unknownVersion("a partition's trace", version, VERSION);
}

export function traceIn(table: StateTable, partitionKey: string): Trace | undefined {
  checkTraceVersion(table, partitionKey);
  const bytes = storedTrace(table, partitionKey);
  if (!bytes) return undefined;
  try {
    return traceSchema.parse(JSON.parse(bytes.toString('utf8', 1)));
  } catch (cause) {
    throw new FormatError('MALFORMED', "a partition's trace is malformed", { cause });
  }
}

function storedTrace(table: StateTable, partitionKey: string): Buffer | undefined {
  return table.valuesIn(partitionKey).get(NAME)?.[0];
}
