import type { Quorums } from '@varve/bookie';

export interface LogSettings {
  readonly quorums: Quorums;
  /** A segment closes once it is this large, or its first entry is this old. */
  readonly segmentBytes: number;
  readonly segmentMs: number;
  /** `Infinity` keeps for ever. Neither limit deletes what a cursor still needs. */
  readonly retentionMs: number;
  readonly retentionBytes: number;
}
