import { defaulted, optional, repeated, required } from '../../protobuf/fields.ts';
import { bool, bytes, int32, int64, string } from '../../protobuf/value-types.ts';
import { messageId, producerAccessMode, property, schema, serverError } from '../common-tables.ts';
import { command } from './definition.ts';

export const producerCommands = {
  producer: command(5, {
    topic: required(1, string),
    producerId: required(2, int64),
    requestId: required(3, int64),
    producerName: optional(4, string),
    encrypted: defaulted(5, bool, false),
    metadata: repeated(6, property),
    schema: optional(7, schema),
    epoch: defaulted(8, int64, 0),
    userProvidedProducerName: defaulted(9, bool, true),
    producerAccessMode: defaulted(10, producerAccessMode, 'shared'),
    topicEpoch: optional(11, int64),
    txnEnabled: defaulted(12, bool, false),
    initialSubscriptionName: optional(13, string),
  }),
  producerSuccess: command(17, {
    requestId: required(1, int64),
    producerName: required(2, string),
    lastSequenceId: defaulted(3, int64, -1),
    schemaVersion: optional(4, bytes),
    topicEpoch: optional(5, int64),
    producerReady: defaulted(6, bool, true),
  }),
  send: command(6, {
    producerId: required(1, int64),
    sequenceId: required(2, int64),
    numMessages: defaulted(3, int32, 1),
    // (0, 0) is a real transaction's id, so only absence can mean that there is none.
    txnidLeastBits: optional(4, int64),
    txnidMostBits: optional(5, int64),
    highestSequenceId: defaulted(6, int64, 0),
    isChunk: defaulted(7, bool, false),
    marker: defaulted(8, bool, false),
    messageId: optional(9, messageId),
  }),
  sendReceipt: command(7, {
    producerId: required(1, int64),
    sequenceId: required(2, int64),
    messageId: optional(3, messageId),
    highestSequenceId: defaulted(4, int64, 0),
  }),
  sendError: command(8, {
    producerId: required(1, int64),
    sequenceId: required(2, int64),
    error: required(3, serverError),
    message: required(4, string),
  }),
  closeProducer: command(15, {
    producerId: required(1, int64),
    requestId: required(2, int64),
    assignedBrokerServiceUrl: optional(3, string),
    assignedBrokerServiceUrlTls: optional(4, string),
  }),
};
