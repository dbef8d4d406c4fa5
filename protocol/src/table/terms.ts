// What a program needs in order to describe tables, without loading the decoders.
export * from './columns.ts';
export { evolved } from './evolution.ts';
export * from './twos-complement.ts';
