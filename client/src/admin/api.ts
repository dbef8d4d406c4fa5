import type { ConnectionOptions } from 'node:tls';
import type { Abortable } from '../api/message.ts';
import type { ConnectorAdmin } from './connector-api.ts';
import type {
  BrokerDeadLetterPolicy,
  BrokerInfo,
  Explanation,
  GroupInfo,
  MessagePage,
  NamespaceInfo,
  PartitionStats,
  Settings,
  SettingValue,
  StoredMessage,
  SubscriptionInfo,
  TenantInfo,
  TopicInfo,
} from './views.ts';

export interface AdminOptions {
  /** Sent as a bearer token. A function is called for each request. */
  readonly token?: string | (() => string | Promise<string>);
  /** Node's TLS options, such as `ca`, for an `https://` URL. */
  readonly tls?: ConnectionOptions;
  /** How long a request waits for its answer. Default: 2 minutes. */
  readonly timeoutMs?: number;
}

/** A number is an offset, which needs a topic with one partition, or the name of a partition. */
export type AdminPosition = 'earliest' | 'latest' | number | Date;

export interface CreateOptions extends Abortable {
  /** A duration or a size can have a unit, as in `'7d'` or `'1GiB'`. */
  readonly settings?: Readonly<Record<string, SettingValue | undefined>>;
}

export interface DeleteOptions extends Abortable {
  /** Deletes what is in it too, even while clients are connected. */
  readonly force?: boolean;
}

export interface LimitOptions extends Abortable {
  /** From 1 to 1,000. Default: 100. */
  readonly limit?: number;
}

/** What tenants, namespaces and topics have in common. */
export interface Level<Info, Creation> {
  create(name: string, options?: Creation & CreateOptions): Promise<void>;
  get(name: string, options?: Abortable): Promise<Info>;
  delete(name: string, options?: DeleteOptions): Promise<void>;
  settings(name: string, options?: Abortable): Promise<Settings>;
  /** Makes all of the changes or none. `null` takes a setting away, so that it is inherited again. */
  set(
    name: string,
    changes: Readonly<Record<string, SettingValue | null | undefined>>,
    options?: Abortable,
  ): Promise<Settings>;
}

export interface TenantAdmin extends Level<TenantInfo, { readonly adminRoles?: readonly string[] }> {
  /** Those that the caller administers. */
  list(options?: Abortable): Promise<Pick<TenantInfo, 'name'>[]>;
  setAdmins(tenant: string, roles: readonly string[], options?: Abortable): Promise<void>;
}

export type GrantAction = 'produce' | 'consume';

export interface Grant {
  readonly role: string;
  readonly actions: readonly GrantAction[];
}

/** What namespaces and topics have in common. A grant on a namespace covers all of its topics. */
export interface Grants {
  grants(name: string, options?: Abortable): Promise<Grant[]>;
  /** Replaces what the role had there. */
  grant(name: string, role: string, actions: readonly GrantAction[], options?: Abortable): Promise<void>;
  /** Closes the producers and consumers that relied on it. */
  revoke(name: string, role: string, options?: Abortable): Promise<void>;
}

export interface NamespaceAdmin extends Level<NamespaceInfo, { readonly bundles?: number }>, Grants {
  list(tenant: string, options?: Abortable): Promise<Pick<NamespaceInfo, 'name'>[]>;
}

