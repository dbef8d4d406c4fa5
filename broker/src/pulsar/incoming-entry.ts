import type { NewEntry } from '@varve/log';
import {
  type CommandOf,
  countBatch,
  decodeMessage,
  FRAME_PADDING_BYTES,
  type Int64,
  MAX_BATCH_MESSAGES,
  type Message,
} from '@varve/protocol/pulsar';
import { KiB } from '@varve/runtime';
import { BrokerError } from '../broker-error.ts';
import { MAX_CLIENT_NAME_BYTES } from '../catalog/names.ts';
import { unsupported } from './refusals.ts';

/** A delivery's command is longer than a send's, and its frame must still fit the client's limit. */
export const METADATA_ALLOWANCE_BYTES = FRAME_PADDING_BYTES - KiB;
/** A size, and metadata that holds only the payload's size. */
const LEAST_BATCHED_MESSAGE_BYTES = 6;
/** Under the most that a message is read with, since its dead letter gains some and must be read too. */
const MAX_PROPERTIES = 9_990;

/** Checks what a SEND carries and describes it for the log, unchanged. Throws `FormatError` or `BrokerError`. */
export function entryOf(send: CommandOf<'send'>, message: Buffer, maxMessageBytes: number): NewEntry {
  const decoded = decodeMessage(message);
  const { metadata, checksummed } = decoded;
  checkSize(decoded, maxMessageBytes);
  if (metadata.properties.length > MAX_PROPERTIES) {
    throw new BrokerError('NOT_ALLOWED', `a message has at most ${MAX_PROPERTIES} properties`);
  }
  // Deduplication keeps it, and for a diskless topic that is in the metadata store.
  if (Buffer.byteLength(metadata.producerName) > MAX_CLIENT_NAME_BYTES)
    throw new BrokerError('NOT_ALLOWED', `a producer's name has at most ${MAX_CLIENT_NAME_BYTES} bytes`);
  if (send.txnidMostBits !== undefined) throw unsupported('transactions');
  if (metadata.markerType !== undefined) throw unsupported('replication markers');
  if (metadata.numMessagesInBatch !== undefined) checkBatchCount(decoded, metadata.numMessagesInBatch);
  return {
    kind: metadata.chunkId === undefined ? 'records' : 'chunk',
    format: 'pulsar',
    recordCount: metadata.numMessagesInBatch ?? 1,
    timestamp: toTimestamp(metadata.publishTime),
    deliverAt: metadata.deliverAtTime === undefined ? undefined : toTimestamp(metadata.deliverAtTime),
    payload: checksummed,
  };
}

export function toTimestamp(time: Int64): number {
  return Math.min(Math.max(Number(time), 0), Number.MAX_SAFE_INTEGER);
}

function checkSize({ metadata, payload, checksummed }: Message, maxMessageBytes: number): void {
  // Clients check a message's size before batching or encrypting it, which add a little.
  const isWrapped = metadata.numMessagesInBatch !== undefined || metadata.encryptionKeys.length > 0;
  if (payload.length > maxMessageBytes && !isWrapped) throw tooLarge(payload.length, maxMessageBytes);
  if (checksummed.length > maxMessageBytes + METADATA_ALLOWANCE_BYTES) {
    throw tooLarge(checksummed.length, maxMessageBytes);
  }
}

function tooLarge(bytes: number, limit: number): BrokerError {
  return new BrokerError('NOT_ALLOWED', `a message of ${bytes} bytes is over the limit of ${limit}`);
}

/** The count decides offsets and permits, and a batch that belies it is one that no consumer can unpack. */
function checkBatchCount({ metadata, payload }: Message, claimed: number): void {
  const isCompressed = metadata.compression !== 'none';
  const batchBytes = isCompressed ? metadata.uncompressedSize : payload.length;
  const most = Math.min(MAX_BATCH_MESSAGES, Math.floor(batchBytes / LEAST_BATCHED_MESSAGE_BYTES));
  if (claimed < 1 || claimed > most) {
    const problem = `a batch of ${batchBytes} bytes holds 1 to ${most} messages, not ${claimed}`;
    throw new BrokerError('NOT_ALLOWED', problem);
  }
  if (isCompressed || metadata.encryptionKeys.length > 0) return;
  const held = countBatch(payload);
  if (held !== claimed)
    throw new BrokerError('NOT_ALLOWED', `the batch holds ${held} messages, not ${claimed}`);
}
