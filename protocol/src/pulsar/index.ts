export type { Int64 } from '../protobuf/wire.ts';
export { type AckSet, buildAckSet, isUnacknowledged } from './ack-set.ts';
export * from './batch.ts';
export * from './batch-writer.ts';
export type {
  Command,
  CommandOf,
  CommandType,
  OutgoingCommand,
  OutgoingCommandOf,
  UnknownCommand,
} from './commands/catalogue.ts';
export { COMMANDS } from './commands/catalogue.ts';
export type {
  FeatureFlags,
  HashRange,
  InitialPosition,
  KeySharedMeta,
  MessageId,
  OutgoingMessageId,
  ProducerAccessMode,
  Property,
  Schema,
  SchemaType,
  ServerError,
  SubscriptionType,
} from './common-tables.ts';
export * from './frame.ts';
export * from './key-hash.ts';
export * from './limits.ts';
export * from './message.ts';
export type {
  Compression,
  MessageMetadata,
  OutgoingMessageMetadata,
  OutgoingSingleMessageMetadata,
  SingleMessageMetadata,
} from './metadata-tables.ts';
export { PULSAR_COMPRESSIONS } from './metadata-tables.ts';
