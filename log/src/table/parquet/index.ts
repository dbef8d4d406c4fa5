export { encodeCheckpoint } from '../delta/checkpoint.ts';
export { columnsAfter } from './decoders.ts';
export { FileWriter } from './file-writer.ts';
export { replay } from './replay.ts';
