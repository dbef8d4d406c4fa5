import type {
  BucketTuning,
  CacheSizes,
  Compactor,
  DisklessTuning,
  SourceOptions,
  TableOptions,
} from '@varve/log';
import type { ObjectStore, Rpc } from '@varve/runtime';
import type { BrokerObserver } from './broker-context.ts';
import type { SettingOverrides } from './catalog/topic-settings.ts';
import type { FarSides } from './connectors/far-side.ts';

export interface ObjectOptions {
  readonly store: ObjectStore;
  readonly tuning?: BucketTuning;
  readonly diskless?: DisklessTuning;
  readonly tables?: TableOptions;
}

export interface BrokerOptions {
  /** With none, no topic can follow a table. */
  readonly sources?: SourceOptions | undefined;
  readonly clusterName: string;
  /** For every topic to inherit. They must agree with the cluster's, if it has any. A read-only broker needs none. */
  readonly settings: SettingOverrides;
  /** Makes `settings` the cluster's, whatever it had. */
  readonly replaceSettings?: boolean;
  readonly cacheSizes?: CacheSizes;
  /** For tiered and diskless topics. */
  readonly objects?: ObjectOptions | undefined;
  /** By default it works in the broker's own thread. */
  readonly compactor?: Compactor;
  /** What Pulsar's clients are told is the most that they will be sent. */
  readonly maxMessageBytes?: number;
  /** For calling other brokers. One that can have none needs none. */
  readonly rpc?: Rpc;
  /** It owns and changes nothing, and serves readers of any topic straight from the bookies. */
  readonly readOnly?: boolean;
  readonly observer?: BrokerObserver;
  /** The systems that connectors reach. With none, it runs no connector. */
  readonly farSides?: (() => Promise<FarSides>) | undefined;
}
