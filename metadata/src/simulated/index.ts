export type { MetadataFaults } from './service.ts';
export { SimulatedMetadata, type SimulatedMetadataOptions } from './simulated-metadata.ts';
