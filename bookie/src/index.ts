export * from './bookie-service.ts';
export * from './ledger/bookie-directory.ts';
export type { BookieHealth } from './ledger/bookie-health.ts';
export {
  type Bookies,
  hasNoBookies,
  type LocalBookie,
  localBookie,
  type RunningBookie,
} from './ledger/bookies.ts';
export * from './ledger/lack.ts';
export * from './ledger/ledger-client.ts';
export * from './ledger/ledger-error.ts';
export * from './ledger/ledger-reader.ts';
export * from './ledger/ledger-record.ts';
export * from './ledger/ledger-writer.ts';
export { couldSpanMoreZones, pickReplacement } from './ledger/placement.ts';
export type { Provenance } from './ledger/provenance.ts';
export * from './ledger/quorums.ts';
export * from './ledger/remains.ts';
export * from './ledger-entry.ts';
export type { BookieId } from './registry/bookie-records.ts';
export { scanLedgers } from './registry/ledger-scan.ts';
export { repairRequestPath } from './registry/repair-requests.ts';
export { serveBookie } from './wire/bookie-server.ts';
