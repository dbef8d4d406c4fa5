export type { TopicName } from '../catalog/names.ts';
export { listBrokers } from '../peers/broker-records.ts';
export type { Activity } from './activity.ts';
export { askAboutTopic, askForActivity, askForCheckup } from './ask-broker.ts';
export { addBacklog, type TopicRow } from './census.ts';
export type { Backlog, Checkup, TopicCheckup } from './checkup.ts';
export * from './cluster-operator.ts';
export type { Survey } from './examiner.ts';
