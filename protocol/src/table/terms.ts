// What a program needs in order to describe tables, without loading the decoders.
export * from './columns.ts';
export * from './decimals.ts';
export { evolved } from './evolution.ts';