export interface TopicAdmin extends Level<TopicInfo, { readonly partitions?: number }>, Grants {
  /** All of them, by name. */
  list(namespace: string, options?: Abortable): Promise<Pick<TopicInfo, 'name' | 'partitions'>[]>;
  /** Up to `limit` of them (1,000), in no useful order. `next` is the following page's `after`. */
  page(
    namespace: string,
    options?: Abortable & { readonly after?: string | undefined; readonly limit?: number },
  ): Promise<{ topics: Pick<TopicInfo, 'name' | 'partitions'>[]; next?: string }>;
  /** Keys move to other partitions, as the `warning` says. */
  grow(
    topic: string,
    partitions: number,
    options?: Abortable,
  ): Promise<{ partitions: number; warning?: string }>;
  /** Deletes all that comes before the position, acknowledged or not. */
  truncate(topic: string, before: AdminPosition, options?: Abortable): Promise<{ startOffsets: number[] }>;
  /** Starts copying the closed segments before the position, or all of them, to the object store. */
  offload(topic: string, before?: AdminPosition, options?: Abortable): Promise<void>;
  /** Starts compacting all that it holds, whatever its `cleanup.policy`. */
  compact(topic: string, options?: Abortable): Promise<void>;
  /** Closes it to producers for good. */
  terminate(topic: string, options?: Abortable): Promise<{ endOffsets: number[] }>;
  stats(topic: string, options?: Abortable): Promise<PartitionStats[]>;
  /** Why its subscriptions are not moving, and what is holding its disk. */
  explain(topic: string, options?: Abortable): Promise<Explanation>;
  /** Reads one partition, by default from the earliest. */
  read(topic: string, options?: { readonly from?: AdminPosition } & LimitOptions): Promise<MessagePage>;
}

export interface SubscriptionAdmin {
  list(topic: string, options?: Abortable): Promise<SubscriptionInfo[]>;
  /** By default it starts at the latest. */
  create(topic: string, name: string, options?: { readonly from?: AdminPosition } & Abortable): Promise<void>;
  get(topic: string, name: string, options?: Abortable): Promise<SubscriptionInfo>;
  delete(topic: string, name: string, options?: DeleteOptions): Promise<void>;
  /** Leaves exactly what comes before the position acknowledged. Its consumers reconnect. */
  reset(topic: string, name: string, to: AdminPosition, options?: Abortable): Promise<void>;
  /** Acknowledges all that comes before a position, or the oldest `count` messages of one partition. */
  skip(
    topic: string,
    name: string,
    extent: { readonly to: AdminPosition } | { readonly count: number },
    options?: Abortable,
  ): Promise<void>;
  /** The oldest unacknowledged messages, a partition at a time. */
  peek(topic: string, name: string, options?: LimitOptions): Promise<StoredMessage[]>;
  deadLetterPolicy(
    topic: string,
    name: string,
    options?: Abortable,
  ): Promise<BrokerDeadLetterPolicy | undefined>;
  setDeadLetterPolicy(
    topic: string,
    name: string,
    policy: { readonly maxDeliveries: number; readonly topic?: string },
    options?: Abortable,
  ): Promise<BrokerDeadLetterPolicy>;
  removeDeadLetterPolicy(topic: string, name: string, options?: Abortable): Promise<void>;
  /** Sends the dead letters back to this subscription alone, and resolves to their number. */
  redrive(
    topic: string,
    name: string,
    options?: { readonly onProgress?: (sent: number) => void } & Abortable,
  ): Promise<number>;
}

/** Kafka's consumer groups. Each belongs to a namespace. */
export interface GroupAdmin {
  list(namespace: string, options?: Abortable): Promise<GroupInfo[]>;
  /** Those that read a topic and that the caller may use, each with its lag on that topic alone. */
  listOn(topic: string, options?: Abortable): Promise<GroupInfo[]>;
  get(namespace: string, name: string, options?: Abortable): Promise<GroupInfo>;
  /** It must have no members. */
  delete(namespace: string, name: string, options?: Abortable): Promise<void>;
  /** It must have no members. With a `topic` or a partition, it need not exist; with none, all of its topics move. */
  reset(
    namespace: string,
    name: string,
    to: AdminPosition,
    options?: { readonly topic?: string } & Abortable,
  ): Promise<void>;
}

export interface Admin {
  readonly tenants: TenantAdmin;
  readonly namespaces: NamespaceAdmin;
  readonly topics: TopicAdmin;
  readonly subscriptions: SubscriptionAdmin;
  readonly groups: GroupAdmin;
  readonly connectors: ConnectorAdmin;
  /** Who the broker takes the caller to be. */
  caller(options?: Abortable): Promise<{ readonly role: string; readonly superUser: boolean }>;
  broker(options?: Abortable): Promise<BrokerInfo>;
}
