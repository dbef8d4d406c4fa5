export { Bookie, type BookieOptions, type ScrubReport, type Space } from './bookie.ts';
export type { Doubt } from './index-store/doubt-record.ts';
export type { Holdings } from './storage/holdings.ts';
export { type BookieTuning, DEFAULT_TUNING } from './tuning.ts';
