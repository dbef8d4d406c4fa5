import { type CompactionProgress, NEVER_COMPACTED, NOTHING_STORED, type TierProgress } from '@varve/log';
import type { TopicSettings } from '../catalog/topic-settings.ts';
import type { ServedPartition } from '../topics/served-partition.ts';

export interface CompactionStats extends CompactionProgress {
  /** Why it is not getting on. */
  readonly failure?: string | undefined;
}

export interface StorageStats extends TierProgress {
  readonly class: TopicSettings['storage.class'];
  /** Whether closed segments are waiting to be copied. */
  readonly isCopying: boolean;
  /** Why they are not getting to the object store, or off the bookies. */
  readonly failure?: string | undefined;
  readonly compaction: CompactionStats;
}

export function storageStats({ owned, info }: ServedPartition): StorageStats {
  const progress = owned?.tierProgress ?? NOTHING_STORED;
  const storageClass = info.settings['storage.class'];
  return {
    ...progress,
    class: storageClass,
    // The index hears of a change of class a moment later.
    isCopying: (storageClass === 'ledger' ? progress.waitingBytes : progress.uncopiedBytes) > 0,
    failure: owned?.tieringFailure?.message,
    compaction: {
      ...(owned?.compactionProgress ?? NEVER_COMPACTED),
      failure: owned?.compactionFailure?.message,
    },
  };
}
