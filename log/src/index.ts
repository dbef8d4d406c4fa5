export * from './audit/missing-copies.ts';
export * from './audit/orphans.ts';
export * from './bundle-storage.ts';
export * from './compaction/compactor.ts';
export { type CompactionProgress, NEVER_COMPACTED } from './compaction/progress.ts';
export { SIEVE_JOB } from './compaction/sieve.ts';
export * from './cursors/cursor.ts';
export type { Cursors } from './cursors/cursors.ts';
export type { FailureCounts, Failures } from './cursors/failure-counts.ts';
export { CommitLog } from './diskless/commit-log.ts';
export { Diskless, type DisklessReading } from './diskless/diskless.ts';
export type { FilingRound } from './diskless/filing.ts';
export { type FilingGroup, filingGroupsOf, isCheapestToFile } from './diskless/filing-groups.ts';
export type { Opening } from './diskless/opening.ts';
export * from './diskless/tuning.ts';
export type { Entrance } from './entrance.ts';
export {
  type LogEntry,
  MAX_ENTRY_PAYLOAD_BYTES,
  MAX_ENTRY_RECORDS,
  type NewEntry,
  type ProducerStamp,
  type Span,
} from './entry.ts';
export { Errand, type Step } from './errand.ts';
export type { Extent } from './extent.ts';
export { FollowedLog } from './following/followed-log.ts';
export { gapAt } from './gaps.ts';
export type { Glance } from './glance.ts';
export { type Views, viewsOf } from './layered-log.ts';
export { PLACES, type Stretch } from './layout.ts';
export type { Log } from './log.ts';
export * from './log-context.ts';
export { LogError } from './log-error.ts';
export * from './log-settings.ts';
export { MemoryLog } from './memory-log.ts';
export * from './objects/bucket.ts';
export { noObjectStore } from './objects/store-marker.ts';
export type { Pace } from './pace.ts';
export type { Partition, PartitionOptions } from './partition.ts';
export type { AppendableLog } from './partition-log.ts';
export type { Idempotence } from './producers/idempotent-producers.ts';
export type { Sequences } from './producers/producer-sequences.ts';
export { type CacheSizes, DEFAULT_CACHE_SIZES, LogCache } from './reading/log-cache.ts';
export { LONGEST_REMOVAL, survives } from './removals.ts';
export type { Hole } from './salvage/chain.ts';
export { ChainStock } from './salvage/chain-stock.ts';
export * from './salvage/log-image.ts';
export { clustersIn, hadObjectStore, ObjectStock } from './salvage/object-stock.ts';
export * from './salvage/partition-damage.ts';
export * from './salvage/state-damage.ts';
export { notAllowed } from './source-table/allowed-files.ts';
export { SOURCE_JOB } from './source-table/job.ts';
export { isWithin, plainLocation } from './source-table/locations.ts';
export * from './source-table/source-tables.ts';
export type { GroupStore } from './state/group-store.ts';
export { isPartitionScope } from './state/scopes.ts';
export * from './table/catalog-entry.ts';
export { loadTableCode } from './table/loading.ts';
export { PARQUET_JOB } from './table/parquet/job.ts';
export type { TopicSchema } from './table/parquet/plan.ts';
export { definitionSchema } from './table/schema-definition.ts';
export * from './table/tables.ts';
export { NOTHING_STORED, type TierProgress } from './tiering/progress.ts';
export type { AppendReceiver } from './writing/appender.ts';
