export * from './cluster.ts';
export { Listeners } from './listeners.ts';
export * from './paths.ts';
export * from './presence.ts';
export type { RecordType } from './record-type.ts';
export * from './records.ts';
export * from './store.ts';
export { commitBytes } from './validation.ts';
