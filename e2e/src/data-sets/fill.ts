import { type Admin, type Client, connect, createAdmin, type Message, schema } from '@varve/client';
import { encodeRecordBatch } from '@varve/protocol/kafka';
import { eventually } from '@varve/testing';
import { KafkaWireClient } from '../kafka-wire-client.ts';
import type { Standalone } from '../standalone.ts';

/** More than a page of the segment index takes, and more than come between two checkpoints of the commit log. */
const [PAGED_SEGMENTS, CHECKPOINTED_COMMITS] = [40, 550];
const OFF_BOOKIES = { 'storage.class': 'tiered', 'local.retention.ms': 0, 'segment.ms': 1000 };
const DISKLESS = { 'storage.class': 'diskless' };
const COMPACTED = {
  'storage.class': 'ledger',
  'cleanup.policy': 'compact',
  'min.cleanable.dirty.ratio': 0,
  'segment.ms': 1000,
};
const TABLE = {
  ...OFF_BOOKIES,
  'table.enable': true,
  'table.freshness.ms': 2000,
  'table.delta.enable': true,
};
const ORDER = {
  type: 'record',
  name: 'Order',
  fields: [
    { name: 'id', type: 'long' },
    { name: 'item', type: 'string' },
  ],
};

/** Has a new server write every stored format, and kills it, so that some of each is left to recover. */
export async function fill(server: Standalone): Promise<void> {
  const admin = createAdmin(server.httpUrl);
  await withClient(server, (client) => fillLongLogs(server, admin, client));
  await withClient(server, (client) => fillHistory(server, admin, client));
  // That moves all so far into entry logs, the index and the partitions' records.
  await server.stop();
  await server.restart();
  await withClient(server, async (client) => {
    await fillTail(server, admin, client);
    await server.kill();
  });
}

async function withClient(server: Standalone, use: (client: Client) => Promise<void>): Promise<void> {
  const client = await connect(server.pulsarUrl, { onWarning: () => {} });
  await use(client);
  await client.close({ signal: AbortSignal.timeout(1000) }).catch(() => {});
}

async function fillLongLogs({ httpUrl }: Standalone, { topics }: Admin, client: Client): Promise<void> {
  await topics.create('paged', { settings: { 'storage.class': 'ledger' } });
  const paged = await client.producer('paged');
  for (let number = 0; number < PAGED_SEGMENTS; number++) {
    await paged.send(`segment ${number}`);
    await fetch(`${httpUrl}/admin/v2/persistent/public/default/paged/unload`, { method: 'PUT' });
  }
  await topics.create('checkpointed', { settings: DISKLESS });
  const checkpointed = await client.producer('checkpointed');
  for (let number = 0; number < CHECKPOINTED_COMMITS; number++) await checkpointed.send(`commit ${number}`);
  await topics.truncate('checkpointed', CHECKPOINTED_COMMITS - 3);
}

async function fillHistory(server: Standalone, admin: Admin, client: Client): Promise<void> {
  const { topics } = admin;
  await topics.create('ledger', { settings: { 'storage.class': 'ledger', deduplication: true } });
  await topics.create('tiered', { partitions: 2, settings: OFF_BOOKIES });
  await topics.create('compacted', { settings: COMPACTED });
  await topics.create('table', { settings: TABLE });
  await topics.create('diskless', { settings: DISKLESS });
  await topics.grant('ledger', 'billing', ['consume']);
  for (const topic of ['ledger', 'tiered', 'compacted', 'diskless']) await publish(client, topic, 0);
  for (const topic of ['ledger', 'table']) await produceForKafka(server, topic);
  const orders = await client.producer('table', { schema: schema.avro<object>(ORDER) });
  await orders.sendAll([1, 2].map((id) => ({ key: `k${id}`, value: { id, item: 'tea' } })));
  await acknowledgeEveryOther(client, 'folded');
  await admin.subscriptions.setDeadLetterPolicy('ledger', 'folded', { maxDeliveries: 5 });
  await admin.connectors.create('cache', {
    kind: 'redis-key-sink',
    topic: 'compacted',
    url: 'redis://127.0.0.1:1',
  });
  await admin.connectors.pause('cache');
  await admin.subscriptions.reset('compacted', 'varve-connector-cache', 'latest');

  const isOffBookies = async (topic: string): Promise<boolean> =>
    (await topics.stats(topic)).every(({ storage }) => storage?.localBytes === 0);
  await eventually(() => isOffBookies('tiered'), 'the offload');
  await eventually(
    async () => (await topics.read('compacted', { from: 'earliest' })).messages.length < 6,
    'compaction',
  );
  await eventually(async () => (await tableRowCountOf(server)) === 4, 'the table');
}

