import { defaulted, optional, repeated, required } from '../protobuf/fields.ts';
import { type DecodedBy, type EncodableBy, MessageType } from '../protobuf/message-type.ts';
import {
  bool,
  bytes,
  Enumeration,
  int32,
  int64,
  rawString,
  string,
  uint32,
} from '../protobuf/value-types.ts';
import { property } from './common-tables.ts';
import { MAX_BATCH_MESSAGES } from './limits.ts';

export const PULSAR_COMPRESSIONS = ['none', 'lz4', 'zlib', 'zstd', 'snappy'] as const;
const compression = new Enumeration(PULSAR_COMPRESSIONS);
export type Compression = DecodedBy<typeof compression>;

const encryptionKey = new MessageType('EncryptionKey', {
  key: required(1, string),
  value: required(2, bytes),
  metadata: repeated(3, property),
});

/** Describes a message, or a batch as a whole. */
export const messageMetadata = new MessageType('MessageMetadata', {
  producerName: required(1, string),
  sequenceId: required(2, int64),
  publishTime: required(3, int64),
  properties: repeated(4, property),
  replicatedFrom: optional(5, string),
  partitionKey: optional(6, rawString),
  replicateTo: repeated(7, string),
  compression: defaulted(8, compression, 'none'),
  uncompressedSize: defaulted(9, uint32, 0),
  // Its presence, even as 1, says that the payload is a batch.
  numMessagesInBatch: optional(11, int32),
  eventTime: defaulted(12, int64, 0),
  encryptionKeys: repeated(13, encryptionKey),
  encryptionAlgo: optional(14, string),
  encryptionParam: optional(15, bytes),
  schemaVersion: optional(16, bytes),
  partitionKeyB64Encoded: defaulted(17, bool, false),
  orderingKey: optional(18, bytes),
  deliverAtTime: optional(19, int64),
  markerType: optional(20, int32),
  txnidLeastBits: optional(22, int64),
  txnidMostBits: optional(23, int64),
  highestSequenceId: defaulted(24, int64, 0),
  nullValue: defaulted(25, bool, false),
  uuid: optional(26, string),
  numChunksFromMsg: optional(27, int32),
  totalChunkMsgSize: optional(28, int32),
  chunkId: optional(29, int32),
  nullPartitionKey: defaulted(30, bool, false),
  compactedBatchIndexes: repeated(31, int32, MAX_BATCH_MESSAGES),
  schemaId: optional(32, bytes),
});
export type MessageMetadata = DecodedBy<typeof messageMetadata>;
export type OutgoingMessageMetadata = EncodableBy<typeof messageMetadata>;

/** Describes one message within a batch. */
export const singleMessageMetadata = new MessageType('SingleMessageMetadata', {
  properties: repeated(1, property),
  partitionKey: optional(2, rawString),
  payloadSize: required(3, int32),
  compactedOut: defaulted(4, bool, false),
  eventTime: defaulted(5, int64, 0),
  partitionKeyB64Encoded: defaulted(6, bool, false),
  orderingKey: optional(7, bytes),
  sequenceId: optional(8, int64),
  nullValue: defaulted(9, bool, false),
  nullPartitionKey: defaulted(10, bool, false),
});
export type SingleMessageMetadata = DecodedBy<typeof singleMessageMetadata>;
export type OutgoingSingleMessageMetadata = Omit<EncodableBy<typeof singleMessageMetadata>, 'payloadSize'>;
