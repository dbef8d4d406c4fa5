import { encodeMessage } from '@varve/protocol/pulsar';
import { WireClient } from '../../src/wire-client.ts';
import type { Scenario } from '../scenario.ts';
import { forEachIndex, secondsOf, usageOfNodes, withDurableCluster } from './stage.ts';

const CONNECTIONS = 10_000;
const TOPICS = 100;
const AT_ONCE = 200;

/** Each connection to one broker has a producer and a Shared consumer. All are open when each sends one and gets one. */
export const connections: Scenario = (options, report) =>
  withDurableCluster(options, 1, async (cluster) => {
    const count = Math.ceil(CONNECTIONS * options.scale);
    const idleMiB = usageOfNodes(cluster.brokers).residentMiB;
    const exchanges: (() => Promise<unknown>)[] = [];
    const clients: WireClient[] = [];
    const openSeconds = await secondsOf(() =>
      forEachIndex({ end: count, atOnce: AT_ONCE }, async (index) => {
        const client = await WireClient.connect(cluster.serviceUrl);
        clients.push(client);
        exchanges.push(await prepareExchange(client, `crowded-${index % TOPICS}`));
      }),
    );
    const exchangeSeconds = await secondsOf(() => Promise.all(exchanges.map((exchange) => exchange())));
    const { residentMiB } = usageOfNodes(cluster.brokers);
    const stillOpen = clients.filter(({ socket }) => !socket.destroyed).length;
    const figures = { connections: count, openSeconds, exchangeSeconds, idleMiB, residentMiB };
    report('connections', figures, { 'all stay open': stillOpen === count });
    await Promise.all(clients.map((client) => client.close()));
  });

async function prepareExchange(client: WireClient, topic: string): Promise<() => Promise<unknown>> {
  const producerId = await client.createProducer(topic);
  const consumerId = await client.subscribe(topic, 's', 'shared');
  client.send({ type: 'flow', consumerId, messagePermits: 1 });
  return () => {
    const metadata = { producerName: 'bench', sequenceId: 0, publishTime: Date.now() };
    client.send({ type: 'send', producerId, sequenceId: 0 }, encodeMessage(metadata, Buffer.alloc(100)));
    return Promise.all([client.next('sendReceipt'), client.next('message')]);
  };
}
