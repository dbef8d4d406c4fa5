export { Bookie, type BookieOptions } from './bookie.ts';
export { type BookieTuning, DEFAULT_TUNING } from './tuning.ts';
