import { defaulted, optional, repeated, required } from '../protobuf/fields.ts';
import { type DecodedBy, type EncodableBy, MessageType } from '../protobuf/message-type.ts';
import { bool, bytes, Enumeration, int32, int64, string } from '../protobuf/value-types.ts';
import { AckSetField } from './ack-set.ts';
import { KEY_HASH_COUNT } from './limits.ts';

export const serverError = new Enumeration(
  [
    'unknownError',
    'metadataError',
    'persistenceError',
    'authenticationError',
    'authorizationError',
    'consumerBusy',
    'serviceNotReady',
    'producerBlockedQuotaExceededError',
    'producerBlockedQuotaExceededException',
    'checksumError',
    'unsupportedVersionError',
    'topicNotFound',
    'subscriptionNotFound',
    'consumerNotFound',
    'tooManyRequests',
    'topicTerminatedError',
    'producerBusy',
    'invalidTopicName',
    'incompatibleSchema',
    'consumerAssignError',
    'transactionCoordinatorNotFound',
    'invalidTxnStatus',
    'notAllowedError',
    'transactionConflict',
    'transactionNotFound',
    'producerFenced',
  ],
  'unknownError',
);
export type ServerError = DecodedBy<typeof serverError>;

export const subscriptionType = new Enumeration(['exclusive', 'shared', 'failover', 'keyShared']);
export type SubscriptionType = DecodedBy<typeof subscriptionType>;

export const initialPosition = new Enumeration(['latest', 'earliest']);
export type InitialPosition = DecodedBy<typeof initialPosition>;

export const producerAccessMode = new Enumeration([
  'shared',
  'exclusive',
  'waitForExclusive',
  'exclusiveWithFencing',
]);
export type ProducerAccessMode = DecodedBy<typeof producerAccessMode>;

export const property = new MessageType('Property', {
  key: required(1, string),
  value: required(2, string),
});
export type Property = DecodedBy<typeof property>;

export const numericProperty = new MessageType('NumericProperty', {
  key: required(1, string),
  value: required(2, int64),
});

const messageIdTable = {
  ledgerId: required(1, int64),
  entryId: required(2, int64),
  partition: defaulted(3, int32, -1),
  batchIndex: defaulted(4, int32, -1),
  ackSet: new AckSetField(5),
  batchSize: optional(6, int32),
};

export const messageId = new MessageType('MessageId', {
  ...messageIdTable,
  // The protocol lets ids nest without end, but a first chunk has no first chunk of its own.
  firstChunkMessageId: optional(7, new MessageType('MessageId', messageIdTable)),
});
export type MessageId = DecodedBy<typeof messageId>;
export type OutgoingMessageId = EncodableBy<typeof messageId>;

const schemaType = new Enumeration([
  'none',
  'string',
  'json',
  'protobuf',
  'avro',
  'bool',
  'int8',
  'int16',
  'int32',
  'int64',
  'float',
  'double',
  'date',
  'time',
  'timestamp',
  'keyValue',
  'instant',
  'localDate',
  'localTime',
  'localDateTime',
  'protobufNative',
  'autoConsume',
  'external',
]);
export type SchemaType = DecodedBy<typeof schemaType>;

export const schema = new MessageType('Schema', {
  name: required(1, string),
  schemaData: required(3, bytes),
  type: required(4, schemaType),
  properties: repeated(5, property),
});
export type Schema = DecodedBy<typeof schema>;

/** Both ends are inclusive. */
const hashRange = new MessageType('HashRange', {
  start: required(1, int32),
  end: required(2, int32),
});
export type HashRange = DecodedBy<typeof hashRange>;

export const keySharedMeta = new MessageType('KeySharedMeta', {
  keySharedMode: required(1, new Enumeration(['autoSplit', 'sticky'])),
  hashRanges: repeated(3, hashRange, KEY_HASH_COUNT),
  allowOutOfOrderDelivery: defaulted(4, bool, false),
});
export type KeySharedMeta = DecodedBy<typeof keySharedMeta>;

export const featureFlags = new MessageType('FeatureFlags', {
  supportsAuthRefresh: defaulted(1, bool, false),
  supportsBrokerEntryMetadata: defaulted(2, bool, false),
  supportsPartialProducer: defaulted(3, bool, false),
  supportsTopicWatchers: defaulted(4, bool, false),
  supportsGetPartitionedMetadataWithoutAutoCreation: defaulted(5, bool, false),
});
export type FeatureFlags = DecodedBy<typeof featureFlags>;

export const authData = new MessageType('AuthData', {
  authMethodName: optional(1, string),
  authData: optional(2, bytes),
});
