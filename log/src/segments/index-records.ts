import { encodeName, type RecordType } from '@varve/metadata';
import { crc32c } from '@varve/runtime';
import { z } from 'zod';
import { sourceMarksSchema } from '../source-table/source-records.ts';
import { bytesOf, NO_TIMESTAMP, segmentSchema } from './segment.ts';

const PARTITION_FOLDERS = 4096;

const tierSchema = z.object({
  /** Every kept segment below this has an object. */
  copiedOffset: z.int().nonnegative(),
  /** While the partition is tiered: segments from here on are copied as they close, and earlier ones at a pace. */
  freshOffset: z.int().nonnegative().optional(),
  /** An operator has asked for the segments below this to be offloaded, whatever the storage class. */
  requestedOffset: z.int().nonnegative().optional(),
  /** No kept segment below this has a ledger. */
  localOffset: z.int().nonnegative(),
  /** Of the kept segments that have an object, and of those that have nothing else. */
  copiedBytes: z.int().nonnegative(),
  remoteBytes: z.int().nonnegative(),
  /** The keys of objects that are being written. Each is here before its first byte is sent. */
  uploads: z.array(z.string()),
});

/** How far a partition's segments have got on their way to the object store. */
export type Tier = z.infer<typeof tierSchema>;
export const EMPTY_TIER: Tier = {
  copiedOffset: 0,
  localOffset: 0,
  copiedBytes: 0,
  remoteBytes: 0,
  uploads: [],
};

const lossFields = {
  /** Offsets that are on record as lost, and that every reader passes over. In order, and no two touch. */
  gaps: z.array(z.object({ firstOffset: z.int().nonnegative(), endOffset: z.int().positive() })).optional(),
  /** The blocks that held them, where a segment remains: a ledger, and a first and a last entry. In order. */
  lostBlocks: z.array(z.tuple([z.int(), z.int(), z.int()])).optional(),
};

const compactedSegmentSchema = segmentSchema.extend({
  /** From the ledger counter, and its ledger's id if it had one. Of two that overlap, the greater is the newer. */
  serial: z.int(),
});
export type CompactedSegment = z.infer<typeof compactedSegmentSchema>;

const compactedSchema = z.object({
  /** They hold what is left of the offsets below `endOffset`. Merging bounds their number, so they need no pages. */
  segments: z.array(compactedSegmentSchema),
  endOffset: z.int().nonnegative(),
  /** They take the place of the raw segments, for every reader. Otherwise they are only for those who ask. */
  isHistory: z.boolean(),
  /** Compaction goes on until it has got this far, whoever owns the partition. */
  goalOffset: z.int().nonnegative(),
  /** The tombstones from each offset up to the next were compacted at that time, and have not expired. */
  tombstones: z.array(z.object({ firstOffset: z.int().nonnegative(), at: z.int() })),
  /** The copies of a segment that is being written. They are here before they exist. */
  writing: z.object({ ledgerId: z.int().optional(), key: z.string().optional() }).optional(),
  ...lossFields,
});

/** A partition's second list of segments. */
export type Compacted = z.infer<typeof compactedSchema>;
export const NOT_COMPACTED: Compacted = {
  segments: [],
  endOffset: 0,
  isHistory: false,
  goalOffset: 0,
  tombstones: [],
};

/** What either list has on record as lost. */
export type Losses = Pick<Compacted, keyof typeof lossFields>;

const tableMarksSchema = z.object({
  /** For the table's keeper, which may be at any broker. A restore does not always find them. */
  settings: z.object({ freshnessMs: z.int(), snapshotMs: z.int(), delta: z.boolean() }).optional(),
  /** Every kept raw segment below this has a Parquet file. */
  convertedOffset: z.int().nonnegative(),
  /** The pages below this have no more files to merge. */
  mergedOffset: z.int().nonnegative(),
});

/** Where a partition stands that has been part of a table. */
export type TableMarks = z.infer<typeof tableMarksSchema>;

