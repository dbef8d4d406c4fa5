import { readMetadata } from '@varve/protocol/pulsar';
import { BrokerError } from '../broker-error.ts';
import { formatTopicName } from '../catalog/names.ts';
import { refusalFor } from '../topics/inlet.ts';
import type { ServedPartition } from '../topics/served-partition.ts';
import type { OrderOf } from './order-forms.ts';
import { PassingClient } from './passing-client.ts';

/**
 * Resolves to the message's offset. It goes through a producer of its own, so all that keeps producers out keeps it
 * out too: termination, quotas, rate limits, and another's exclusive access.
 */
export async function publishOne(
  { inlet, info }: ServedPartition,
  { message }: OrderOf<'publish'>,
): Promise<number> {
  const title = formatTopicName(info.name);
  const payload = Buffer.from(message, 'base64');
  const { producerName: name, publishTime } = readMetadata(payload);
  const client = new PassingClient('HTTP API');
  const options = { name, client, accessMode: 'shared', epoch: undefined, schemaVersion: undefined } as const;
  const producer = await inlet.addProducer(options, () => {});
  try {
    if (client.held) throw new BrokerError('NOT_HERE', `${title} is over a limit on its rate of publishing`);
    if (!producer.accepting) throw new BrokerError('NOT_HERE', `${title} is being unloaded`);
    const timestamp = Number(publishTime);
    return await new Promise<number>((resolve, reject) => {
      producer.publish(
        { kind: 'records', format: 'pulsar', recordCount: 1, timestamp, payload },
        {
          appended: resolve,
          duplicate: () => reject(new BrokerError('OUTCOME_UNKNOWN', `${title} took it for a duplicate`)),
          failed: (error) => reject(refusalFor(title, error)),
        },
      );
    });
  } finally {
    producer.close();
  }
}
