import { createAdmin } from '@varve/client';
import { LocalCluster } from '../../src/cluster/local-cluster.ts';
import type { StoreStage } from '../cluster/store-stage.ts';
import { inScratchDirectory } from '../scenario.ts';
import { System } from '../system.ts';
import { type Tail, type Topic, ZoneClient } from './zone-client.ts';

export const ZONES = ['a', 'b', 'c'];
export const ADDED_DELAY_MS = 50;

/** A broker and a bookie in each of three zones, with default settings and a ZooKeeper that fsyncs. */
export function withZones<T>(
  { options, brokerWith }: StoreStage,
  use: (cluster: LocalCluster) => Promise<T>,
): Promise<T> {
  return inScratchDirectory(options, async (directory) => {
    const system = new System(directory);
    let cluster: LocalCluster | undefined;
    try {
      const zooKeeper = [await system.startZooKeeper()];
      const broker = brokerWith(ADDED_DELAY_MS);
      cluster = await LocalCluster.start({
        zooKeeper,
        brokers: ZONES.length,
        bookies: ZONES.length,
        zones: ZONES,
        directory,
        broker,
      });
      return await use(cluster);
    } finally {
      // A profile is written only by a clean stop.
      const profiled = options.nodeFlags.length > 0 ? (cluster?.brokers ?? []) : [];
      for (const node of profiled.filter(({ running }) => running)) await node.stop();
      await cluster?.close();
      await system.kill();
    }
  });
}

/** Creates a diskless topic, and resolves to a producer in each zone that has written to every partition. */
export async function producersOf(cluster: LocalCluster, topic: Topic): Promise<ZoneClient[]> {
  const { name, partitions } = topic;
  await createAdmin(cluster.httpUrl).topics.create(name, {
    partitions,
    settings: { 'storage.class': 'diskless' },
  });
  const producers = await clientsOf(cluster, topic);
  for (const producer of producers) await producer.open();
  return producers;
}

/** One group's worth: a consumer in each zone, with a third of the partitions. */
export async function tailsOf(cluster: LocalCluster, topic: Topic): Promise<Tail[]> {
  const indexes = Array.from({ length: topic.partitions }, (_, index) => index);
  const clients = await clientsOf(cluster, topic);
  return Promise.all(
    clients.map((client, zone) => client.tail(indexes.filter((index) => index % ZONES.length === zone))),
  );
}

export function sumOf(amounts: readonly number[]): number {
  return amounts.reduce((sum, amount) => sum + amount, 0);
}

/** One in each zone. */
export function clientsOf({ kafkaServers }: LocalCluster, topic: Topic): Promise<ZoneClient[]> {
  const [bootstrap = ''] = kafkaServers.split(',');
  return Promise.all(ZONES.map((zone) => ZoneClient.connect(bootstrap, zone, topic)));
}