const headSchema = z.object({
  /** Offsets below this have been deleted. */
  startOffset: z.int().nonnegative(),
  /** The end of the closed segments, and the size of those that are kept. */
  endOffset: z.int().nonnegative(),
  bytes: z.int().nonnegative(),
  /** The greatest in any closed segment, kept or not. */
  greatestTimestamp: z.int(),
  /** The older closed segments are in the pages numbered from `firstPage` up to `endPage`. */
  firstPage: z.int().nonnegative(),
  endPage: z.int().nonnegative(),
  /** Rises whenever a page is rewritten, so that nobody goes by one that they read before. */
  pageRevision: z.int().positive().optional(),
  recent: z.array(segmentSchema),
  /** In order. One is written to only when all of those before it are confirmed (L10). */
  openLedgers: z.array(z.int()),
  /** Small state that was moved here from the state log on unloading: names and base64 values. */
  folded: z.array(z.tuple([z.string(), z.base64()])),
  /** Offsets below this are hidden, and their segments are deleted as soon as all of each is. */
  truncatedOffset: z.int().nonnegative().optional(),
  /** Nothing more will be appended. */
  terminated: z.boolean().optional(),
  producerEpoch: z.int().nonnegative().optional(),
  /** Set while the commit log has the end of the log: the position there of the record that opened the partition. */
  openingId: z.int().positive().optional(),
  /** Rises whenever slices become a segment, or segments get another object. Either can replace several by one. */
  filings: z.int().positive().optional(),
  ...lossFields,
  tier: tierSchema.optional(),
  compacted: compactedSchema.optional(),
  table: tableMarksSchema.optional(),
  source: sourceMarksSchema.optional(),
});

/** A partition's record. Its size does not grow with the partition's history. */
export type Head = z.infer<typeof headSchema>;
export const headRecord: RecordType<Head> = { name: 'partition', format: 1, schema: headSchema };

export const EMPTY_HEAD: Head = {
  startOffset: 0,
  endOffset: 0,
  bytes: 0,
  greatestTimestamp: NO_TIMESTAMP,
  firstPage: 0,
  endPage: 0,
  recent: [],
  openLedgers: [],
  folded: [],
};

/** The lowest offset that can be read from the raw segments. */
export function visibleStartOf({ startOffset, truncatedOffset = 0 }: Head): number {
  return Math.max(startOffset, truncatedOffset);
}

/** The lowest offset that can be read without asking for the compacted segments. */
export function logStartOf(head: Head): number {
  const oldest = head.compacted?.isHistory ? head.compacted.segments[0] : undefined;
  const startOffset = Math.min(head.startOffset, oldest?.firstOffset ?? head.startOffset);
  return Math.max(startOffset, head.truncatedOffset ?? 0);
}

/** Whether the log may go on beyond its segments, on a ledger or in the commit log. */
export function isOpenEnded({ openLedgers, openingId }: Head): boolean {
  return openLedgers.length > 0 || openingId !== undefined;
}

/** Of both lists. */
export function closedBytesOf({ bytes, compacted }: Head): number {
  return bytes + bytesOf(compacted?.segments ?? []);
}

const pageSchema = z.object({
  /** The head's values when the page was cut. They never fall from page to page, so pages can be bisected. */
  endOffset: z.int(),
  greatestTimestamp: z.int(),
  segments: z.array(segmentSchema),
});

/** Only its segments' copies ever change, and neighbours merge. Those of its segments that end at or before the start offset are deleted. */
export type Page = z.infer<typeof pageSchema>;
export const pageRecord: RecordType<Page> = { name: 'segment page', format: 1, schema: pageSchema };

export function headPath(partitionKey: string): string {
  return `/partitions/${crc32c(Buffer.from(partitionKey)) % PARTITION_FOLDERS}/${encodeName(partitionKey)}`;
}

export function pagePath(head: string, page: number): string {
  return `${head}/${Math.floor(page / 10_000)}/${page}`;
}

// These match what `headPath` and `pagePath` give.
export const HEAD_PATHS = /^\/partitions\/\d+\/[^/]+$/;
export const PAGE_PATHS = /^\/partitions\/\d+\/[^/]+\/\d+\/\d+$/;
