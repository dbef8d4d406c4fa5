import type { LogContext, LogEntry } from '@varve/log';
import type { Catalog } from './catalog/catalog.ts';
import type { TopicName } from './catalog/names.ts';
import type { PartitionInfo } from './catalog/partition-info.ts';
import type { TopicListWatches } from './catalog/topic-list-watch.ts';
import type { TaskStatus } from './connectors/task.ts';
import type { RateLimits } from './limits/rate-limits.ts';
import type { StorageCaps } from './limits/storage-caps.ts';
import type { Batches } from './messages/batches.ts';
import type { KafkaBatches } from './messages/kafka-batches.ts';
import type { PulsarEntries } from './messages/pulsar-entries.ts';
import type { SchemaRegistry } from './schemas/schema-registry.ts';
import type { IdlePool } from './topics/idle-pool.ts';
import type { LoadTurns } from './topics/load-turns.ts';
import type { Meter } from './topics/traffic.ts';

export interface DeadLetter {
  readonly from: PartitionInfo;
  readonly subscription: string;
  /** One message, one chunk, or a batch that does not come apart. */
  readonly entry: LogEntry;
  readonly deliveries: number;
  /** Shared by the chunks of one message. */
  readonly copyId: string | undefined;
}

export interface BrokerObserver {
  /** A batch has been stored, this long after it arrived. */
  published(elapsedMs: number): void;
}

export interface BrokerContext extends LogContext {
  readonly catalog: Catalog;
  readonly schemas: SchemaRegistry;
  readonly topicLists: TopicListWatches;
  readonly loads: LoadTurns;
  readonly idle: IdlePool;
  readonly rates: RateLimits;
  readonly caps: StorageCaps;
  readonly batches: Batches;
  readonly kafkaBatches: KafkaBatches;
  readonly pulsarEntries: PulsarEntries;
  /** Of all partitions, since the broker started. */
  readonly totals: { readonly published: Meter; readonly delivered: Meter };
  readonly observer: BrokerObserver | undefined;
  /** Resolves when it is stored, whichever broker owns the dead-letter topic. */
  sendDeadLetter(letter: DeadLetter): Promise<void>;
  /** Of a connector's task for a partition that this broker owns. */
  taskStatusOf(connectorId: string, partition: TopicName): TaskStatus;
}
