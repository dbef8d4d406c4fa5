// Schemas as Confluent's registry takes and gives them. This entry point alone loads the parser of .proto text.
export * from './definitions.ts';
