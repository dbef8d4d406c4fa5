import { encodeRecordBatch } from '@varve/protocol/kafka';
import { eventually, startZooKeeperEnsemble, TetheredProcess } from '@varve/testing';
import { expect, onTestFinished, test } from 'vitest';
import { kafkaToolArguments } from '../../../src/clients/java.ts';
import type { ClusterNode } from '../../../src/cluster/cluster-node.ts';
import { KafkaWireClient } from '../../../src/kafka-wire-client.ts';
import { PATIENCE_MS } from '../../../src/traffic/actor.ts';
import { clusterForTest } from '../../support/cluster.ts';
import { zonesSending } from '../../support/zones-sending.ts';

const CONSOLE_CONSUMER = 'org.apache.kafka.tools.consumer.ConsoleConsumer';
const BACKLOG = 20;

async function produce(owner: ClusterNode, name: string, text: string): Promise<void> {
  const record = { offsetDelta: 0, timestamp: Date.now(), key: null, value: Buffer.from(text), headers: [] };
  const topics = [{ name, partitions: [{ index: 0, records: encodeRecordBatch([record]) }] }];
  const client = await KafkaWireClient.connect(owner.kafkaAddress);
  const response = await client.call('produce', 11, { acks: -1, timeoutMs: PATIENCE_MS, topics });
  await client.close();
  expect(response.topics[0].partitions[0].errorCode).toBe(0);
}

test("a consumer with a rack reads from its zone's broker, which reads from its zone's bookie", async () => {
  const zooKeeper = await startZooKeeperEnsemble(1);
  onTestFinished(() => zooKeeper[0].stop());
  const cluster = await clusterForTest({ zooKeeper, brokers: 0, bookies: 0 });
  for (const zone of ['a', 'b', 'c']) await cluster.create('bookie', { zone, proxied: true });
  for (const zone of ['a', 'b']) await cluster.create('broker', { zone, proxied: true });
  await Promise.all(cluster.nodes.map((node) => node.start()));
  const consoleConsumer = await kafkaToolArguments(CONSOLE_CONSUMER);

  let attempts = 0;
  async function zonesOfBookiesServing(): Promise<string> {
    const topic = `nearby${++attempts}`;
    await cluster.createPartitionedTopic(topic, 1);
    const owner = await cluster.ownerOf(`${topic}-partition-0`);
    const { zone } = cluster.brokers.find((broker) => broker !== owner).options;
    const backlog = Array.from({ length: BACKLOG }, (_, index) => `old ${topic} ${index}`);
    for (const text of backlog) await produce(owner, topic, text);
    const brokers = zonesSending(cluster.brokers, 'kafka', ` ${topic} `);
    const bookies = zonesSending(cluster.bookies, 'bookie', backlog[0]);

    const consumer = new TetheredProcess('java', [
      ...consoleConsumer,
      ...['--bootstrap-server', owner.kafkaAddress, '--topic', topic, '--from-beginning'],
      ...['--command-property', `client.rack=${zone}`, '--command-property', 'enable.metrics.push=false'],
    ]);
    onTestFinished(() => consumer.kill());
    const printing = (text: string) => eventually(() => consumer.output.includes(text), text, PATIENCE_MS);
    await printing(backlog.at(-1));
    const latest = `new ${topic} record`;
    await produce(owner, topic, latest);
    await printing(latest);
    await consumer.kill();

    expect(consumer.output.match(/^(old|new) .*/gm)).toEqual([...backlog, latest]);
    expect([...brokers]).toEqual([zone]);
    return [...bookies].map((each) => (each === zone ? 'its own' : each)).join();
  }

  // On a busy machine a late answer rightly sends a read to a second zone, so this may try again.
  let zones = await zonesOfBookiesServing();
  while (zones !== 'its own' && attempts < 5) zones = await zonesOfBookiesServing();
  expect(zones).toBe('its own');
  expect([...cluster.crashes, ...cluster.alarms]).toEqual([]);
});
