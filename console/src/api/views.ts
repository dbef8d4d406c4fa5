// The API's answers that the admin client has no type for.
import type { Flow, StoredMessage } from '@varve/client/views';

export interface Caller {
  readonly role: string;
}

export interface BrokerView {
  readonly id: string;
  readonly pulsarUrl: string;
  readonly zone?: string;
  readonly state: 'serving' | 'read-only' | 'unavailable' | 'silent';
  readonly bundles: number;
  readonly load: number;
  readonly activity?: {
    readonly published: Flow;
    readonly delivered: Flow;
    readonly bundles: readonly {
      readonly namespace: string;
      readonly bundle: number;
      readonly load: number;
    }[];
  };
}

export interface BookieView {
  readonly name: string;
  readonly zone?: string;
  readonly state: 'writable' | 'full' | 'draining' | 'down';
  readonly usedBytes?: number;
  readonly freeBytes?: number;
}

export interface RepairView {
  readonly idle: boolean;
  readonly pause?: { readonly since: string; readonly until?: string };
  readonly waitingLedgers: number;
  readonly holdups: readonly { readonly reason: string; readonly ledgers: number }[];
  readonly unexamined: readonly string[];
  readonly awaited: readonly string[];
  readonly copiedBytes: number;
  readonly ledgersWithLostEntries: readonly number[];
}

export interface Overview {
  readonly brokers: readonly BrokerView[];
  readonly bookies: readonly BookieView[];
  readonly repair?: RepairView;
}

export interface DoctorReport {
  readonly status: 'healthy' | 'warning' | 'critical';
  readonly summary: string;
  readonly findings: readonly {
    readonly severity: 'critical' | 'warning' | 'note';
    readonly problem: string;
    readonly details: readonly string[];
    readonly remedy: string;
  }[];
}

export interface FoundTopic {
  readonly name: string;
  readonly partitions: number;
  readonly storageClass: string;
  readonly cleanupPolicy: string;
  readonly retentionMs: number;
  readonly isTable: boolean;
}

export interface FoundTopics {
  readonly topics: readonly FoundTopic[];
  readonly matchCount: number;
  readonly precedingCount: number;
}

export type Place = 'ledger' | 'object' | 'parquet' | 'shared' | 'source';

export interface Segment {
  readonly firstOffset: number;
  readonly endOffset: number;
  readonly bytes: number;
  readonly segmentCount: number;
  readonly state: 'open' | 'closed' | 'compacted';
  readonly places: readonly Place[];
  readonly lastAppendTime: string;
  readonly ledgerId?: number;
  readonly bookies: readonly string[];
}

export interface Offsets {
  readonly partition?: number;
  readonly startOffset: number;
  readonly endOffset: number;
}

export interface Layout extends Offsets {
  readonly segments: readonly Segment[];
}

export interface TopicSchema {
  readonly latest?: { readonly version: number; readonly format: string };
}

export interface Message extends StoredMessage {
  readonly decoded?: {
    readonly schemaVersion?: number;
    readonly format?: string;
    readonly json?: string;
    readonly problem?: string;
  };
}

export interface MessagePage {
  readonly messages: readonly Message[];
  readonly nextOffset: number;
}

export interface Estimate {
  readonly design: 'kafka' | 'ledger' | 'tiered' | 'diskless';
  readonly readsInZone: boolean;
  readonly load: Readonly<Record<'diskWrite' | 'diskRead' | 'network' | 'betweenZones', number>>;
  readonly storedBytes: { readonly disks: number; readonly objects: number };
  readonly nodes: { readonly brokers: number; readonly bookies: number };
  readonly cost: Readonly<
    Record<'nodes' | 'disks' | 'objects' | 'requests' | 'betweenZones' | 'total', number>
  >;
}

export interface Plan {
  readonly assumptions: Readonly<Record<string, number | string | undefined>>;
  readonly estimates: readonly Estimate[];
  readonly byRetention: readonly { readonly retentionMs: number; readonly totals: readonly number[] }[];
}
