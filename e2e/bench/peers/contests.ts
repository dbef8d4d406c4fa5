import type { LaunchOptions } from '../../src/varve-process.ts';
import type { System } from '../system.ts';
import type { Target } from './load.ts';
import { startJetStream } from './servers/jetstream.ts';
import { startKafka } from './servers/kafka.ts';
import { ledgersUriOf, startBookKeeper, startPulsar } from './servers/pulsar.ts';
import { startRedis } from './servers/redis.ts';
import { startVarveCluster, startVarveStandalone } from './servers/varve.ts';
import type { Figure } from './trials.ts';
import type { WorkloadName } from './workloads.ts';

export interface Side {
  readonly name: string;
  readonly system: System;
  readonly target: Target;
}

/** Bounds one of Varve's figures, as a share of the same figure elsewhere in the run. */
export interface Goal {
  readonly workload: WorkloadName;
  readonly figure: Figure;
  /** A peer in the same workload, or Varve in another. With neither, the figure itself is bounded. */
  readonly against?: { readonly side: string } | { readonly workload: WorkloadName };
  readonly least?: number;
  readonly most?: number;
}

export interface Contest {
  /** Varve is first, and next is the peer whose peak sets the offered rates. */
  start(newSystem: (name: string) => System, launch: LaunchOptions): Promise<Side[]>;
  /** The first also warms the servers. */
  readonly workloads: readonly [WorkloadName, ...WorkloadName[]];
  readonly goals: readonly Goal[];
}

export const VARVE = 'Varve';
const KAFKA = { side: 'Kafka' };
const KAFKA_WITH_FSYNC = { side: 'Kafka with fsync' };
const PULSAR = { side: 'Pulsar' };
const BOOKKEEPER = { side: 'BookKeeper' };
const JETSTREAM = { side: 'JetStream' };
const JETSTREAM_WITH_FSYNC = { side: 'JetStream with fsync' };

const IN_BOTH_PROTOCOLS = [
  'batched',
  'latency',
  '100-bytes',
  '64-kib',
  'unbatched',
  '1-partition',
  '1000-partitions',
  'keyed',
  '32-producers',
  'tailing',
  'fan-out',
  'catch-up',
] as const;

const kafka: Contest = {
  async start(newSystem, launch) {
    const [ours, system] = [newSystem('varve'), newSystem('kafka')];
    const { kafkaServers } = await startVarveCluster(ours, 3, launch);
    const target = { driver: 'kafka', address: await startKafka(system) } as const;
    return [
      { name: VARVE, system: ours, target: { driver: 'kafka', address: kafkaServers } },
      { name: KAFKA_WITH_FSYNC.side, system, target: { ...target, settings: { 'flush.messages': 1 } } },
      { name: KAFKA.side, system, target },
    ];
  },
  workloads: [...IN_BOTH_PROTOCOLS, 'retention'],
  goals: [
    ...goalsAtEqualDurability(KAFKA_WITH_FSYNC),
    { workload: 'batched', figure: 'mibPerSecond', against: KAFKA, least: 1 },
    { workload: 'batched', figure: 'peakMiB', against: KAFKA, most: 0.5 },
    { workload: '1000-partitions', figure: 'mibPerSecond', against: KAFKA_WITH_FSYNC, least: 2 },
    { workload: 'catch-up', figure: 'mibPerSecond', against: KAFKA, least: 0.8 },
    { workload: 'catch-up', figure: 'p99Growth', most: 2 },
  ],
};

const pulsar: Contest = {
  async start(newSystem, launch) {
    const system = newSystem('pulsar');
    const ours = await varveForPulsarClients(newSystem('varve'), launch);
    return [ours, { name: PULSAR.side, system, target: await startPulsar(system) }];
  },
  workloads: [...IN_BOTH_PROTOCOLS, 'exclusive', 'shared', 'key-shared'],
  goals: [
    ...goalsAtEqualDurability(PULSAR),
    { workload: 'key-shared', figure: 'mibPerSecond', against: { workload: 'exclusive' }, least: 0.7 },
  ],
};

const bookkeeper: Contest = {
  async start(newSystem, launch) {
    const [ours, system] = [newSystem('varve'), newSystem('bookkeeper')];
    const { metadataUrl } = await startVarveCluster(ours, 0, launch);
    const address = ledgersUriOf(await startBookKeeper(system));
    return [
      { name: VARVE, system: ours, target: { driver: 'ledger', address: metadataUrl } },
      { name: BOOKKEEPER.side, system, target: { driver: 'bookkeeper', address } },
    ];
  },
  workloads: ['unbatched', 'large-entries'],
  goals: [{ workload: 'unbatched', figure: 'messagesPerSecond', against: BOOKKEEPER, least: 1 }],
};

const jetstream: Contest = {
  async start(newSystem, launch) {
    const [syncing, plain] = [newSystem('jetstream-fsync'), newSystem('jetstream')];
    return [
      await varveForPulsarClients(newSystem('varve'), launch),
      { name: JETSTREAM_WITH_FSYNC.side, system: syncing, target: await startJetStream(syncing, 'always') },
      { name: JETSTREAM.side, system: plain, target: await startJetStream(plain, '2m') },
    ];
  },
  workloads: ['unbatched'],
  goals: [
    { workload: 'unbatched', figure: 'messagesPerSecond', against: JETSTREAM_WITH_FSYNC, least: 3 },
    { workload: 'unbatched', figure: 'messagesPerSecond', against: JETSTREAM, least: 3 },
  ],
};

const redis: Contest = {
  async start(newSystem, launch) {
    const [ours, system] = [newSystem('varve'), newSystem('redis')];
    const { pulsarUrl: address, httpUrl: adminUrl } = await startVarveStandalone(ours, launch);
    return [
      { name: VARVE, system: ours, target: { driver: 'pulsar', address, adminUrl } },
      { name: 'Redis', system, target: await startRedis(system) },
    ];
  },
  // Redis fsyncs after each small read from a connection, so only many connections fill its groups.
  workloads: ['32-producers', '1-partition', 'unbatched'],
  goals: [],
};

export const CONTESTS: Readonly<Record<string, Contest>> = { kafka, pulsar, bookkeeper, jetstream, redis };

async function varveForPulsarClients(system: System, launch: LaunchOptions): Promise<Side> {
  const { serviceUrl, brokers } = await startVarveCluster(system, 1, launch);
  return {
    name: VARVE,
    system,
    target: { driver: 'pulsar', address: serviceUrl, adminUrl: brokers[0]?.httpUrl },
  };
}

function goalsAtEqualDurability(against: Goal['against']): Goal[] {
  return [
    { workload: 'batched', figure: 'mibPerSecond', against, least: 1.5 },
    { workload: 'batched', figure: 'cpuSecondsPerGiB', against, most: 1 },
    { workload: 'latency', figure: 'p99Ms', against, most: 1 },
  ];
}
