import type { NewEntry } from '@varve/log';
import {
  type CommandOf,
  decodeMessage,
  FRAME_PADDING_BYTES,
  type Int64,
  MAX_BATCH_MESSAGES,
} from '@varve/protocol/pulsar';
import { KiB } from '@varve/runtime';
import { BrokerError } from '../broker-error.ts';
import { unsupported } from './refusals.ts';

/** A delivery's command is longer than a send's, and its frame must still fit the client's limit. */
const METADATA_ALLOWANCE_BYTES = FRAME_PADDING_BYTES - KiB;
/** A size, and metadata that holds only the payload's size. */
const LEAST_BATCHED_MESSAGE_BYTES = 6;

/** Checks what a SEND carries and describes it for the log, unchanged. Throws `FormatError` or `BrokerError`. */
export function entryOf(send: CommandOf<'send'>, message: Buffer, maxMessageBytes: number): NewEntry {
  const { metadata, payload, checksummed } = decodeMessage(message);
  if (checksummed.length > maxMessageBytes + METADATA_ALLOWANCE_BYTES) {
    throw new BrokerError(
      'NOT_ALLOWED',
      `a message of ${checksummed.length} bytes is over the limit of ${maxMessageBytes}`,
    );
  }
  if (send.txnidMostBits !== undefined) throw unsupported('transactions');
  if (metadata.markerType !== undefined) throw unsupported('replication markers');

  const recordCount = metadata.numMessagesInBatch ?? 1;
  if (metadata.numMessagesInBatch !== undefined) {
    const batchBytes = metadata.compression === 'none' ? payload.length : metadata.uncompressedSize;
    const most = Math.min(MAX_BATCH_MESSAGES, Math.floor(batchBytes / LEAST_BATCHED_MESSAGE_BYTES));
    if (recordCount < 1 || recordCount > most) {
      throw new BrokerError(
        'NOT_ALLOWED',
        `a batch of ${batchBytes} bytes holds 1 to ${most} messages, not ${recordCount}`,
      );
    }
  }
  return {
    kind: 'records',
    format: 'pulsar',
    recordCount,
    timestamp: toTimestamp(metadata.publishTime),
    deliverAt: metadata.deliverAtTime === undefined ? undefined : toTimestamp(metadata.deliverAtTime),
    payload: checksummed,
  };
}

export function toTimestamp(time: Int64): number {
  return Math.min(Math.max(Number(time), 0), Number.MAX_SAFE_INTEGER);
}
