import type { LedgerWriter } from '@varve/bookie';
import type { ErrandHost } from '../errand-host.ts';
import type { PartitionLog } from '../partition-log.ts';
import type { SegmentIndex } from '../segments/segment-index.ts';

/** What compaction needs of its partition. */
export interface CompactionHost extends ErrandHost {
  readonly log: PartitionLog;
  /** The lowest offset that a cursor may still need. */
  heldOffset(): number;
  /** Comes before compacted copies are deleted, for a restore's sake. The list will have nothing below `offset`. */
  release(offset: number): Promise<void>;
  /** The raw segments that it needs, or has replaced, are not what they were. */
  progressed(): void;
  /** Has the open segment closed, soon. */
  rollOver(): void;
}

/** What the parts of one partition's compaction share. */
export interface CompactionScene extends CompactionHost {
  readonly isStopped: boolean;
  /** Throws once the partition is being unloaded, or has failed. */
  checkRunning(): void;
  edit: SegmentIndex['edit'];
  createLedger(...given: Parameters<SegmentIndex['createLedger']>): Promise<LedgerWriter>;
}
