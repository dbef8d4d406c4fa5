import { malformed } from '../format-errors.ts';
import { metadataSection } from '../pulsar/message.ts';
import { KafkaBatchBuilder, type Stamp } from './kafka-batch-builder.ts';
import { ABSENT, BATCHED_TAGS, LONE_TAGS, MessageFields } from './message-fields.ts';

/** What a record is expected to take beyond its message. More only costs a second buffer. */
const EXTRA_RECORD_BYTES = 4;
const EXTRA_HEADER_BYTES = 32;

/** A Pulsar batch's uncompressed payload as a record batch. Throws only `FormatError`. */
export function batchToKafka(batch: Buffer, count: number, stamp: Stamp): Buffer {
  const extraBytes = EXTRA_RECORD_BYTES + stamp.headers.length * EXTRA_HEADER_BYTES;
  const builder = new KafkaBatchBuilder(stamp, batch.length + count * extraBytes);
  const fields = new MessageFields(batch, BATCHED_TAGS);
  let position = 0;
  for (let index = 0; index < count; index++) {
    const payloadAt = fields.readBatched(position);
    position = payloadAt + fields.payloadSize;
    if (fields.isCompactedOut) continue;
    builder.add(index, fields, batch, payloadAt, fields.isValueNull ? ABSENT : fields.payloadSize);
  }
  if (position < batch.length) throw malformed('MessageMetadata.numMessagesInBatch: the batch holds more');
  return builder.finish(count);
}

/**
 * A batch of one record, with the key and properties of a stored message. The record has the last of the offsets,
 * so that a reader meets it wherever among them it starts.
 */
export function messageToKafka(
  checksummed: Buffer,
  value: Buffer | null,
  stamp: Stamp,
  offsetCount = 1,
): Buffer {
  const metadata = metadataSection(checksummed);
  const fields = new MessageFields(metadata, LONE_TAGS);
  fields.read(0, metadata.length);
  const labelBytes = (stamp.headers.length + 1) * EXTRA_HEADER_BYTES;
  const builder = new KafkaBatchBuilder(stamp, metadata.length + (value?.length ?? 0) + labelBytes);
  builder.add(offsetCount - 1, fields, value ?? metadata, 0, value?.length ?? ABSENT);
  return builder.finish(offsetCount);
}

/** Clients step over its offsets, as they do over those that compaction has emptied. */
export function emptyKafkaBatch(offsetCount: number): Buffer {
  return new KafkaBatchBuilder({ publishTime: 0, headers: [] }, 0).finish(offsetCount);
}
