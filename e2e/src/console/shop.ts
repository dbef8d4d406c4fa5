import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, connect, createAdmin, schema } from '@varve/client';
import { eventually, startZooKeeper, temporaryDirectory } from '@varve/testing';
import { LocalCluster } from '../cluster/local-cluster.ts';

export const ORDERS = 'persistent://public/default/orders';

const BACKLOG_COUNT = 24_000;
const ORDERS_PER_BATCH = 200;
const SETTINGS = {
  'storage.class': 'tiered',
  'segment.bytes': '96KiB',
  'local.retention.bytes': '400KiB',
  'table.enable': true,
};
const ORDER = schema.avro<object>({
  type: 'record',
  name: 'Order',
  fields: [
    { name: 'id', type: 'long' },
    { name: 'customer', type: 'string' },
    { name: 'item', type: 'string' },
    { name: 'cents', type: 'int' },
  ],
});

export interface Shop {
  readonly cluster: LocalCluster;
  close(): Promise<void>;
}

/** A real cluster with something to show: a table topic with history, readers at several places, and traffic. */
export async function openShop(): Promise<Shop> {
  const zooKeeper = await startZooKeeper();
  const broker = { args: ['--object-store', `file://${temporaryDirectory()}`] };
  const zones = ['a', 'b', 'c'];
  const cluster = await LocalCluster.start({ zooKeeper: [zooKeeper], brokers: 2, bookies: 4, zones, broker });
  const admin = createAdmin(cluster.httpUrl);
  const client = await connect(cluster.serviceUrl);

  await admin.topics.create(ORDERS, { settings: SETTINGS });
  const producer = await client.producer(ORDERS, { schema: ORDER, name: 'checkout' });
  let sentCount = 0;
  const sell = (count: number): Promise<number> =>
    producer.sendAll(Array.from({ length: count }, () => orderOf(sentCount++)));
  while (sentCount < BACKLOG_COUNT) await sell(ORDERS_PER_BATCH);
  await admin.subscriptions.create(ORDERS, 'audit', { from: 3100 });
  await admin.subscriptions.create(ORDERS, 'shipping', { from: 19_400 });
  await admin.groups.reset('public/default', 'analytics', 11_800, { topic: ORDERS });
  await keepUp(client, 'billing');
  const hasLeftBookies = async (): Promise<boolean> =>
    (await admin.topics.stats(ORDERS)).some(({ storage }) => storage.localOffset > BACKLOG_COUNT / 2);
  await eventually(hasLeftBookies, 'old segments to leave the bookies', 120_000);

  let isOpen = true;
  const trading = (async () => {
    for (let step = 0; isOpen; step++) {
      await Promise.all([sell(8 + Math.round(5 * Math.sin(step / 25))), sleep(100)]);
    }
  })();
  return {
    cluster,
    async close(): Promise<void> {
      isOpen = false;
      await trading;
      await client.close();
      await cluster.close();
      await zooKeeper.stop();
    },
  };
}

function orderOf(id: number): { key: string; value: object } {
  const customer = `customer-${(id * 7919) % 500}`;
  return { key: customer, value: { id, customer, item: `item-${id % 97}`, cents: 199 + ((id * 31) % 9000) } };
}

async function keepUp(client: Client, subscription: string): Promise<void> {
  const consumer = await client.consumer(ORDERS, { subscription, type: 'shared', name: 'worker-1' });
  void consumer.consume(() => {});
}
