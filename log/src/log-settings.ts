import type { Quorums } from '@varve/bookie';

export interface LogSettings {
  readonly quorums: Quorums;
  /** A segment closes once it is this large, or its first entry is this old. */
  readonly segmentBytes: number;
  readonly segmentMs: number;
  /** `Infinity` keeps for ever. Neither limit deletes what a cursor still needs. */
  readonly retentionMs: number;
  readonly retentionBytes: number;
  /** As those two, for the ledger of a segment that has an object. No cursor holds that back. */
  readonly localRetentionMs: number;
  readonly localRetentionBytes: number;
  /** Whether segments are copied to the object store as they close. */
  readonly tiered: boolean;
  /** Whether entries go to shared objects, and not to ledgers. */
  readonly diskless: boolean;
  /** A cursor is moved past what is older than this, or further than this from the end. */
  readonly backlogMs: number;
  readonly backlogBytes: number;
  /** Whether producers' sequence numbers are kept. */
  readonly deduplicates: boolean;
  readonly compaction: CompactionSettings;
  /** Set if its segments' objects are to be Parquet files of a table. */
  readonly table?: TableSettings | undefined;
  /** Set, for all of its life, if its records are the rows of another engine's table. It is then neither tiered nor compacted. */
  readonly source?: SourceSettings | undefined;
}

export interface SourceSettings {
  /** Of the table's folder, or of the table in a REST catalog. */
  readonly url: string;
  readonly pollMs: number;
  /** Whether snapshots that delete or overwrite are passed over. Otherwise following stops at one. */
  readonly skipsChanges: boolean;
  /** The id of a snapshot to go on after. */
  readonly after?: string | undefined;
}

export interface TableSettings {
  readonly freshnessMs: number;
  /** How long a snapshot is offered after the next has come. Its files stay as long again. */
  readonly snapshotMs: number;
  /** Whether a Delta Lake log is kept too. */
  readonly delta: boolean;
}

export interface CompactionSettings {
  /** The compacted segments take the place of the raw ones, and the lags and the ratio say when. */
  readonly byPolicy: boolean;
  readonly minLagMs: number;
  readonly maxLagMs: number;
  readonly minDirtyRatio: number;
  /** How long a tombstone stays once it has been compacted. */
  readonly tombstoneMs: number;
  /** With or without a policy, all is compacted whenever this much has not been. */
  readonly thresholdBytes: number;
  /** No record is removed, and no raw segment gives way. */
  readonly isPaused: boolean;
}

export const NO_COMPACTION: CompactionSettings = {
  byPolicy: false,
  minLagMs: 0,
  maxLagMs: Number.POSITIVE_INFINITY,
  minDirtyRatio: 0.5,
  tombstoneMs: 86_400_000,
  thresholdBytes: Number.POSITIVE_INFINITY,
  isPaused: false,
};
