import {
  type KeyedBatch,
  type KeyedRecord,
  type Opening,
  openKafkaBatch,
  openPulsarMessage,
} from '@varve/protocol/keyed';
import { asBuffer, FormatError, invariant, type Job, MiB } from '@varve/runtime';
import { readBlock } from '../block.ts';
import type { LogEntry } from '../entry.ts';
import { survivorsOf } from '../removals.ts';
import { BlockPacker, type PackedBlock } from './block-packer.ts';
import { KeySurvey } from './key-survey.ts';

/** The keys of a batch that would be larger than this uncompressed are not looked at. */
const MAX_OPENED_BYTES = 64 * MiB;

export interface SegmentRules {
  readonly firstOffset: number;
  readonly blockBytes: number;
  /** Entries that end by this have been deleted on request. */
  readonly truncatedOffset: number;
  /** Tombstones below this have expired. */
  readonly expiredOffset: number;
}

export interface SegmentEnding {
  readonly blocks: PackedBlock[];
  /** The offset of the last tombstone that it has kept to be dropped later, or -1. */
  readonly lastTombstone: number;
}

/** The part of one pass that runs in a worker: a survey of the new keys, and then each segment's records, oldest first. */
export class Sieve {
  private keys: KeySurvey | undefined;
  private surveyedTime = 0;
  private segment: { readonly rules: SegmentRules; readonly packer: BlockPacker } | undefined;
  private lastTombstone = -1;
  /** An entry whose keys cannot be seen may hold an old value of any, so every later tombstone stays (O6). */
  private hasPassedOpaque = false;

  begin({ tableBytes, seed }: { tableBytes: number; seed: number }): void {
    this.keys = new KeySurvey(tableBytes, seed);
  }

  /** Resolves to the first offset that there was no room for, if there was one. */
  async survey(block: Uint8Array): Promise<number | undefined> {
    invariant(this.keys, 'a pass has begun');
    for (const entry of entriesIn(block)) {
      let batch = open(entry);
      if (batch instanceof Promise) batch = await reopen(entry, batch);
      if (batch && !this.keys.add(entry, batch)) return entry.firstOffset;
      this.surveyedTime = entry.appendTime;
    }
    return undefined;
  }

  /** @param now if the survey has reached the end of the log */
  firstUnfinished({ now }: { now: number | undefined }): number | undefined {
    return this.keys?.firstUnfinished(now ?? this.surveyedTime);
  }

  spareUnfinished(_: undefined): void {
    this.keys?.spareUnfinished();
  }

  beginSegment(rules: SegmentRules): void {
    this.segment = { rules, packer: new BlockPacker(rules.firstOffset, rules.blockBytes) };
    this.lastTombstone = -1;
  }

  async sift(block: Uint8Array): Promise<PackedBlock[]> {
    invariant(this.segment, 'a segment has begun');
    const { rules, packer } = this.segment;
    for (const entry of entriesIn(block)) {
      packer.appendTime ||= entry.appendTime;
      if (entry.endOffset <= rules.truncatedOffset) continue;
      let batch = open(entry);
      if (batch instanceof Promise) batch = await reopen(entry, batch);
      this.hasPassedOpaque ||= !batch;
      const kept = batch ? this.keptOf(entry, batch, rules) : [];
      if (!batch || (kept.length > 0 && kept.length === batch.records.length)) packer.add(entry);
      else if (kept.length > 0) for (const part of await thinned(entry, batch, kept)) packer.add(part);
      packer.appendTime = entry.appendTime;
    }
    return packer.take();
  }

  endSegment({ endOffset, lastAppendTime }: { endOffset: number; lastAppendTime: number }): SegmentEnding {
    invariant(this.segment, 'a segment has begun');
    const { packer } = this.segment;
    packer.appendTime = Math.max(packer.appendTime, lastAppendTime);
    return { blocks: packer.finish(endOffset), lastTombstone: this.lastTombstone };
  }

  finish(_: undefined): void {
    this.keys?.release();
    this.keys = undefined;
  }

  private keptOf(entry: LogEntry, batch: KeyedBatch, rules: SegmentRules): KeyedRecord[] {
    const latest = this.keys?.latestAmong(entry, batch) ?? batch.records;
    return latest.filter((record) => {
      if (!record.isTombstone || record.keySize < 0 || this.hasPassedOpaque) return true;
      const offset = entry.firstOffset + record.index;
      if (offset >= rules.expiredOffset) this.lastTombstone = offset;
      return offset >= rules.expiredOffset;
    });
  }
}

export const SIEVE_JOB: Job<Sieve> = { name: 'compaction', create: () => new Sieve() };

function entriesIn(block: Uint8Array): readonly LogEntry[] {
  return readBlock(asBuffer(block)).entries;
}

function open({ format, payload }: LogEntry): Opening {
  try {
    return (format === 'kafka' ? openKafkaBatch : openPulsarMessage)(payload, MAX_OPENED_BYTES);
  } catch (error) {
    if (error instanceof FormatError) return undefined;
    throw error;
  }
}

async function reopen(entry: LogEntry, loading: Promise<unknown>): Promise<KeyedBatch | undefined> {
  await loading;
  const batch = open(entry);
  invariant(!(batch instanceof Promise), 'a codec is loaded once');
  return batch;
}

async function thinned(
  entry: LogEntry,
  batch: KeyedBatch,
  kept: readonly KeyedRecord[],
): Promise<LogEntry[]> {
  return (await batch.thin(kept)).map(({ firstIndex, count, kept, payload }) => ({
    ...entry,
    firstOffset: entry.firstOffset + firstIndex,
    endOffset: entry.firstOffset + firstIndex + count,
    recordCount: count,
    survivors: survivorsOf(count, kept),
    payload,
  }));
}