async function fillTail(server: Standalone, admin: Admin, client: Client): Promise<void> {
  for (const topic of ['ledger', 'diskless']) await publish(client, topic, 6);
  await produceForKafka(server, 'diskless');
  await acknowledgeEveryOther(client, 'logged');
  await admin.groups.reset('public/default', 'readers', 3, { topic: 'ledger' });
  await joinGroup(server, 'members');
}

async function joinGroup({ kafkaAddress }: Standalone, groupId: string): Promise<void> {
  const kafka = await KafkaWireClient.connect(kafkaAddress);
  const { memberId, generationId } = await kafka.call('joinGroup', 2, {
    groupId,
    sessionTimeoutMs: 60_000,
    rebalanceTimeoutMs: 60_000,
    memberId: '',
    protocolType: 'workers',
    protocols: [{ name: 'any', metadata: Buffer.from('offer') }],
  });
  const assignments = [{ memberId, assignment: Buffer.from('share') }];
  await kafka.call('syncGroup', 2, { groupId, generationId, memberId, assignments });
  kafka.close();
}

export async function tableRowCountOf({ httpUrl }: Standalone): Promise<number> {
  const response = await fetch(`${httpUrl}/iceberg/v1/public/namespaces/default/tables/table`);
  const { metadata } = (await response.json()) as {
    metadata: { snapshots: { summary: Record<string, string> }[] };
  };
  return Number(metadata.snapshots.at(-1)?.summary['total-records'] ?? 0);
}

async function publish(client: Client, topic: string, first: number): Promise<void> {
  const producer = await client.producer(topic, { name: 'writer', compression: 'zstd' });
  const numbers = Array.from({ length: 6 }, (_, index) => first + index);
  await producer.sendAll(
    numbers.map((number) => ({
      key: `k${number % 3}`,
      value: `message ${number}`,
      properties: { via: 'pulsar' },
    })),
  );
  await producer.close();
}

async function produceForKafka({ kafkaAddress }: Standalone, name: string): Promise<void> {
  const kafka = await KafkaWireClient.connect(kafkaAddress);
  const { producerId, producerEpoch } = await kafka.call('initProducerId', 1, {
    transactionalId: null,
    transactionTimeoutMs: 0,
  });
  const records = [0, 1].map((offsetDelta) => ({
    offsetDelta,
    timestamp: Date.now(),
    key: null,
    value: Buffer.from(`record ${offsetDelta}`),
    headers: [[Buffer.from('via'), Buffer.from('kafka')] as const],
  }));
  const batch = encodeRecordBatch(records, {
    producer: { id: Number(producerId), epoch: producerEpoch, baseSequence: 0 },
  });
  const topics = [{ name, partitions: [{ index: 0, records: batch }] }];
  await kafka.call('produce', 8, { transactionalId: null, acks: -1, timeoutMs: 10_000, topics });
  kafka.close();
}

async function acknowledgeEveryOther(client: Client, subscription: string): Promise<void> {
  const consumer = await client.consumer('ledger', { subscription, type: 'shared', start: 'earliest' });
  const messages: Message<Buffer>[] = [];
  while (messages.length < 8) messages.push(await consumer.receive());
  consumer.ack(messages.filter((_, index) => index % 2 === 0));
  // Its coming back shows that the broker has counted the failure.
  for (const message of messages.slice(-1)) consumer.nack(message, { delayMs: 0 });
  await consumer.receive();
  await consumer.flush();
  await consumer.close();
}
