import { optional, required } from '../../protobuf/fields.ts';
import { bytes, int64, string } from '../../protobuf/value-types.ts';
import { schema, serverError } from '../common-tables.ts';
import { command } from './definition.ts';

export const schemaCommands = {
  getSchema: command(34, {
    requestId: required(1, int64),
    topic: required(2, string),
    schemaVersion: optional(3, bytes),
  }),
  getSchemaResponse: command(35, {
    requestId: required(1, int64),
    errorCode: optional(2, serverError),
    errorMessage: optional(3, string),
    schema: optional(4, schema),
    schemaVersion: optional(5, bytes),
  }),
  getOrCreateSchema: command(39, {
    requestId: required(1, int64),
    topic: required(2, string),
    schema: required(3, schema),
    producerName: optional(4, string),
  }),
  getOrCreateSchemaResponse: command(40, {
    requestId: required(1, int64),
    errorCode: optional(2, serverError),
    errorMessage: optional(3, string),
    schemaVersion: optional(4, bytes),
  }),
};
