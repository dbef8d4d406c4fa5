export * from './broker.ts';
export * from './catalog/quantities.ts';
export {
  DEFAULT_SETTINGS,
  inherit,
  overridesSchema,
  quorumsOf,
  type SettingOverrides,
  type TopicSettings,
} from './catalog/topic-settings.ts';
export { MESSAGE_BYTES, type PulsarServerOptions, servePulsar } from './pulsar/pulsar-server.ts';
