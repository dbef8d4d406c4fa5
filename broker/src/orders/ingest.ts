import type { LogError, NewEntry } from '@varve/log';
import { decodeBatch, encodeBatch, encodeMessage } from '@varve/protocol/pulsar';
import { BrokerError } from '../broker-error.ts';
import { formatTopicName } from '../catalog/names.ts';
import { EARLIEST } from '../subscriptions/position.ts';
import { refusalFor } from '../topics/inlet.ts';
import type { Producer } from '../topics/producer.ts';
import type { ServedPartition } from '../topics/served-partition.ts';
import type { OrderOf } from './order-forms.ts';
import { PassingClient } from './passing-client.ts';

type Batch = OrderOf<'ingest'>['batches'][number];

/**
 * Stores a connector's messages as a producer would, less those that are stored already. It resolves to how long the
 * topic's rates have the sender rest, since an order that waited for them could time out and be repeated.
 */
export async function ingest(
  partition: ServedPartition,
  order: OrderOf<'ingest'>,
): Promise<{ restMs: number }> {
  if (order.batches.length > 0) await store(partition, order);
  return { restMs: partition.context.rates.publishing(partition.info).charge(0, 0) };
}

async function store(partition: ServedPartition, order: OrderOf<'ingest'>): Promise<void> {
  const { context, info, subscriptions, inlet } = partition;
  await context.schemas.admitProducer(info.name, undefined, info.settings);
  if (order.heldBy !== undefined) await subscriptions.create(order.heldBy, EARLIEST);
  const options = {
    name: order.producer,
    client: new PassingClient('connector'),
    accessMode: 'shared',
    epoch: undefined,
    schemaVersion: undefined,
  } as const;
  const producer = await inlet.addProducer(options, () => {});
  try {
    if (!producer.accepting) throw new BrokerError('NOT_HERE', 'the topic is being unloaded');
    const entries = entriesOf(producer, order.batches, Math.floor(context.runtime.clock.now()));
    await Promise.all(entries.map((entry) => publish(producer, entry)));
  } finally {
    producer.close();
  }
}

function publish(producer: Producer, entry: NewEntry): Promise<unknown> {
  return new Promise((appended, reject) => {
    const failed = (error: LogError): void =>
      reject(refusalFor(formatTopicName(producer.partition.name), error));
    if (producer.accepting)
      producer.publish(entry, { appended, duplicate: () => appended(undefined), failed });
    else reject(new BrokerError('NOT_HERE', 'the topic is being unloaded'));
  });
}

function entriesOf(
  { name: producerName, lastSequence = -1 }: Producer,
  batches: readonly Batch[],
  now: number,
): NewEntry[] {
  const entries: NewEntry[] = [];
  let last = BigInt(lastSequence);
  for (const { messages, count, sequences: given } of batches) {
    const sequences =
      given?.map(BigInt) ?? Array.from({ length: count }, (_, index) => last + 1n + BigInt(index));
    const storedCount = sequences.findIndex((sequence) => sequence > last);
    if (storedCount < 0) continue;
    const whole = Buffer.from(messages, 'base64');
    const batch = storedCount === 0 ? whole : encodeBatch(decodeBatch(whole, count).slice(storedCount));
    const recordCount = count - storedCount;
    last = sequences.at(-1) as bigint;
    const metadata = {
      producerName,
      sequenceId: sequences[storedCount] as bigint,
      highestSequenceId: last,
      publishTime: now,
      uncompressedSize: batch.length,
      numMessagesInBatch: recordCount,
    };
    entries.push({
      kind: 'records',
      format: 'pulsar',
      recordCount,
      timestamp: now,
      payload: encodeMessage(metadata, batch),
    });
  }
  return entries;
}
