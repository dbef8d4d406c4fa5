import { randomUUID } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { BookieStatus } from '@varve/bookie/cluster';
import type { BrokerStatus } from '@varve/broker';
import type { Address } from '@varve/runtime';
import { temporaryDirectory } from '@varve/testing';
import { KafkaWireClient } from '../kafka-wire-client.ts';
import { ClusterNode, metadataUrlOf, type NodeOptions } from './cluster-node.ts';
import type { Security } from './security.ts';

export interface ClusterOptions {
  /** Clusters may share servers: each has a root of its own. */
  readonly zooKeeper: readonly Address[];
  readonly brokers: number;
  readonly bookies: number;
  /** Given out in turn, to the brokers and again to the bookies. */
  readonly zones?: readonly string[];
  /** Turns on TLS, mutual authentication and a ZooKeeper login. */
  readonly security?: Security | undefined;
  readonly broker?: NodeOptions;
  readonly bookie?: NodeOptions;
  /** Holds the bookies' data. By default it is temporary. */
  readonly directory?: string;
  /** Gets a file for each node, with all that it writes. */
  readonly logDirectory?: string | undefined;
}

export interface ClusterStatus extends BookieStatus {
  readonly brokers: readonly BrokerStatus[];
}

/** Brokers and bookies as real processes on loopback. */
export class LocalCluster {
  readonly brokers: ClusterNode[] = [];
  readonly bookies: ClusterNode[] = [];
  private readonly root = `varve-${randomUUID().slice(0, 8)}`;
  private readonly directory: string;

  private constructor(private readonly options: ClusterOptions) {
    this.directory = options.directory ?? temporaryDirectory();
    if (options.logDirectory) mkdirSync(options.logDirectory, { recursive: true });
  }

  static async start(options: ClusterOptions): Promise<LocalCluster> {
    const cluster = new LocalCluster(options);
    try {
      for (let count = 0; count < options.bookies; count++) await cluster.create('bookie', {});
      for (let count = 0; count < options.brokers; count++) await cluster.create('broker', {});
      const starts = cluster.nodes.map((node) => node.start());
      // A node that is still starting could not be closed.
      await Promise.allSettled(starts);
      await Promise.all(starts);
    } catch (error) {
      await cluster.close();
      throw error;
    }
    return cluster;
  }

  get nodes(): ClusterNode[] {
    return [...this.brokers, ...this.bookies];
  }

  get crashes(): string[] {
    return this.nodes.flatMap(({ crashes }) => crashes);
  }

  get alarms(): string[] {
    return this.nodes.flatMap(({ name, alarms }) => alarms.map((line) => `${name}: ${line}`));
  }

  get metadataUrl(): string {
    return metadataUrlOf(this.options.zooKeeper, this.root);
  }

  get kafkaServers(): string {
    return this.owners.map(({ kafkaAddress }) => kafkaAddress).join(',');
  }

  /** That of a running broker. */
  get httpUrl(): string {
    return this.runningOwner.httpUrl;
  }

  /** Names every broker that can own topics, as a client's service URL should. */
  get serviceUrl(): string {
    const scheme = this.options.security ? 'pulsar+ssl' : 'pulsar';
    return `${scheme}://${this.owners.map(({ pulsarUrl }) => new URL(pulsarUrl).host).join(',')}`;
  }

  /** The options replace those that the cluster gives its nodes of that role. */
  async add(role: 'broker' | 'bookie', options: NodeOptions = {}): Promise<ClusterNode> {
    const node = await this.create(role, options);
    await node.start();
    return node;
  }

  /** @param topic in `public/default` */
  async ownerOf(topic: string): Promise<ClusterNode> {
    const response = await this.call('GET', `/lookup/v2/topic/${topicPath(topic)}`);
    const found = (await response.json()) as { brokerUrl: string; brokerUrlTls: string };
    const brokerUrl = found.brokerUrlTls || found.brokerUrl;
    const owner = this.brokers.find(({ pulsarUrl }) => pulsarUrl === brokerUrl);
    if (!owner) throw new Error(`${brokerUrl} is not a broker of this cluster`);
    return owner;
  }

  /** Of a group in `public/default`, in a cluster with no security. */
  async coordinatorOf(group: string): Promise<ClusterNode> {
    const client = await KafkaWireClient.connect(this.runningOwner.kafkaAddress);
    const { host, port } = await client
      .call('findCoordinator', 3, { key: group })
      .finally(() => client.close());
    const coordinator = this.brokers.find(({ kafkaAddress }) => kafkaAddress === `${host}:${port}`);
    if (!coordinator) throw new Error(`${group} has no coordinator`);
    return coordinator;
  }

  async status(): Promise<ClusterStatus> {
    return (await (await this.call('GET', '/api/v1/cluster')).json()) as ClusterStatus;
  }

  async createPartitionedTopic(topic: string, partitions: number): Promise<void> {
    await this.call('PUT', `/admin/v2/${topicPath(topic)}/partitions`, String(partitions));
  }

  async unload(topic: string, to?: ClusterNode): Promise<void> {
    const query = to ? `?${new URLSearchParams({ destinationBroker: to.pulsarUrl })}` : '';
    await this.call('PUT', `/admin/v2/${topicPath(topic)}/unload${query}`);
  }

  /** Asks a running broker, which must not be paused. Rejects unless it succeeds. */
  async call(method: string, path: string, body?: string): Promise<Response> {
    const broker = this.runningOwner;
    const response = await (broker.options.security ?? globalThis).fetch(broker.httpUrl + path, {
      method,
      body,
    });
    if (!response.ok) throw new Error(`${method} ${path} gave ${response.status}: ${await response.text()}`);
    return response;
  }

  async close(): Promise<void> {
    await Promise.all(this.nodes.map((node) => node.close()));
  }

  /** As `add`, but the node is not started. */
  async create(role: 'broker' | 'bookie', options: NodeOptions = {}): Promise<ClusterNode> {
    const { zooKeeper, zones = [], logDirectory, security, [role]: common } = this.options;
    const peers = role === 'broker' ? this.brokers : this.bookies;
    const name = options.name ?? `${role}-${peers.length + 1}`;
    const dataDirectory = role === 'bookie' ? join(this.directory, name) : undefined;
    const logFile = logDirectory && join(logDirectory, `${name}.log`);
    const node = await ClusterNode.create(
      { role, name, zooKeeper, root: this.root, dataDirectory, logFile },
      { zone: zones[peers.length % zones.length], security, ...common, ...options },
    );
    peers.push(node);
    return node;
  }

  private get runningOwner(): ClusterNode {
    const broker = this.owners.find(({ running }) => running);
    if (broker) return broker;
    throw new Error('no broker is running');
  }

  private get owners(): ClusterNode[] {
    return this.brokers.filter(({ options }) => !options.args?.includes('--read-only'));
  }
}

function topicPath(topic: string): string {
  return `persistent/public/default/${encodeURIComponent(topic)}`;
}
