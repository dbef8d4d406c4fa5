export {
  type CredentialFault,
  type Identity,
  MAX_ROLE_LENGTH,
  MAX_TOKEN_BYTES,
  type TokenVerifier,
} from './access/tokens.ts';
export { checkRole } from './admin/grants.ts';
export * from './broker.ts';
export type { BrokerObserver } from './broker-context.ts';
export { BrokerError } from './broker-error.ts';
export type * from './broker-options.ts';
export { formatTopicName, parseNamespaceName, parseTopicName, type TopicName } from './catalog/names.ts';
export * from './catalog/quantities.ts';
export {
  DEFAULT_SETTINGS,
  inherit,
  overridesSchema,
  quorumsOf,
  type SettingOverrides,
  type TopicSettings,
} from './catalog/topic-settings.ts';
export * from './checkup/index.ts';
export type { FarSides } from './connectors/far-side.ts';
export type { GroupRow, GroupSurvey } from './groups/group-census.ts';
export { type KafkaServerOptions, serveKafka } from './kafka/kafka-server.ts';
export { serveKafkaProxy } from './kafka/proxy/kafka-proxy.ts';
export { MemoryBudget } from './limits/memory-budget.ts';
export { DEFAULT_ROLE_CONNECTIONS } from './limits/seats.ts';
export type { TenantStorage } from './limits/storage-caps.ts';
export { unlessCutOff } from './metadata-outage.ts';
export type { BrokerListing } from './peers/broker-records.ts';
export { type BrokerStatus, brokerStatus } from './peers/broker-status.ts';
export { messageIdOf, offsetOfId } from './pulsar/message-ids.ts';
export { servePulsarProxy } from './pulsar/proxy.ts';
export { MESSAGE_BYTES, type PulsarServerOptions, servePulsar } from './pulsar/pulsar-server.ts';
export * from './recovery/index.ts';
export { textMap } from './text-map.ts';
export type { PartitionReading } from './topics/readings.ts';
