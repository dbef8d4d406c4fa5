import { encodeMessage } from '@varve/protocol/pulsar';
import { KiB } from '@varve/runtime';
import { BrokerError } from '../broker-error.ts';
import type { TopicName } from '../catalog/names.ts';
import { messageLimitOf } from '../catalog/topic-settings.ts';
import { encodeSchemaVersion } from '../pulsar/schemas.ts';
import { encodeValue } from '../schemas/values/loading.ts';
import type { EncodedValue } from '../schemas/values/value-encoder.ts';
import type { AdminContext } from './admin-context.ts';
import { onlyPartition } from './partitions.ts';

/** Within what a client allows a delivery beyond its limit on a message. */
const MAX_LABEL_BYTES = 8 * KiB;

export const VALUE_ENCODINGS = ['text', 'base64', 'schema', 'registry'] as const;

export interface Draft {
  readonly key?: string | undefined;
  /** Null for a tombstone. */
  readonly value: string | null;
  readonly encoding: (typeof VALUE_ENCODINGS)[number];
  readonly properties: Readonly<Record<string, string>>;
}

/** Publishes single messages for somebody who has no client, whichever broker owns the topic. */
export class Publisher {
  constructor(private readonly context: AdminContext) {}

  /** Resolves when it is durable. A non-persistent topic's goes to the consumers that it has now. */
  async publish(name: TopicName, draft: Draft): Promise<{ partition: number | undefined; offset: number }> {
    const { catalog, owners, runtime, maxMessageBytes } = this.context;
    const partition = await onlyPartition(this.context, name);
    const { bytes, schemaVersion } = await this.valueOf(partition, draft);
    const limit = messageLimitOf(await catalog.settingsOf(partition), maxMessageBytes);
    if (bytes.length > limit)
      throw invalid('value', `its ${bytes.length} bytes are over the limit of ${limit}`);

    const message = encodeMessage(
      {
        // A name that is never used again, so that deduplication takes nothing for a repeat.
        producerName: `http-${runtime.random.bytes(8).toString('hex')}`,
        sequenceId: 0,
        publishTime: runtime.clock.now(),
        partitionKey: draft.key === undefined ? undefined : Buffer.from(draft.key),
        properties: Object.entries(draft.properties).map(([key, value]) => ({ key, value })),
        nullValue: draft.value === null || undefined,
        schemaVersion: schemaVersion === undefined ? undefined : encodeSchemaVersion(schemaVersion),
        uncompressedSize: bytes.length,
      },
      bytes,
    );
    if (message.length - bytes.length > MAX_LABEL_BYTES)
      throw invalid('properties', `with the key they may take ${MAX_LABEL_BYTES} bytes`);
    const offset = await owners.order(partition, 'publish', { message: message.toString('base64') });
    return { partition: partition.partition, offset };
  }

  private async valueOf(name: TopicName, { value, encoding }: Draft): Promise<EncodedValue> {
    const { schemas } = this.context;
    if (value === null) return { bytes: Buffer.alloc(0) };
    if (encoding === 'schema' || encoding === 'registry') return encodeValue(schemas, name, value, encoding);
    await schemas.admitProducer(name, undefined);
    if (encoding === 'text') return { bytes: Buffer.from(value) };
    const bytes = Buffer.from(value, 'base64');
    // Node passes over what it does not understand.
    if (bytes.toString('base64') === value.replace(/\s/g, '')) return { bytes };
    throw invalid('value', 'it is not base64, with its padding');
  }
}

function invalid(field: string, problem: string): BrokerError {
  return new BrokerError('NOT_ALLOWED', `${field} is invalid: ${problem}`);
}
