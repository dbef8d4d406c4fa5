import { defaulted, optional, repeated, required } from '../../protobuf/fields.ts';
import { bool, double, Enumeration, int32, int64, string, uint32 } from '../../protobuf/value-types.ts';
import { AckSetField } from '../ack-set.ts';
import {
  initialPosition,
  keySharedMeta,
  messageId,
  numericProperty,
  property,
  schema,
  serverError,
  subscriptionType,
} from '../common-tables.ts';
import { MAX_MESSAGE_IDS } from '../limits.ts';
import { command } from './definition.ts';

const validationError = new Enumeration([
  'uncompressedSizeCorruption',
  'decompressionError',
  'checksumMismatch',
  'batchDeserializeError',
  'decryptionError',
]);

export const consumerCommands = {
  subscribe: command(4, {
    topic: required(1, string),
    subscription: required(2, string),
    subType: required(3, subscriptionType),
    consumerId: required(4, int64),
    requestId: required(5, int64),
    consumerName: optional(6, string),
    priorityLevel: defaulted(7, int32, 0),
    durable: defaulted(8, bool, true),
    startMessageId: optional(9, messageId),
    metadata: repeated(10, property),
    readCompacted: defaulted(11, bool, false),
    schema: optional(12, schema),
    initialPosition: defaulted(13, initialPosition, 'latest'),
    replicateSubscriptionState: optional(14, bool),
    forceTopicCreation: defaulted(15, bool, true),
    startMessageRollbackDurationSec: defaulted(16, int64, 0),
    keySharedMeta: optional(17, keySharedMeta),
    subscriptionProperties: repeated(18, property),
    consumerEpoch: optional(19, int64),
  }),
  flow: command(11, {
    consumerId: required(1, int64),
    messagePermits: required(2, uint32),
  }),
  message: command(9, {
    consumerId: required(1, int64),
    messageId: required(2, messageId),
    redeliveryCount: defaulted(3, uint32, 0),
    ackSet: new AckSetField(4),
    consumerEpoch: optional(5, int64),
  }),
  ack: command(10, {
    consumerId: required(1, int64),
    ackType: required(2, new Enumeration(['individual', 'cumulative'])),
    messageIds: repeated(3, messageId, MAX_MESSAGE_IDS),
    validationError: optional(4, validationError),
    properties: repeated(5, numericProperty),
    txnidLeastBits: optional(6, int64),
    txnidMostBits: optional(7, int64),
    requestId: optional(8, int64),
  }),
  ackResponse: command(38, {
    consumerId: required(1, int64),
    txnidLeastBits: optional(2, int64),
    txnidMostBits: optional(3, int64),
    error: optional(4, serverError),
    message: optional(5, string),
    requestId: optional(6, int64),
  }),
  redeliverUnacknowledgedMessages: command(20, {
    consumerId: required(1, int64),
    messageIds: repeated(2, messageId, MAX_MESSAGE_IDS),
    consumerEpoch: optional(3, int64),
  }),
  activeConsumerChange: command(31, {
    consumerId: required(1, int64),
    isActive: defaulted(2, bool, false),
  }),
  reachedEndOfTopic: command(27, {
    consumerId: required(1, int64),
  }),
  seek: command(28, {
    consumerId: required(1, int64),
    requestId: required(2, int64),
    messageId: optional(3, messageId),
    messagePublishTime: optional(4, int64),
  }),
  getLastMessageId: command(29, {
    consumerId: required(1, int64),
    requestId: required(2, int64),
  }),
  getLastMessageIdResponse: command(30, {
    lastMessageId: required(1, messageId),
    requestId: required(2, int64),
    consumerMarkDeletePosition: optional(3, messageId),
  }),
  consumerStats: command(25, {
    requestId: required(1, int64),
    consumerId: required(4, int64),
  }),
  consumerStatsResponse: command(26, {
    requestId: required(1, int64),
    errorCode: optional(2, serverError),
    errorMessage: optional(3, string),
    msgRateOut: optional(4, double),
    msgThroughputOut: optional(5, double),
    msgRateRedeliver: optional(6, double),
    consumerName: optional(7, string),
    availablePermits: optional(8, int64),
    unackedMessages: optional(9, int64),
    blockedConsumerOnUnackedMsgs: optional(10, bool),
    address: optional(11, string),
    connectedSince: optional(12, string),
    // The protocol calls it `type`, which here names the command.
    subscriptionType: optional(13, string),
    msgRateExpired: optional(14, double),
    msgBacklog: optional(15, int64),
    messageAckRate: optional(16, double),
  }),
  unsubscribe: command(12, {
    consumerId: required(1, int64),
    requestId: required(2, int64),
    force: defaulted(3, bool, false),
  }),
  closeConsumer: command(16, {
    consumerId: required(1, int64),
    requestId: required(2, int64),
    assignedBrokerServiceUrl: optional(3, string),
    assignedBrokerServiceUrlTls: optional(4, string),
  }),
};
