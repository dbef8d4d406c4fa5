// What the broker tells an administrator. Times are RFC 3339 strings, so each view is plain JSON.

export type SettingValue = number | string | boolean;

/** Every setting in force, by name. */
export type Settings = Readonly<Record<string, Setting>>;

export interface Setting {
  readonly value: SettingValue;
  /** The level that sets it. */
  readonly from: 'default' | 'cluster' | 'tenant' | 'namespace' | 'topic';
}

export interface BrokerInfo {
  readonly cluster: string;
  /** For `connect`. */
  readonly pulsarUrl: string;
  readonly readOnly: boolean;
}

export interface TenantInfo {
  readonly name: string;
  readonly adminRoles: readonly string[];
}

export interface NamespaceInfo {
  readonly name: string;
  readonly bundles: number;
}

export interface TopicInfo {
  readonly name: string;
  /** The ledger id of its first message. A topic that is made again has a greater one. */
  readonly id: number;
  /** Zero for a topic with no partitions. */
  readonly partitions: number;
}

/** Totals count from when the partition was last loaded. */
export interface Flow {
  readonly messages: number;
  readonly bytes: number;
  readonly messagesPerSecond: number;
  readonly bytesPerSecond: number;
}

export interface ConnectedClient {
  readonly name: string;
  readonly address: string;
  readonly software: string;
  readonly connectedAt: string;
}

export interface ProducerStats extends ConnectedClient {
  readonly accessMode: string;
  readonly waiting: boolean;
  readonly published: Flow;
}

export interface ConsumerStats extends ConnectedClient {
  /** False for a failover consumer that is standing by. */
  readonly active: boolean;
  readonly unacked: number;
  readonly delivered: Flow;
}

/** Where a partition's records are. Sizes are of one copy. */
export interface StorageStats {
  readonly class: 'ledger' | 'tiered' | 'diskless';
  readonly localBytes: number;
  /** In the object store. Some of it may be on bookies too. */
  readonly offloadedBytes: number;
  /** Of closed segments that are on bookies alone. */
  readonly uncopiedBytes: number;
  /** All that is kept below this is in the object store. */
  readonly offloadedOffset: number;
  /** Nothing below this is on bookies. */
  readonly localOffset: number;
  readonly isCopying: boolean;
  /** Why segments are not being moved. */
  readonly failure?: string;
  readonly compaction: CompactionStats;
}

export interface CompactionStats {
  /** Below this, only the latest message of each key is left. Zero if none is compacted. */
  readonly compactedOffset: number;
  readonly compactedBytes: number;
  readonly isCompacting: boolean;
  /** Why compaction is not getting on. */
  readonly failure?: string;
}

export interface PartitionStats {
  readonly topic: string;
  readonly partition?: number;
  readonly startOffset: number;
  /** The offset that the next message will have. */
  readonly endOffset: number;
  readonly storedBytes: number;
  readonly storage: StorageStats;
  readonly terminated: boolean;
  readonly published: Flow;
  readonly delivered: Flow;
  readonly producers: readonly ProducerStats[];
}

export interface Lag {
  /** Unacknowledged messages, delayed ones included. */
  readonly lag: number;
  /** All that is stored from the oldest of them on. */
  readonly lagBytes: number;
  readonly delayed: number;
  readonly oldestUnackedAt?: string;
}

export interface PartitionLag extends Lag {
  readonly partition?: number;
  /** The lowest that the subscription has not acknowledged. */
  readonly offset: number;
  readonly endOffset: number;
  readonly delivered: Flow;
  readonly consumers: readonly ConsumerStats[];
}

export interface SubscriptionInfo extends Lag {
  readonly name: string;
  /** False for a reader's. */
  readonly durable: boolean;
  /** Absent while it has no consumers. */
  readonly type?: 'exclusive' | 'failover' | 'shared' | 'keyShared';
  readonly partitions: readonly PartitionLag[];
}

export interface GroupMember {
  readonly memberId: string;
  /** A static member's lasting name. */
  readonly instanceId: string | null;
  readonly clientId: string;
  readonly clientHost: string;
}

export interface GroupPartition {
  readonly topic: string;
  readonly partition?: number;
  /** The next that the group will read. Absent if it has committed none, and so is `lag`. */
  readonly offset?: number;
  readonly committedAt?: string;
  readonly endOffset: number;
  readonly lag?: number;
  /** The member that it is assigned to. */
  readonly memberId?: string;
}

/** A Kafka consumer group. */
export interface GroupInfo {
  readonly name: string;
  readonly protocol: 'classic' | 'consumer';
  /** Such as `consumer` or `connect`. Empty if it has only ever had offsets. */
  readonly protocolType: string;
  readonly state:
    | 'Empty'
    | 'PreparingRebalance'
    | 'CompletingRebalance'
    | 'Assigning'
    | 'Reconciling'
    | 'Stable';
  readonly assignor?: string;
  /** Of the partitions that are listed. */
  readonly lag: number;
  readonly members: readonly GroupMember[];
  readonly partitions: readonly GroupPartition[];
}

export interface BrokerDeadLetterPolicy {
  readonly maxDeliveries: number;
  readonly topic: string;
}

export interface StoredMessage {
  readonly partition?: number;
  readonly offset: number;
  /** For `MessageId.parse`. */
  readonly id: string;
  readonly key?: string;
  /** In place of a key that is not text. */
  readonly keyBase64?: string;
  /** `null` for a tombstone. */
  readonly value?: string | null;
  /** In place of a value that is not UTF-8. */
  readonly valueBase64?: string;
  /** Why there is no value. */
  readonly withheld?: 'encrypted' | 'chunk' | 'too-large' | 'damaged';
  readonly properties: Readonly<Record<string, string>>;
  readonly publishTime: string;
  readonly eventTime?: string;
  readonly producer: string;
}

export interface MessagePage {
  /** Fewer than were asked for if they are large, and none at the end. */
  readonly messages: readonly StoredMessage[];
  readonly nextOffset: number;
}

export interface Finding {
  readonly subject: 'publishing' | 'subscription' | 'disk';
  readonly partition?: number;
  readonly subscription?: string;
  readonly stuck: boolean;
  readonly text: string;
}

export interface Explanation {
  readonly topic: string;
  readonly findings: readonly Finding[];
}
