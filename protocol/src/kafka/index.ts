export {
  APIS,
  type ApiName,
  apiNameOf,
  type OutgoingRequest,
  type OutgoingResponse,
  type RequestOf,
  type ResponseOf,
} from './apis/catalogue.ts';
export {
  type BatchOptions,
  boundedRecordsOf,
  encodeRecordBatch,
  type KafkaRecord,
  recordsOf,
  timesOf,
} from './batch/batch.ts';
export { checkProducedBatch } from './batch/check.ts';
export {
  BATCH_HEADER_BYTES,
  type BatchHeader,
  type BatchProducer,
  NO_PRODUCER,
  NO_TIMESTAMP,
  placeBatch,
  readBatchHeader,
  splitBatches,
  verifyBatchChecksum,
  writeBatchHeader,
} from './batch/header.ts';
export { type RecordContent, RecordCursor, type RecordHeader } from './batch/record.ts';
export {
  type BatchCodec,
  COMPRESSIONS,
  type Compression,
  loadBatchCodec,
  loadedBatchCodec,
} from './compression/index.ts';
export { ERRORS, type ErrorName } from './errors.ts';
export {
  type Call,
  decodeRequest,
  decodeResponse,
  encodeRequest,
  encodeResponse,
  type Request,
  type UnsupportedRequest,
} from './frame.ts';
export { MAX_ELEMENTS } from './wire/reader.ts';
export { MAX_STRING_BYTES, NO_UUID } from './wire/types.ts';
