import {
  type ApiName,
  ERRORS,
  type ErrorName,
  type OutgoingRequest,
  type ResponseOf,
} from '@varve/protocol/kafka';
import { sleep } from '@varve/runtime';
import type { SimulatedProcess } from '@varve/runtime/simulated';
import type { World } from '../../../world.ts';
import { KAFKA_PORT } from '../../nodes/broker-node.ts';
import { KafkaConnection } from './kafka-connection.ts';

const CONNECT_TIMEOUT_MS = 2000;
const ERROR_NAMES = new Map(
  Object.entries(ERRORS).map(([name, code]) => [code as number, name as ErrorName]),
);

/** After these an official client looks again, and repeats the request. */
const PASSING_ERRORS: readonly ErrorName[] = [
  'unknownTopicOrPartition',
  'leaderNotAvailable',
  'notLeaderOrFollower',
  'requestTimedOut',
  'kafkaStorageError',
  'offsetNotAvailable',
  'coordinatorLoadInProgress',
  'coordinatorNotAvailable',
  'notCoordinator',
];

/** `passing` stands for any error that is worth a retry, and for no answer at all. */
export type Verdict<Expected extends ErrorName> = 'none' | 'passing' | Expected;

/** The connections of one producer or consumer, and what it has learned of the cluster. */
export class KafkaClient {
  /** By id. */
  readonly topicNames = new Map<string, string>();
  private readonly connections = new Map<string, KafkaConnection>();
  private readonly leaders = new Map<string, string>();
  private coordinator: string | undefined;
  private readonly timeoutMs: number;

  /**
   * @param bootstrapHosts the brokers that it may ask about the rest
   * @param strayRate how often it takes any of them for a leader
   */
  constructor(
    readonly world: World,
    readonly process: SimulatedProcess,
    private readonly bootstrapHosts: () => readonly string[],
    private readonly strayRate = 0,
  ) {
    this.timeoutMs = world.dice.pick([1500, 5000]);
  }

  /** Any error that is neither passing nor expected would reach the application, and ends the run. */
  judge<Expected extends ErrorName = never>(
    answer: { readonly errorCode: number; readonly errorMessage?: string | null } | undefined,
    ...expected: Expected[]
  ): Verdict<Expected> {
    const name = answer && ERROR_NAMES.get(answer.errorCode);
    if (name === 'none' || expected.includes(name as Expected)) return name as Verdict<Expected>;
    if (answer && !(name && PASSING_ERRORS.includes(name)))
      this.world.report(
        'progress',
        `a Kafka client was refused for good, with ${name}: ${answer.errorMessage}`,
      );
    this.leaders.clear();
    this.coordinator = undefined;
    return 'passing';
  }

  pause(): Promise<void> {
    return sleep(this.process.clock, this.world.dice.between(100, 700));
  }

  askAnybody<Name extends ApiName>(
    api: Name,
    body: OutgoingRequest<Name>,
  ): Promise<ResponseOf<Name> | undefined> {
    return this.ask(this.world.dice.pick(this.bootstrapHosts()), api, body);
  }

  /** The requests are in flight together. */
  async askLeader<Name extends ApiName>(
    topic: string,
    api: Name,
    bodies: readonly OutgoingRequest<Name>[],
  ): Promise<(ResponseOf<Name> | undefined)[]> {
    if (!this.leaders.has(topic)) await this.refresh([topic]);
    const { dice } = this.world;
    const strays = this.strayRate > 0 && dice.chance(this.strayRate);
    const connection = await this.connect(
      strays ? dice.pick(this.bootstrapHosts()) : this.leaders.get(topic),
    );
    return Promise.all(bodies.map((body) => connection?.call(api, body, this.timeoutMs)));
  }

  /** @param heldMs how long the coordinator may keep it waiting */
  async askCoordinator<Name extends ApiName>(
    groupId: string,
    api: Name,
    body: OutgoingRequest<Name>,
    heldMs = 0,
  ): Promise<ResponseOf<Name> | undefined> {
    if (this.coordinator === undefined) {
      const found = (await this.askAnybody('findCoordinator', { keys: [groupId] }))?.coordinators[0];
      if (this.judge(found) === 'none') this.coordinator = found?.host;
    }
    return this.ask(this.coordinator, api, body, heldMs);
  }

  async refresh(names: readonly string[]): Promise<void> {
    const metadata = await this.askAnybody('metadata', { topics: names.map((name) => ({ name })) });
    for (const topic of metadata?.topics ?? []) {
      const [partition] = topic.partitions;
      if (this.judge(topic) !== 'none' || !topic.name) continue;
      this.topicNames.set(topic.topicId, topic.name);
      const leader = metadata?.brokers.find(({ nodeId }) => nodeId === partition?.leaderId);
      if (leader) this.leaders.set(topic.name, leader.host);
    }
  }

  private async ask<Name extends ApiName>(
    host: string | undefined,
    api: Name,
    body: OutgoingRequest<Name>,
    heldMs = 0,
  ): Promise<ResponseOf<Name> | undefined> {
    return (await this.connect(host))?.call(api, body, this.timeoutMs + heldMs);
  }

  private async connect(host: string | undefined): Promise<KafkaConnection | undefined> {
    if (host === undefined) return undefined;
    const known = this.connections.get(host);
    if (known?.isOpen) return known;
    const { clock, network } = this.process;
    const socket = await network.connect({ host, port: KAFKA_PORT }, CONNECT_TIMEOUT_MS).catch(() => {});
    if (!socket) return undefined;
    const connection = new KafkaConnection(clock, socket);
    this.connections.set(host, connection);
    return connection;
  }
}
