import { FormatError } from '@varve/runtime';
import { malformed } from '../format-errors.ts';
import { tagOf, VARINT } from '../protobuf/wire.ts';
import { WireReader } from '../protobuf/wire-reader.ts';
import { WireWriter } from '../protobuf/wire-writer.ts';
import { MAX_BATCH_MESSAGES } from './limits.ts';
import {
  type OutgoingSingleMessageMetadata,
  type SingleMessageMetadata,
  singleMessageMetadata,
} from './metadata-tables.ts';
import { SECTION_SIZE_BYTES, sectionEnd } from './sized-section.ts';

// A batch's payload, once uncompressed, is for each of its messages:  size (4) | metadata | payload

export interface BatchedMessage {
  readonly metadata: SingleMessageMetadata;
  readonly payload: Buffer;
}

export interface OutgoingBatchedMessage {
  readonly metadata?: OutgoingSingleMessageMetadata;
  readonly payload: Uint8Array;
}

/** Holds the place of a message that compaction has removed. */
export const COMPACTED_OUT: OutgoingBatchedMessage = {
  metadata: { compactedOut: true },
  payload: new Uint8Array(0),
};

const PAYLOAD_SIZE_TAG = tagOf(singleMessageMetadata.table.payloadSize.number, VARINT);

const writer = new WireWriter();

/** Takes an uncompressed payload and its `numMessagesInBatch`. Copies nothing, and throws only `FormatError`. */
export function decodeBatch(batch: Buffer, count: number): BatchedMessage[] {
  if (count < 0) throw malformed('MessageMetadata.numMessagesInBatch: it is negative');
  if (count > MAX_BATCH_MESSAGES) {
    throw new FormatError(
      'TOO_LARGE',
      `MessageMetadata.numMessagesInBatch: it is over ${MAX_BATCH_MESSAGES}`,
    );
  }

  // One reader serves the whole batch, so that its limit on list elements does too.
  const reader = new WireReader(batch, 0, 0);
  const messages: BatchedMessage[] = [];
  let position = 0;
  while (messages.length < count) {
    reader.position = position + SECTION_SIZE_BYTES;
    reader.end = sectionEnd(batch, position, singleMessageMetadata.name);
    const metadata = singleMessageMetadata.readFields(reader);
    position = reader.end + metadata.payloadSize;
    if (metadata.payloadSize < 0 || position > batch.length) {
      throw malformed('SingleMessageMetadata.payloadSize: it lies outside the batch');
    }
    messages.push({ metadata, payload: batch.subarray(reader.end, position) });
  }
  if (position < batch.length) throw malformed('MessageMetadata.numMessagesInBatch: the batch holds more');
  return messages;
}

/** How many messages an uncompressed payload holds. Builds none of them, and throws only `FormatError`. */
export function countBatch(batch: Buffer): number {
  const reader = new WireReader(batch, 0, 0);
  let count = 0;
  for (let position = 0; position < batch.length; count++) {
    reader.position = position + SECTION_SIZE_BYTES;
    reader.end = sectionEnd(batch, position, singleMessageMetadata.name);
    let payloadSize = -1;
    while (reader.hasMore) {
      const tag = reader.tag();
      if (tag === PAYLOAD_SIZE_TAG) payloadSize = reader.int32();
      else reader.skip(tag & 7);
    }
    position = reader.end + payloadSize;
    if (payloadSize < 0 || position > batch.length) {
      throw malformed('SingleMessageMetadata.payloadSize: it lies outside the batch');
    }
  }
  return count;
}

export function encodeBatch(messages: readonly OutgoingBatchedMessage[]): Buffer {
  const pieces: Uint8Array[] = [];
  for (const { metadata, payload } of messages) {
    writer.reset();
    // A key added after a spread would give each object a shape of its own, which is slow.
    singleMessageMetadata.writeFields(writer, Object.assign({}, metadata, { payloadSize: payload.length }));
    const head = writer.finish(SECTION_SIZE_BYTES, 0);
    head.writeUInt32BE(head.length - SECTION_SIZE_BYTES, 0);
    pieces.push(head, payload);
  }
  return Buffer.concat(pieces);
}
