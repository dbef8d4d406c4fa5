import { isUtf8 } from 'node:buffer';
import { type LogEntry, survives } from '@varve/log';
import { loadCodec } from '@varve/protocol/compression';
import {
  type Message,
  type MessageMetadata,
  readMessage,
  type SingleMessageMetadata,
} from '@varve/protocol/pulsar';
import { FormatError, MiB } from '@varve/runtime';
import { z } from 'zod';
import type { TopicName } from '../../catalog/names.ts';
import type { Batches } from '../../messages/batches.ts';
import { messageIdOf } from '../../pulsar/message-ids.ts';
import { decodeSchemaVersion } from '../../pulsar/schemas.ts';
import type { ValueDecoder } from '../../schemas/values/value-decoder.ts';
import { chunkOf } from '../../subscriptions/chunks.ts';
import { textMap } from '../../text-map.ts';
import { count, inQuery, partitionIndex, time } from './fields.ts';

/** A page takes no more messages once it has this much. */
const PAGE_BYTES = 4 * MiB;
/** Nor once it has unpacked this much, since a small entry can unpack to much that it does not show. */
const PAGE_UNPACKED_BYTES = 64 * MiB;
const MAX_VALUE_BYTES = 16 * MiB;

export const messageLimit = inQuery(z.int().min(1).max(1000).default(100));

const withheld = z.enum(['encrypted', 'chunk', 'too-large', 'damaged']);
type Withheld = z.infer<typeof withheld>;

export const storedMessage = z
  .object({
    partition: partitionIndex,
    offset: count,
    id: z
      .string()
      .describe("As Pulsar's clients write it: ledger:entry:partition, and then any batch index."),
    key: z.string().optional(),
    keyBase64: z.string().optional().describe('In place of a key that is not text.'),
    value: z.string().nullable().optional().describe('Null for a tombstone.'),
    valueBase64: z.string().optional().describe('In place of a value that is not UTF-8.'),
    withheld: withheld.optional().describe('Why there is no value. One such message can stand for a batch.'),
    decoded: z
      .object({
        schemaVersion: count.optional(),
        format: z.string().optional().describe("The schema's, such as avro."),
        json: z.string().optional().describe('As text, since its numbers can have any number of digits.'),
        problem: z.string().optional().describe('Why there is no JSON.'),
      })
      .optional()
      .describe('Only if it was asked for, and the message names a schema.'),
    properties: textMap,
    publishTime: time,
    eventTime: time.optional(),
    producer: z.string(),
  })
  .meta({ id: 'Message' });
type StoredMessage = z.input<typeof storedMessage>;

/** Takes a topic's entries apart into messages, up to a number and a size. */
export class MessagePage {
  readonly messages: StoredMessage[] = [];
  /** After the last message that it took. */
  nextOffset: number | undefined;
  private bytes = 0;
  private unpackedBytes = 0;

  constructor(
    private readonly batches: Batches,
    private readonly topicId: number,
    private readonly limit: number,
    private readonly decoder?: ValueDecoder,
  ) {}

  get isFull(): boolean {
    const isSpent = this.unpackedBytes >= PAGE_UNPACKED_BYTES || this.decoder?.isSpent === true;
    return isSpent || this.messages.length >= this.limit || this.bytes >= PAGE_BYTES;
  }

  async add(name: TopicName, entry: LogEntry, isWanted: (offset: number) => boolean): Promise<void> {
    if (this.isFull) return;
    if (entry.kind === 'removed') {
      this.nextOffset = entry.endOffset;
      return;
    }
    const whole = readMessage(entry.payload);
    await this.unpack(name, entry, whole, isWanted);
    // A chunk has the size of its whole message, and is not unpacked.
    if (!isOneOfChunks(entry)) this.unpackedBytes += whole.metadata.uncompressedSize;
  }

  private async unpack(
    name: TopicName,
    entry: LogEntry,
    whole: Message,
    isWanted: (offset: number) => boolean,
  ): Promise<void> {
    const { ledgerId, entryId, partition } = messageIdOf({ topicId: this.topicId, name }, entry.firstOffset);
    const id = `${ledgerId}:${entryId}:${partition}`;
    const common = {
      partition: name.partition,
      publishTime: Number(whole.metadata.publishTime),
      producer: whole.metadata.producerName,
    };
    const schemaVersion = decodeSchemaVersion(whole.metadata.schemaVersion);
    const batch = await this.batches.opening(entry);
    if (!batch) {
      const value = await loneValue(entry, whole);
      await this.take({ ...common, id, offset: entry.firstOffset }, whole.metadata, value, schemaVersion);
      this.nextOffset = entry.endOffset;
      return;
    }
    for (const [index, { metadata, payload }] of batch.records.entries()) {
      const offset = entry.firstOffset + index;
      if (this.isFull || !isWanted(offset)) continue;
      const value = payload.length > MAX_VALUE_BYTES ? 'too-large' : payload;
      if (survives(entry, index))
        await this.take({ ...common, id: `${id}:${index}`, offset }, metadata, value, schemaVersion);
      this.nextOffset = offset + 1;
    }
  }

  private async take(
    place: Omit<StoredMessage, 'properties'>,
    metadata: MessageMetadata | SingleMessageMetadata,
    value: Buffer | Withheld,
    schemaVersion: number | undefined,
  ): Promise<void> {
    const { properties, partitionKey, eventTime } = metadata;
    const hasValue = typeof value !== 'string' && !metadata.nullValue;
    const decoded = hasValue ? await this.decoder?.decode(value, schemaVersion) : undefined;
    this.bytes += decoded?.json?.length ?? 0;
    this.messages.push({
      ...place,
      ...keyFields(metadata),
      ...(metadata.nullValue ? { value: null } : valueFields(value)),
      decoded,
      properties: Object.fromEntries(properties.map((property) => [property.key, property.value])),
      eventTime: Number(eventTime) || undefined,
    });
    const texts = [place.producer, ...properties.flatMap((property) => [property.key, property.value])];
    this.bytes += texts.reduce((sum, { length }) => sum + length, value.length + (partitionKey?.length ?? 0));
  }
}

/** Of an entry that is not a batch, or is one that could not be opened. */
async function loneValue(entry: LogEntry, { metadata, payload }: Message): Promise<Buffer | Withheld> {
  if (metadata.encryptionKeys.length > 0) return 'encrypted';
  if (isOneOfChunks(entry)) return 'chunk';
  if (metadata.uncompressedSize > MAX_VALUE_BYTES) return 'too-large';
  if (metadata.numMessagesInBatch !== undefined) return 'damaged';
  try {
    return (await loadCodec(metadata.compression)).decompress(payload, metadata.uncompressedSize);
  } catch (error) {
    if (error instanceof FormatError) return 'damaged';
    throw error;
  }
}

function isOneOfChunks(entry: LogEntry): boolean {
  const chunk = chunkOf(entry);
  return chunk !== undefined && !(chunk.isFirst && chunk.isLast);
}

function keyFields(metadata: MessageMetadata | SingleMessageMetadata): Partial<StoredMessage> {
  const { partitionKey: key, nullPartitionKey, partitionKeyB64Encoded } = metadata;
  if (!key || nullPartitionKey) return {};
  if (partitionKeyB64Encoded) return { keyBase64: key.toString() };
  return isUtf8(key) ? { key: key.toString() } : { keyBase64: key.toString('base64') };
}

function valueFields(value: Buffer | Withheld): Partial<StoredMessage> {
  if (typeof value === 'string') return { withheld: value };
  return isUtf8(value) ? { value: value.toString() } : { valueBase64: value.toString('base64') };
}
